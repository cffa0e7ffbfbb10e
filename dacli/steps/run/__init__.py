"""Plans a run, and checks its inputs before any step starts."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from dacli.annotate.server import PageServer
from dacli.errors import BudgetError, InputError, UsageError
from dacli.formats.features import Features
from dacli.formats.files import StrPath
from dacli.formats.lists import Learned
from dacli.formats.manifest import Manifest
from dacli.images.find import Images
from dacli.models.model import Model, ModelLike, load_model
from dacli.progress import log
from dacli.recipes import Changes, RecipeLike, customise
from dacli.recipes.schema import Recipe
from dacli.steps.budget import one_bit_questions, parse_budget, round_sizes
from dacli.steps.export import check_export
from dacli.steps.inputs import Data, DataLike, Lists, open_data, open_lists
from dacli.steps.knowledge import Knowledge, declaration
from dacli.steps.matching import class_numbers, truth_of
from dacli.steps.planning import (
    check_objective,
    check_strategy,
    model_recipe,
    source_recipe,
    warn_of_unused_epochs,
)
from dacli.steps.pretrain import source_classes
from dacli.steps.run.answers import Person, Truth
from dacli.steps.run.folder import earlier_manifest, input_hashes, input_paths, open_folder
from dacli.steps.run.rounds import run_rounds
from dacli.steps.run.steps import Hardware, Steps
from dacli.steps.scoring import check_fit
from dacli.training.compute import choose_compute


def run(
    *,
    target: DataLike,
    budget: int | str,
    output: StrPath,
    source: DataLike | None = None,
    truth: DataLike | None = None,
    model: ModelLike | None = None,
    labels: Lists = (),
    new_classes: Iterable[str] = (),
    export: str | None = None,
    port: int | None = None,
    browser: bool = True,
    rounds: int | None = None,
    one_bit: bool | None = None,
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
    """Every step from both domains to an adapted model.

    A person answers in the page, unless `truth` stands in. With `export`, each round writes its
    picks and raises `AnswersNeeded` until they are answered.

    The files go in the folder `output`. The same call continues the run, and one with a larger
    `budget` adds rounds. Returns the figures of the source model, and then of each round.
    """
    choose_compute(device, precision)
    if export is not None:
        check_export(export)
        if truth is not None:
            raise UsageError("Give --truth or --export, not both.")
    folder, server = Path(output), PageServer(port, browser)
    target, lists = open_data(target), open_lists(labels)
    source = None if source is None else open_data(source)
    truth = None if truth is None else open_data(truth)
    flags = {
        "run.rounds": rounds,
        "run.one_bit": one_bit,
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
    check_objective(recipe, source, target)
    total = parse_budget(budget, len(target), len(classes))
    known = [*lists, declaration(new_classes)]
    knowledge = Knowledge(target, classes, model.info.learned if model else Learned(), known)
    if not 0 <= total <= (left := int((~knowledge.asked).sum())):
        raise BudgetError(total, left)
    if total:
        check_strategy(recipe, source=source)
    if recipe.run.pseudolabel:
        recipe.method("labeler")
    if truth is not None:
        truth_of(target, truth, knowledge.classes)
    elif total and export != "csv" and target.root is None:
        raise UsageError(
            f"{target.origin} does not say where its images are, so they cannot be shown. "
            "Give their folder as --root, or use --export csv or --truth."
        )

    if model is not None and source is not None:
        class_numbers(source, classes)
    paths = input_paths(source=source, target=target)
    if str(folder.resolve()) in paths.values():
        raise UsageError(f"{folder} is also an input. Give the run a folder of its own.")
    if (earlier := earlier_manifest(folder)) is None:
        _check_data(source, target, model, recipe)

    if recipe.run.one_bit:
        total, full = one_bit_questions(total, len(classes)), total
        log.info("The bits of %d labels buy %d yes-or-no questions.", full, total)
    sizes = round_sizes(total, recipe.run.rounds, earlier.round_sizes if earlier else [])
    first_rounds = earlier.first_rounds if earlier else len(sizes)
    warn_of_unused_epochs(epochs, recipe.method("objective").direct)
    if epochs is not None:  # the rounds move closer together rather than overrun
        trainings = max(first_rounds + recipe.run.warm_up, 1)
        interval = min(recipe.adapt.interval, recipe.adapt.epochs / trainings)
        recipe = customise(recipe, {"adapt.interval": interval}, None)
    manifest = Manifest(
        inputs=input_hashes(source, target, truth, model, lists),
        paths=paths,
        round_sizes=sizes,
        added_rounds=len(sizes) - first_rounds,
        seed=seed,
        recipe=recipe.to_dict(),
    )
    hardware = Hardware(device=device, precision=precision)
    answerer = Person(export, server, target.root, source) if truth is None else Truth(truth)
    steps = Steps(folder, source, target, truth, known, recipe, seed, hardware)
    with open_folder(folder, manifest, earlier, total), server:
        return run_rounds(steps, model, manifest, answerer)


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
            data.pixels(backbone.preprocessing).fill()
