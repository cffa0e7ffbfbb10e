import math
from functools import partial
from typing import TYPE_CHECKING

import torch

from dacli.catalogue.method import Settings
from dacli.errors import InputError
from dacli.formats.backbone import BackboneInfo
from dacli.formats.features import Features, Matrix
from dacli.formats.files import StrPath
from dacli.formats.limits import check_classes
from dacli.formats.model_file import ModelInfo
from dacli.images.find import Images
from dacli.kernels.randomness import seeded
from dacli.models.head import Head
from dacli.models.model import Model
from dacli.objectives.supervised import supervised
from dacli.progress import log
from dacli.recipes import Changes, RecipeLike
from dacli.recipes.schema import Recipe
from dacli.seeds import derive_seed
from dacli.steps.feeding import examples_of
from dacli.steps.hashes import hash_data, hash_of, settings_of
from dacli.steps.inputs import Data, DataLike, open_data
from dacli.steps.matching import WHERE_LABELS_ARE, class_numbers
from dacli.steps.outputs import check_output
from dacli.steps.planning import source_recipe, warn_of_unused_epochs
from dacli.steps.scoring import backbone_features
from dacli.steps.solving import fit_source
from dacli.training.checkpoints import Checkpoints
from dacli.training.compute import Compute, choose_compute
from dacli.training.feeds import Feed
from dacli.training.loop import Trainer
from dacli.training.network import Network
from dacli.training.streams import SOURCE

if TYPE_CHECKING:
    from dacli.models.backbone import Backbone


def pretrain(
    source: DataLike,
    *,
    output: StrPath | None = None,
    recipe: RecipeLike | None = None,
    backbone: StrPath | None = None,
    image_size: int | str | None = None,
    epochs: float | None = None,
    settings: Changes | None = None,
    seed: int = 0,
    device: str = "auto",
    precision: str = "auto",
) -> Model:
    """Train a classifier on the labelled source. Given features, train the head alone."""
    compute = choose_compute(device, precision)
    check_output(output, [source, recipe], "model")
    source = open_data(source)
    flags = {
        "backbone.name": backbone,
        "backbone.image_size": image_size,
        "pretrain.epochs": epochs,
    }
    recipe = source_recipe(source, recipe, flags, settings)
    classes = source_classes(source)
    labels = class_numbers(source, classes)
    made_from = partial(_made_from, source, recipe, seed)
    seed = derive_seed(seed, "pretrain")

    network = None
    if isinstance(source, Images):
        from dacli.models.backbone import new_backbone

        network = new_backbone(recipe.backbone, derive_seed(seed, "backbone"))
        before: BackboneInfo | None = network.info
        width = network.info.width
        if not recipe.train.finetune:
            source, network = backbone_features(source, network, compute), None
    else:
        before, width = source.backbone, source.features.shape[1]

    checkpoints = Checkpoints(output, partial(made_from, before), compute)
    examples = examples_of(source, labels, before, recipe).labelled()
    with seeded(derive_seed(seed, "head")):
        head = Head(width, len(classes), recipe.head)
    if head.standardise:
        head.standardise.fit(torch.from_numpy(_features(source, network, compute)[examples.rows]))

    trained = "the backbone and the head" if network else "the head"
    log.info("Training %s on %d rows in %d classes.", trained, len(examples), len(classes))
    info = ModelInfo(classes=classes, width=width, backbone=before, recipe=recipe.to_dict())
    if recipe.pretrain.solve and isinstance(source, Features):
        warn_of_unused_epochs(epochs, direct=True)
        tensors = fit_source(head, source, labels, compute, seed).tensors()
        model = Model(info.model_copy(update={"source": source.labelled_hash}), tensors)
    else:
        feeds = {SOURCE: Feed(examples, recipe.pretrain.batch, seed)}
        per_epoch = math.ceil(len(examples) / recipe.pretrain.batch)
        learner = Network(head, network, recipe.train, compute)
        objective = supervised(Settings(), recipe.train)
        epochs = recipe.pretrain.epochs
        schedule = per_epoch, epochs
        trainer = Trainer(
            learner, objective, {SOURCE: examples}, lambda _: feeds, seed, *schedule, checkpoints
        )
        trainer.train(range(math.ceil(epochs * per_epoch)), saved={})
        info = info.model_copy(update={"backbone": learner.record(before)})
        model = Model(info, learner.tensors())
    checkpoints.finish(model)
    return model


def _made_from(
    source: Data, recipe: Recipe, seed: int, backbone: BackboneInfo | None
) -> dict[str, object]:
    return {
        "source": hash_of([hash_data(source, with_labels=True), source.label_names]),
        "seed": seed,
        "backbone": backbone and backbone.fingerprint,
    } | settings_of(recipe, "backbone", "head", "augment", "train", "pretrain")


def _features(source: Data, network: "Backbone | None", compute: Compute) -> Matrix:
    if isinstance(source, Features):
        return source.features
    assert network is not None
    return backbone_features(source, network, compute).features


def source_classes(source: Data) -> list[str]:
    if len(set(source.labels) - {None}) < 2:
        raise InputError(
            f"{source.origin}: a source needs labels of at least two classes. {WHERE_LABELS_ARE}"
        )
    check_classes(len(source.label_names), source.origin)
    return source.label_names
