import math
from copy import deepcopy

import numpy as np

from dacli.errors import UsageError
from dacli.formats.files import StrPath
from dacli.models.model import Model, ModelLike, as_part, load_model
from dacli.progress import log
from dacli.recipes import Changes, RecipeLike
from dacli.recipes.schema import Recipe
from dacli.seeds import derive_seed
from dacli.steps.feeding import Examples, adaptation_feeds
from dacli.steps.inputs import DataLike, Lists, open_data, open_lists
from dacli.steps.knowledge import Knowledge
from dacli.steps.matching import class_numbers
from dacli.steps.outputs import check_output
from dacli.steps.planning import model_recipe, trains_on_images
from dacli.steps.scoring import features_for, logits_of, scored
from dacli.training.compute import choose_compute
from dacli.training.loop import Trainer


def adapt(
    model: ModelLike,
    *,
    target: DataLike,
    source: DataLike | None = None,
    labels: Lists = (),
    output: StrPath | None = None,
    objective: str | None = None,
    epochs: float | None = None,
    finish: bool = False,
    recipe: RecipeLike | None = None,
    settings: Changes | None = None,
    seed: int = 0,
    device: str = "auto",
    precision: str = "auto",
) -> Model:
    """Go on training a model, on the source, the target and all that is known of the target.

    It trains for the recipe's interval between rounds, or `epochs`, or to `finish` the schedule.
    """
    compute = choose_compute(device, precision)
    lists = open_lists(labels)
    check_output(output, [model, source, target, recipe, *lists])
    model, target = load_model(model), open_data(target)
    source = None if source is None else open_data(source)
    recipe = model_recipe(model, recipe, {"adapt.objective": objective}, settings)
    epochs = _epochs(model, recipe, epochs, finish)
    on_images = trains_on_images(recipe, source, target)
    knowledge = Knowledge(target, model.classes, model.info.learned, lists)
    source_labels = None if source is None else class_numbers(source, model.classes)
    target_labels = np.maximum(knowledge.answers, knowledge.pseudo)

    network = deepcopy(model.backbone) if on_images else None
    if not on_images:
        target = features_for(model, target, compute)
        source = None if source is None else features_for(model, source, compute)
    backbone = model.info.backbone
    examples = Examples.of(target, target_labels, backbone, recipe)
    labelled, unlabelled = examples.labelled(), examples.unlabelled()
    if source is None or source_labels is None:
        anchor = unlabelled.surest(logits_of(scored(target, model, compute), "adapt"))
    else:
        anchor = Examples.of(source, source_labels, backbone, recipe).labelled()

    seed = derive_seed(seed, "adapt", knowledge.answer_count)
    method = recipe.method("objective")
    loss = method.load()(recipe.options_of(method.name), recipe.train)
    feeds = adaptation_feeds(anchor, labelled, unlabelled, recipe.adapt, seed)
    feeds = {stream: feed for stream, feed in feeds.items() if stream in loss.streams}

    # An epoch is a pass over the unlabelled rows, or over the labelled ones once they are more.
    rows = max(len(unlabelled.rows), len(labelled.rows))
    per_epoch = math.ceil(rows / recipe.adapt.unlabelled_batch)
    start = model.info
    steps = range(start.step, start.step + math.ceil(round(epochs * per_epoch, 6)))

    log.info(
        "Adapting %s by %s for %d steps, with %d answers and %d pseudo-labels.",
        "the backbone and the head" if on_images and recipe.train.finetune else "the head",
        method.name,
        len(steps),
        knowledge.answer_count,
        (knowledge.pseudo >= 0).sum(),
    )
    trainer = Trainer(model.new_head(), network, loss, feeds, recipe.train, compute, seed)
    momentum = trainer.train(steps, model.part("momentum"))

    backbone, tensors = trainer.result(backbone)
    changes = {
        "backbone": backbone,
        "recipe": recipe.to_dict(),
        "learned": knowledge.learned(),
        "step": steps.stop,
        "epoch": round(start.epoch + epochs, 6),
    }
    tensors = model.tensors | tensors | as_part("momentum", momentum)
    adapted = Model(start.model_copy(update=changes), tensors)
    if output is not None:
        adapted.save(output)
    return adapted


def _epochs(model: Model, recipe: Recipe, epochs: float | None, finish: bool) -> float:
    if epochs is None:
        return recipe.adapt.epochs_to_finish(model.info.epoch) if finish else recipe.adapt.interval
    if finish:
        raise UsageError("Give --epochs or --finish, not both.")
    if not 0 <= epochs < math.inf:
        raise UsageError(f"--epochs must be 0 or more, not {epochs}.")
    return epochs
