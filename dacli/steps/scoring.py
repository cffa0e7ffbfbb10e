"""From any data to features, and from features to a model's view of them."""

from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from dacli.errors import InputError, UsageError
from dacli.formats.backbone import BackboneInfo
from dacli.formats.features import Features, Matrix
from dacli.formats.lists import Learned
from dacli.images.find import Images
from dacli.models.model import Model, ModelLike, load_model
from dacli.progress import log
from dacli.steps.hashes import hash_data
from dacli.steps.inputs import Data
from dacli.training.compute import Compute
from dacli.training.inference import apply_head, extract_features

if TYPE_CHECKING:
    from dacli.models.backbone import Backbone


def backbone_features(images: Images, backbone: "Backbone", compute: Compute) -> Features:
    log.info("Embedding %d images of %s.", len(images), images.origin)
    blank, cache = described(images, backbone, compute), images.pixels(backbone.info.preprocessing)
    return replace(blank, features=extract_features(backbone, cache, images.blind_order, compute))


def described(images: Images, backbone: "Backbone", compute: Compute) -> Features:
    """With features of no columns, as yet."""
    compute.team.check_alike(
        lambda: {
            "images": hash_data(images, with_labels=False),
            "backbone": backbone.info.fingerprint,
            "precision": compute.bfloat16,
        }
    )
    return Features(
        origin=images.origin,
        ids=images.ids,
        digests=images.digests,
        labels=images.labels,
        label_names=images.label_names,
        root=images.root,
        features=np.empty((len(images), 0), np.float32),
        backbone=backbone.info,
        made_by={"device": compute.device.type, "bfloat16": compute.bfloat16},
    )


def features_for(model: Model, data: Data, compute: Compute) -> Features:
    """Features that this model's head can take."""
    if isinstance(data, Images):
        return backbone_features(data, model.backbone, compute)
    check_fit(data, model.info.backbone, model.info.width, model.origin)
    return data


def check_fit(data: Features, backbone: BackboneInfo | None, width: int, user: str) -> None:
    """Features from no known backbone can be checked only by their width."""
    found = data.backbone
    if backbone and (found is None or found.fingerprint != backbone.fingerprint):
        raise InputError(
            f"{data.origin} comes from {found or 'an unrecorded backbone'}, but {user} "
            f"needs {backbone}.\nEmbed the images again with `dacli embed --model`."
        )
    if data.features.shape[1] != width:
        raise InputError(
            f"{data.origin} has features of width {data.features.shape[1]}, "
            f"but {user} takes {width}."
        )


def scored(data: Data, model: ModelLike | None, compute: Compute) -> Features:
    """The data with the model's embeddings, logits and memory. With no model, as it was stored.

    Either way it is a new object, which shares its arrays with `data`.
    """
    if model is None:
        return copy(_as_stored(data))
    model = load_model(model)
    features = features_for(model, data, compute)
    embeddings, logits = apply_head(model.new_head(), features.features, features.blind_order)
    return replace(
        features,
        embeddings=embeddings if model.recipe.head.bottleneck else None,
        logits=logits,
        classes=model.classes,
        recipe=model.info.recipe,
        learned=model.info.learned,
        made_by=features.made_by | {"head": model.head_fingerprint},
    )


def memory_of(data: Data, model: Model | None) -> tuple[list[str], Learned]:
    """The classes and the answers of the model, or of the one behind a feature file's logits."""
    if model is not None:
        return model.classes, model.info.learned
    stored = _as_stored(data)
    return stored.classes, stored.learned


def _as_stored(data: Data) -> Features:
    if isinstance(data, Images):
        raise UsageError(f"{data.origin} is images. Pass --model, or give a feature file.")
    return data


def logits_of(features: Features, user: str) -> Matrix:
    if features.logits is None:
        raise InputError(f"{features.origin}: has no `logits`, which {user} needs. Pass --model.")
    return features.logits
