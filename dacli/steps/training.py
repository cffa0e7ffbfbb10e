"""Adaptation by SGD."""

import math
from copy import deepcopy

from dacli.formats.rows import Indices
from dacli.models.model import Model, as_part
from dacli.progress import log
from dacli.recipes.schema import Recipe
from dacli.steps.feeding import Examples, adaptation_feeds
from dacli.steps.inputs import Data
from dacli.steps.matching import class_numbers
from dacli.steps.planning import trains_on_images
from dacli.steps.scoring import features_for, logits_of, scored
from dacli.training.compute import Compute
from dacli.training.loop import Trainer


def adapt_by_sgd(
    model: Model,
    source: Data | None,
    target: Data,
    labels: Indices,
    recipe: Recipe,
    compute: Compute,
    seed: int,
    epochs: float,
) -> Model:
    on_images = trains_on_images(recipe, source, target)
    source_labels = None if source is None else class_numbers(source, model.classes)
    network = deepcopy(model.backbone) if on_images else None
    if not on_images:
        target = features_for(model, target, compute)
        source = None if source is None else features_for(model, source, compute)
    backbone = model.info.backbone
    examples = Examples.of(target, labels, backbone, recipe)
    labelled, unlabelled = examples.labelled(), examples.unlabelled()
    if source is None or source_labels is None:
        anchor = unlabelled.surest(logits_of(scored(target, model, compute), "adapt"))
    else:
        anchor = Examples.of(source, source_labels, backbone, recipe).labelled()

    method = recipe.method("objective")
    loss = method.load()(recipe.options_of(method.name), recipe.train)
    feeds = adaptation_feeds(anchor, labelled, unlabelled, recipe.adapt, seed)
    feeds = {stream: feed for stream, feed in feeds.items() if stream in loss.streams}

    # An epoch is a pass over the unlabelled rows, or over the labelled ones once they are more.
    rows = max(len(unlabelled.rows), len(labelled.rows))
    per_epoch = math.ceil(rows / recipe.adapt.unlabelled_batch)
    start = model.info
    steps = range(start.step, start.step + math.ceil(round(epochs * per_epoch, 6)))

    trained = "the backbone and the head" if on_images and recipe.train.finetune else "the head"
    log.info("Training %s for %d steps.", trained, len(steps))
    head = model.new_head()
    if model.part("summary") and steps:
        # A solved head is surer than smoothed labels allow, and the first steps would wreck it.
        for parameter in head.parameters():
            parameter.data /= 2
    trainer = Trainer(head, network, loss, feeds, recipe.train, compute, seed)
    momentum = trainer.train(steps, model.part("momentum"))

    backbone, tensors = trainer.result(backbone)
    changes: dict[str, object] = {
        "backbone": backbone,
        "step": steps.stop,
        "epoch": round(start.epoch + epochs, 6),
        "source": None,  # a direct objective's summaries describe the old head, so they go
        "pool": [],
        "answered": [],
    }
    tensors = as_part("backbone", model.part("backbone")) | tensors | as_part("momentum", momentum)
    return Model(start.model_copy(update=changes), tensors)
