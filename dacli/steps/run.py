"""Plans a run, and checks its inputs before any step starts."""

from pathlib import Path
from typing import Any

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
from dacli.steps.inputs import Data, DataLike, Lists, open_data, open_lists
from dacli.steps.knowledge import Knowledge
from dacli.steps.matching import class_numbers, truth_of
from dacli.steps.planning import (
    check_objective,
    check_strategy,
    model_recipe,
    source_recipe,
    warn_of_unused_epochs,
)
from dacli.steps.pretrain import source_classes
from dacli.steps.run_folder import input_hashes, is_started, open_folder
from dacli.steps.run_steps import Hardware, Steps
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
    knowledge = Knowledge(target, classes, model.info.learned if model else Learned(), lists)
    if not 0 <= total <= (left := int((~knowledge.asked).sum())):
        raise BudgetError(total, left)
    if total:
        check_strategy(recipe, source=source)
    if truth is not None:
        truth_of(target, truth, classes)
    elif total:
        raise UsageError("A budget needs --truth DATA, which answers the picks.")

    if model is not None and source is not None:
        class_numbers(source, classes)
    if not is_started(Path(output)):
        _check_data(source, target, model, recipe)

    if recipe.run.one_bit:
        total, full = one_bit_questions(total, len(classes)), total
        log.info("The bits of %d labels buy %d yes-or-no questions.", full, total)
    sizes = round_sizes(total, recipe.run.rounds)
    warn_of_unused_epochs(epochs, recipe.method("objective").direct)
    if epochs is not None:  # the rounds move closer together rather than overrun
        trainings = max(len(sizes) + recipe.run.warm_up, 1)
        interval = min(recipe.adapt.interval, recipe.adapt.epochs / trainings)
        recipe = customise(recipe, {"adapt.interval": interval}, None)
    inputs = input_hashes(source, target, truth, model, lists)
    manifest = Manifest(inputs=inputs, round_sizes=sizes, seed=seed, recipe=recipe.to_dict())
    open_folder(Path(output), manifest)
    hardware = Hardware(device=device, precision=precision)
    steps = Steps(Path(output), source, target, truth, lists, recipe, seed, hardware)
    return steps.run(model, sizes)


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
