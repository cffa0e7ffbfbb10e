"""EFTL's Algorithm 1, made of the steps that a shell script would call."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict, TypeVar

from dacli.errors import BudgetError, InputError, UsageError
from dacli.formats.features import Features, read_features
from dacli.formats.files import StrPath, write_text
from dacli.formats.lists import IndexList, Learned
from dacli.formats.manifest import Manifest
from dacli.images.find import Images
from dacli.models.model import Model, ModelLike, load_model
from dacli.progress import log
from dacli.recipes import Changes, RecipeLike, customise
from dacli.recipes.schema import Recipe
from dacli.steps.adapt import adapt
from dacli.steps.budget import parse_budget, round_sizes
from dacli.steps.embed import embed
from dacli.steps.eval import eval
from dacli.steps.inputs import Data, DataLike, Lists, open_data, open_list, open_lists
from dacli.steps.knowledge import Knowledge
from dacli.steps.label import label
from dacli.steps.matching import class_numbers, truth_of
from dacli.steps.planning import model_recipe, source_recipe, trains_on_images
from dacli.steps.predict import predict
from dacli.steps.pretrain import pretrain, source_classes
from dacli.steps.pseudolabel import pseudolabel
from dacli.steps.query import query
from dacli.steps.run_folder import input_hashes, is_started, open_folder
from dacli.steps.scoring import check_fit
from dacli.training.compute import choose_compute

T = TypeVar("T")


def run(
    *,
    target: DataLike,
    budget: int | str,
    output: StrPath,
    source: DataLike | None = None,
    truth: DataLike | None = None,
    model: ModelLike | None = None,
    labels: Lists = (),
    rounds: int | None = None,
    recipe: RecipeLike | None = None,
    strategy: str | None = None,
    objective: str | None = None,
    backbone: StrPath | None = None,
    image_size: int | str | None = None,
    epochs: float | None = None,
    settings: Changes | None = None,
    seed: int = 0,
    device: str = "auto",
    precision: str = "auto",
) -> list[dict[str, Any]]:
    """Every step from both domains to an adapted model, with `truth` giving the answers.

    The files go in the folder `output`, and the same call continues an interrupted run. Returns
    `labels` and the metrics for the source model, and then for each round.
    """
    choose_compute(device, precision)
    target, lists = open_data(target), open_lists(labels)
    source = None if source is None else open_data(source)
    truth = None if truth is None else open_data(truth)
    flags = {
        "run.rounds": rounds,
        "query.strategy": strategy,
        "adapt.objective": objective,
        "adapt.epochs": epochs,
        "backbone.name": backbone,
        "backbone.image_size": image_size,
    }
    if model is not None:
        model = load_model(model)
        recipe, classes = model_recipe(model, recipe, flags, settings), model.classes
    elif source is not None:
        recipe, classes = source_recipe(source, recipe, flags, settings), source_classes(source)
    else:
        raise UsageError("A run starts from --source, from --model, or from both.")

    # Whatever can be found wrong is found now, rather than after hours of training.
    on_images = trains_on_images(recipe, source, target)
    total = parse_budget(budget, len(target), len(classes))
    knowledge = Knowledge(target, classes, model.info.learned if model else Learned(), lists)
    if not 0 <= total <= (left := int((~knowledge.asked).sum())):
        raise BudgetError(total, left)
    if truth is not None:
        truth_of(target, truth, classes)
    elif total:
        raise UsageError("A budget needs --truth DATA, which answers the picks.")

    if model is not None and source is not None:
        class_numbers(source, classes)
    if not is_started(Path(output)):
        _check_data(source, target, model, recipe)

    sizes = round_sizes(total, recipe.run.rounds)
    if epochs is not None:  # the rounds move closer together rather than overrun
        interval = min(recipe.adapt.interval, recipe.adapt.epochs / (len(sizes) + 1))
        recipe = customise(recipe, {"adapt.interval": interval}, None)
    inputs = input_hashes(source, target, truth, model, lists)
    manifest = Manifest(inputs=inputs, round_sizes=sizes, seed=seed, recipe=recipe.to_dict())
    open_folder(Path(output), manifest)
    hardware = _Hardware(device=device, precision=precision)
    steps = _Steps(Path(output), source, target, truth, lists, recipe, seed, hardware)
    return steps.run(model, sizes, on_images)


def _check_data(source: Data | None, target: Data, model: Model | None, recipe: Recipe) -> None:
    """Check that feature files will fit the model, and decode the images, which stay decoded."""
    if model is not None:
        backbone, width = model.info.backbone, model.info.width
    elif isinstance(source, Features):
        backbone, width = source.backbone, source.features.shape[1]
    else:
        from dacli.models.backbone import new_backbone

        backbone = new_backbone(recipe.backbone).info
        width = backbone.width
    for data in (source, target):
        if isinstance(data, Features):
            check_fit(data, backbone, width, "the run's model")
        elif isinstance(data, Images):
            if backbone is None or (backbone.finetuned and model is None):
                raise InputError(f"{data.origin} is images, and the run has no backbone for them.")
            data.pixels(backbone.preprocessing)


class _Hardware(TypedDict):
    device: str
    precision: str


@dataclass
class _Steps:
    folder: Path
    source: Data | None
    target: Data
    truth: Data | None
    lists: list[IndexList]
    recipe: Recipe
    seed: int
    hardware: _Hardware

    def run(self, model: Model | None, sizes: list[int], on_images: bool) -> list[dict[str, Any]]:
        if not on_images and self.source is not None:
            self.source = self.embed_once("source", self.source, model)
        model = model or self.pretrain()
        if not on_images:
            self.target = self.embed_once("target", self.target, model)
        features = self.embed("source", model)
        results = [self.score("Source model", features, spent=0)]
        if self.recipe.run.pseudolabel:
            self.lists.append(self.pseudolabel(features))

        # Counted from this run's start, where `adapt --finish` would count from the model's.
        interval, total = self.recipe.adapt.interval, self.recipe.adapt.epochs
        epochs = [interval] * len(sizes) + [max(interval, total - interval * len(sizes))]
        model = self.adapt("round0", model, epochs[0])
        features = self.embed("round0", model)
        if not sizes:
            results.append(self.score("Adapted", features, spent=0))
        for number, size in enumerate(sizes, start=1):
            stage = f"round{number}"
            answers = self.ask(stage, features, size)
            self.lists.append(answers)
            model = self.adapt(stage, model, epochs[number])
            features = self.embed(stage, model)
            spent = results[-1]["labels"] + len(answers.items)
            results.append(self.score(f"Round {number} of {len(sizes)}", features, spent))

        self.once("model.safetensors", Path, model.save)
        self.once("predictions.csv", Path, lambda path: predict(features, output=path))
        text = json.dumps({"rounds": results}, indent=1) + "\n"
        self.once("results.json", Path, lambda path: write_text(path, text))
        return results

    def once(self, name: str, read: Callable[[Path], T], step: Callable[[Path], object]) -> T:
        """Run the step unless its file is there. Outputs appear whole, so there means finished."""
        path = self.folder / name
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            step(path)
        return read(path)

    def embed_once(self, domain: str, data: Data, model: Model | None) -> Features:
        """With a backbone that never changes, every later step works on feature files."""
        if isinstance(data, Features):
            return data
        return self.once(
            f"{domain}.h5",
            read_features,
            lambda path: embed(
                data,
                output=path,
                model=model,
                recipe=None if model else self.recipe,
                keep_labels=domain == "source",
                **self.hardware,
            ),
        )

    def pretrain(self) -> Model:
        source = self.source
        assert source is not None
        return self.once(
            "source/model.safetensors",
            load_model,
            lambda path: pretrain(
                source, output=path, recipe=self.recipe, seed=self.seed, **self.hardware
            ),
        )

    def embed(self, stage: str, model: Model) -> Features:
        def step(path: Path | None) -> Features:
            return embed(self.target, output=path, model=model, keep_labels=False, **self.hardware)

        if isinstance(self.target, Features):  # only the head runs, so there is nothing to keep
            return step(None)
        return self.once(f"{stage}/target.h5", read_features, step)

    def pseudolabel(self, features: Features) -> IndexList:
        return self.once(
            "source/pseudo.json",
            open_list,
            lambda path: pseudolabel(
                features,
                output=path,
                labels=self.lists,
                recipe=self.recipe,
                **self.hardware,
            ),
        )

    def adapt(self, stage: str, model: Model, epochs: float) -> Model:
        return self.once(
            f"{stage}/model.safetensors",
            load_model,
            lambda path: adapt(
                model,
                output=path,
                source=self.source,
                target=self.target,
                labels=self.lists,
                epochs=epochs,
                recipe=self.recipe,
                seed=self.seed,
                **self.hardware,
            ),
        )

    def ask(self, stage: str, features: Features, size: int) -> IndexList:
        def pick(path: Path, budget: int = size) -> None:
            try:
                query(
                    features,
                    output=path,
                    budget=budget,
                    labels=self.lists,
                    seed=self.seed,
                    **self.hardware,
                )
            except BudgetError as error:  # pseudo-labels and copies have taken the rest
                log.warning("Only %d rows are left to ask about in this round.", error.left)
                pick(path, error.left)

        truth = self.truth
        assert truth is not None
        picks = self.once(f"{stage}/picks.json", open_list, pick)
        return self.once(
            f"{stage}/answers.json", open_list, lambda path: label(picks, output=path, truth=truth)
        )

    def score(self, title: str, features: Features, spent: int) -> dict[str, Any]:
        if self.truth is None:
            return {"labels": spent}
        metrics = eval(features, labels=self.lists, truth=self.truth)
        log.info("%s: %d labels, %.1f%% right.", title, spent, 100 * metrics["accuracy"])
        return {"labels": spent, **metrics}
