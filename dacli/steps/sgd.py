"""Adaptation by SGD."""

import math
from copy import deepcopy
from functools import partial

from dacli.models.model import Model, as_part
from dacli.progress import log
from dacli.recipes.schema import Recipe
from dacli.steps.feeding import examples_of, surest, target_examples
from dacli.steps.inputs import Data
from dacli.steps.knowledge import Knowledge
from dacli.steps.matching import class_numbers
from dacli.steps.planning import sgd_objective, trains_on_images
from dacli.steps.scoring import features_for, logits_of, scored
from dacli.training.checkpoints import Checkpoints
from dacli.training.compute import Compute
from dacli.training.feeds import adaptation_feeds
from dacli.training.loop import Trainer
from dacli.training.network import Network
from dacli.training.solve import soften
from dacli.training.streams import SOURCE, UNLABELLED


def adapt_by_sgd(
    model: Model,
    source: Data | None,
    target: Data,
    knowledge: Knowledge,
    recipe: Recipe,
    compute: Compute,
    seed: int,
    epochs: float,
    checkpoints: Checkpoints,
) -> Model:
    on_images = trains_on_images(recipe, source, target)
    source_labels = None if source is None else class_numbers(source, model.classes)
    backbone = deepcopy(model.backbone) if on_images else None
    if not on_images:
        target = features_for(model, target, compute)
        source = None if source is None else features_for(model, source, compute)
    start = model.info
    examples = target_examples(target, knowledge, start.backbone, recipe)
    # An epoch is a pass over the unlabelled rows, or over the labels or noes once they are more.
    per_epoch = math.ceil(max(map(len, examples.values())) / recipe.adapt.unlabelled_batch)
    steps = range(start.step, start.step + math.ceil(round(epochs * per_epoch, 6)))
    if source is None or source_labels is None:
        logits = logits_of(scored(target, model, compute), "adapt")
        examples[SOURCE] = surest(examples[UNLABELLED], logits)
    else:
        examples[SOURCE] = examples_of(source, source_labels, start.backbone, recipe).labelled()

    trained = "the backbone and the head" if on_images and recipe.train.finetune else "the head"
    log.info("Training %s for %d steps.", trained, len(steps))
    network = Network(model.new_head(), backbone, recipe.train, compute)
    if model.part("summary") and steps:
        soften(network.head)
    feed = partial(adaptation_feeds, settings=recipe.adapt, seed=seed)
    objective, last_step = sgd_objective(recipe), max(steps.stop, recipe.adapt.epochs * per_epoch)
    if (warm_up := max(term.warm_up for term in objective.terms.values())) >= last_step > 0:
        message = "The schedule ends at step %d, within the warm-up of %d. Lower %s.warm_up."
        log.warning(message, last_step, warm_up, recipe.adapt.objective)
    schedule = per_epoch, recipe.adapt.epochs
    trainer = Trainer(network, objective, examples, feed, seed, *schedule, checkpoints)
    tensors = as_part("backbone", model.part("backbone")) | trainer.train(steps, model.tensors)

    changes: dict[str, object] = {
        "backbone": network.record(start.backbone),
        "step": steps.stop,
        "epoch": round(start.epoch + epochs, 6),
        "source": None,  # a direct objective's summaries describe the old head, so they go
        "pool": [],
        "answered": [],
    }
    return Model(start.model_copy(update=changes), tensors)
