import math

from dacli.catalogue import Settings
from dacli.errors import InputError, UsageError
from dacli.formats.backbone import BackboneInfo
from dacli.formats.features import Features
from dacli.formats.files import StrPath
from dacli.formats.model_file import ModelInfo
from dacli.images.find import Images
from dacli.models.head import Head
from dacli.models.model import Model
from dacli.objectives.supervised import supervised
from dacli.progress import log
from dacli.recipes import Changes, RecipeLike, choose_recipe, customise
from dacli.recipes.schema import Recipe
from dacli.seeds import derive_seed
from dacli.steps.feeding import labelled_rows, training_inputs
from dacli.steps.inputs import Data, DataLike, open_data
from dacli.steps.matching import WHERE_LABELS_ARE, class_numbers
from dacli.steps.outputs import check_output
from dacli.steps.scoring import backbone_features
from dacli.training.compute import choose_compute
from dacli.training.feeds import Feed
from dacli.training.loop import Trainer
from dacli.training.terms import Stream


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
    check_output(output, [source, recipe])
    source = open_data(source)
    flags = {
        "backbone.name": backbone,
        "backbone.image_size": image_size,
        "pretrain.epochs": epochs,
    }
    recipe = source_recipe(source, recipe, flags, settings)
    classes = source_classes(source)
    labels = class_numbers(source, classes)
    seed = derive_seed(seed, "pretrain")

    network = None
    origin: BackboneInfo | None
    with compute.own_randomness():
        if isinstance(source, Images):
            from dacli.models.backbone import new_backbone

            compute.seed(derive_seed(seed, "backbone"))
            network = new_backbone(recipe.backbone)
            origin, width = network.info, network.info.width
            if not recipe.train.finetune:
                source, network = backbone_features(source, network, compute), None
        else:
            origin, width = source.backbone, source.features.shape[1]
        compute.seed(derive_seed(seed, "head"))
        head = Head(width, len(classes), recipe.head)

    rows, batch = labelled_rows(source, labels), recipe.pretrain.batch
    feed = Feed(training_inputs(source, origin, recipe), rows, labels, batch, seed)
    steps = math.ceil(recipe.pretrain.epochs * math.ceil(len(rows) / batch))
    message = "Training %s on %d rows in %d classes, for %d steps."
    log.info(
        message, origin.name if network and origin else "a head", len(rows), len(classes), steps
    )
    objective = supervised(Settings(), recipe.train)
    trainer = Trainer(head, network, objective, {Stream.SOURCE: feed}, recipe.train, compute, seed)
    trainer.train(range(steps), momentum={})

    origin, tensors = trainer.result(origin)
    info = ModelInfo(classes=classes, width=width, backbone=origin, recipe=recipe.to_dict())
    model = Model(info, tensors)
    if output is not None:
        model.save(output)
    return model


def source_recipe(
    source: Data, given: RecipeLike | None, flags: Changes, settings: Changes | None
) -> Recipe:
    """The recipe for a new model. A feature file brings the one that it was embedded with."""
    is_features = isinstance(source, Features)
    base = choose_recipe(
        given, source.recipe if isinstance(source, Features) else None, source.origin
    )
    recipe = customise(base, flags, settings)
    if is_features and recipe.backbone != base.backbone:
        raise UsageError(f"{source.origin} holds features, so their backbone cannot be changed.")
    if not (is_features or recipe.backbone.pretrained or recipe.train.finetune):
        raise UsageError("A backbone that starts random needs train.finetune = true.")
    return recipe


def source_classes(source: Data) -> list[str]:
    if len(set(source.labels) - {None}) < 2:
        raise InputError(
            f"{source.origin}: a source needs labels of at least two classes. {WHERE_LABELS_ARE}"
        )
    return source.label_names
