import math
from copy import deepcopy

import numpy as np

from dacli.errors import UsageError
from dacli.formats.features import Features
from dacli.formats.files import StrPath
from dacli.formats.rows import Indices
from dacli.models.model import Model, ModelLike, as_part, load_model
from dacli.progress import log
from dacli.recipes import Changes, RecipeLike, choose_recipe, customise
from dacli.recipes.schema import Recipe
from dacli.seeds import derive_seed
from dacli.steps.feeding import labelled_rows, training_inputs
from dacli.steps.inputs import Data, DataLike, Lists, open_data, open_lists
from dacli.steps.knowledge import Knowledge
from dacli.steps.matching import class_numbers
from dacli.steps.outputs import check_output
from dacli.steps.scoring import features_for, logits_of, scored
from dacli.training.compute import choose_compute
from dacli.training.feeds import Feed, Inputs
from dacli.training.loop import Trainer
from dacli.training.terms import Stream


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
    target_inputs = training_inputs(target, model.info.backbone, recipe)
    unlabelled = target.blind_order[target_labels[target.blind_order] < 0]
    if source is None or source_labels is None:
        # The model's own predictions stand in for the source. A few answers alone would make it
        # forget every other class.
        guesses = logits_of(scored(target, model, compute), "adapt").argmax(1)
        anchor = target_inputs, unlabelled, guesses
    else:
        source_inputs = training_inputs(source, model.info.backbone, recipe)
        anchor = source_inputs, labelled_rows(source, source_labels), source_labels

    seed = derive_seed(seed, "adapt", knowledge.answer_count)
    labelled = labelled_rows(target, target_labels)
    examples = {
        Stream.SOURCE: anchor,
        Stream.LABELLED: (target_inputs, labelled, target_labels),
        Stream.UNLABELLED: (target_inputs, unlabelled, target_labels),
        Stream.STRONG: (target_inputs, unlabelled, target_labels),
    }
    method = recipe.method("objective")
    loss = method.load()(recipe.options_of(method.name), recipe.train)
    feeds = {
        stream: _feed(stream, inputs, rows, row_labels, recipe, seed)
        for stream, (inputs, rows, row_labels) in examples.items()
        if stream in loss.streams and len(rows)
    }

    # An epoch is a pass over the unlabelled rows, or over the labelled ones once they are more.
    per_epoch = math.ceil(max(len(unlabelled), len(labelled)) / recipe.adapt.unlabelled_batch)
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

    backbone, tensors = trainer.result(start.backbone)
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


def model_recipe(
    model: Model, given: RecipeLike | None, flags: Changes, settings: Changes | None
) -> Recipe:
    """The recipe to go on with. Whichever it is, the model keeps its backbone and its head."""
    built = {"backbone": model.recipe.backbone, "head": model.recipe.head}
    base = choose_recipe(given, model.info.recipe, model.origin).model_copy(update=built)
    recipe = customise(base, flags, settings)
    if (recipe.backbone, recipe.head) != (base.backbone, base.head):
        raise UsageError(f"The backbone and the head of {model.origin} were fixed by `pretrain`.")
    return recipe


def trains_on_images(recipe: Recipe, source: Data | None, target: Data) -> bool:
    """Whether each step passes images through the backbone. Refuses what cannot work."""
    method = recipe.method("objective")
    if source is None and "source" in method.needs:
        raise UsageError(f"{method.name} needs --source. Without it, use --objective supervised.")
    stored = [data for data in (source, target) if isinstance(data, Features)]
    if stored and "images" in method.needs:
        raise UsageError(
            f"{method.name} augments images, and {stored[0].origin} holds features. "
            "Give the images, or use --objective mme."
        )
    return not stored and (recipe.train.finetune or "images" in method.needs)


def _epochs(model: Model, recipe: Recipe, epochs: float | None, finish: bool) -> float:
    if epochs is None:
        # Never less than an interval, or answers that come after the schedule would go unlearned.
        return max(recipe.adapt.interval, recipe.adapt.epochs - model.info.epoch if finish else 0)
    if finish:
        raise UsageError("Give --epochs or --finish, not both.")
    if not 0 <= epochs < math.inf:
        raise UsageError(f"--epochs must be 0 or more, not {epochs}.")
    return epochs


def _feed(
    stream: Stream, inputs: Inputs, rows: Indices, labels: Indices, recipe: Recipe, seed: int
) -> Feed:
    sizes = {Stream.SOURCE: recipe.adapt.source_batch, Stream.LABELLED: recipe.adapt.labelled_batch}
    strong = stream is Stream.STRONG
    # With the same seed and rows, the strong stream draws the images that the unlabelled one does.
    seed = derive_seed(seed, Stream.UNLABELLED if strong else stream)
    return Feed(
        inputs, rows, labels, sizes.get(stream, recipe.adapt.unlabelled_batch), seed, strong
    )
