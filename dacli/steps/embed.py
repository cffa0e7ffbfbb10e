from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from dacli.errors import UsageError
from dacli.formats.feature_reader import read_features
from dacli.formats.features import Features
from dacli.formats.files import StrPath
from dacli.images.find import Images
from dacli.models.model import Model, ModelLike, load_model
from dacli.recipes import Changes, RecipeLike, customise, load_recipe
from dacli.recipes.schema import Recipe
from dacli.steps.embedding import embed_into
from dacli.steps.inputs import DataLike, open_data
from dacli.steps.outputs import check_output
from dacli.steps.scoring import backbone_features, scored
from dacli.training.compute import choose_compute

if TYPE_CHECKING:
    from dacli.models.backbone import Backbone


def embed(
    data: DataLike,
    *,
    output: StrPath | None = None,
    model: ModelLike | None = None,
    recipe: RecipeLike | None = None,
    backbone: StrPath | None = None,
    image_size: int | str | None = None,
    settings: Changes | None = None,
    keep_labels: bool = True,
    load: bool = True,
    device: str = "auto",
    precision: str = "auto",
) -> Features:
    """Features of the data, from a model (with its logits) or from a published backbone.

    Images stream into `output`, which keeps the rows that it has already. Unless it is to `load`
    that file again, the result has only the rows' names.
    """
    compute = choose_compute(device, precision)
    check_output(output, [data, model, recipe], "features")
    data = open_data(data)
    if not keep_labels:
        data = data.without_labels()
    if model is not None:
        if recipe or backbone or image_size or settings:
            raise UsageError(
                "A model brings its own backbone, so --model goes with none of "
                "--backbone, --image-size, --recipe and --set."
            )
        maker: Model | Recipe = (model := load_model(model))
        finish = partial(scored, model=model, compute=compute)
    elif isinstance(data, Images):
        flags = {"backbone.name": backbone, "backbone.image_size": image_size}
        maker = customise(load_recipe(recipe or "default"), flags, settings)
        finish = partial(replace, recipe=maker.to_dict())
    else:
        raise UsageError(f"{data.origin} holds features already. To add logits, pass --model.")

    if isinstance(data, Features):
        features = finish(data)
        if output is not None:
            compute.team.once(partial(features.save, output))
        return features
    if output is None:
        return finish(backbone_features(data, backbone_of(maker), compute))
    names = embed_into(output, data, backbone_of(maker), compute, finish)
    return read_features(output) if load else names


def backbone_of(maker: Model | Recipe) -> "Backbone":
    if isinstance(maker, Model):
        return maker.backbone
    if not maker.backbone.pretrained:
        raise UsageError("This recipe's backbone starts random. Pretrain, then pass --model.")
    from dacli.models.backbone import new_backbone

    return new_backbone(maker.backbone)
