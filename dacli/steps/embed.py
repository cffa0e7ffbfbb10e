from dataclasses import replace

from dacli.errors import UsageError
from dacli.formats.features import Features
from dacli.formats.files import StrPath
from dacli.images.find import Images
from dacli.models.model import ModelLike
from dacli.recipes import Changes, RecipeLike, customise, load_recipe
from dacli.steps.inputs import DataLike, open_data
from dacli.steps.outputs import check_output
from dacli.steps.scoring import backbone_features, scored
from dacli.training.compute import choose_compute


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
    device: str = "auto",
    precision: str = "auto",
) -> Features:
    """Features of the data, from a model (with its logits) or from a published backbone."""
    compute = choose_compute(device, precision)
    check_output(output, [data, model, recipe])
    data = open_data(data)
    if model is not None:
        if recipe or backbone or image_size or settings:
            raise UsageError(
                "A model brings its own backbone, so --model goes with none of "
                "--backbone, --image-size, --recipe and --set."
            )
        features = scored(data, model, compute)
    elif isinstance(data, Images):
        flags = {"backbone.name": backbone, "backbone.image_size": image_size}
        recipe = customise(load_recipe(recipe or "default"), flags, settings)
        if not recipe.backbone.pretrained:
            raise UsageError("This recipe's backbone starts random. Pretrain, then pass --model.")
        from dacli.models.backbone import new_backbone

        features = backbone_features(data, new_backbone(recipe.backbone), compute)
        features.recipe = recipe.to_dict()
    else:
        raise UsageError(f"{data.origin} holds features already. To add logits, pass --model.")
    if not keep_labels:
        features = replace(features, labels=[None] * len(features), label_names=[])
    if output is not None:
        features.save(output)
    return features
