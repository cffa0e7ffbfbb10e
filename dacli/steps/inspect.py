from collections import Counter
from pathlib import Path
from typing import Any

from dacli.formats import features, manifest
from dacli.formats.files import STDIN, StrPath
from dacli.formats.lists import IndexList, Learned
from dacli.formats.model_file import is_model_file, read_model_info
from dacli.recipes import choose_recipe
from dacli.steps.inputs import Data, open_data, open_list


def inspect(
    path: StrPath, *, root: StrPath | None = None, classes: StrPath | None = None
) -> dict[str, Any]:
    """Describe a model, a feature file, a list, a run's folder, or images as dacli finds them."""
    file = Path(path)
    if manifest.is_run(file):
        return _run(file)
    if file.is_file() and is_model_file(file):
        return _model(file)
    if path == STDIN or file.suffix.lower() in (".json", ".csv"):
        return _list(open_list(path, root=root, classes=classes))
    return _data(open_data(path, root=root, classes=classes))


def _model(path: Path) -> dict[str, Any]:
    info = read_model_info(path)
    recipe = choose_recipe(None, info.recipe, str(path))
    return {
        "kind": "model",
        "format": info.format,
        "classes": info.classes,
        "backbone": info.backbone and str(info.backbone),
        "width": info.width,
        "recipe": recipe.name,
        "step": info.step,
        "epoch": info.epoch,
        **_learned(info.learned),
        "settings": recipe.flat(),
    }


def _learned(learned: Learned) -> dict[str, int]:
    return {"answers": len(learned.answers), "pseudo_labels": len(learned.pseudo)}


def _list(listing: IndexList) -> dict[str, Any]:
    return {
        "kind": listing.kind,
        "format": listing.format,
        "count": len(listing.items),
        "skipped": sum(item.skipped for item in listing.items),
        "noes": sum(len(item.refused) for item in listing.items),
        "labels": _tally([item.label for item in listing.items]),
        "classes": listing.classes,
        "root": listing.root,
        "made_by": listing.made_by,
    }


def _data(data: Data) -> dict[str, Any]:
    rows = {
        "count": len(data),
        "copies": len(data) - len(data.rows_of_digest),
        "unlabelled": data.labels.count(None),
        "labels": _tally(data.labels),
        "root": data.root and str(data.root),
    }
    if not isinstance(data, features.Features):
        return {"kind": "images", **rows}
    return {
        "kind": "features",
        "format": features.FORMAT,
        **rows,
        "widths": {name: matrix.shape[1] for name, matrix in data.matrices.items()},
        "classes": data.classes,
        "backbone": data.backbone and str(data.backbone),
        "recipe": data.recipe and data.recipe.get("name"),
        **_learned(data.learned),
    }


def _tally(labels: list[str | None]) -> dict[str, int]:
    return dict(sorted(Counter(label for label in labels if label is not None).items()))


def _run(folder: Path) -> dict[str, Any]:
    plan = manifest.read_manifest(folder)
    recipe = choose_recipe(None, plan.recipe, str(folder))
    return {
        "kind": "run",
        "format": plan.format,
        "recipe": recipe.name,
        "seed": plan.seed,
        "round_sizes": plan.round_sizes,
        "rounds_done": len(list(folder.glob("round[1-9]*/model.safetensors"))),
        "finished": (folder / manifest.RESULTS).exists(),
        "settings": recipe.flat(),
    }
