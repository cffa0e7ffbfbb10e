"""timm networks that turn pixels into features. Importing this module takes seconds."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import timm
import torch
from timm.models import get_model_args, get_model_input_config, group_parameters
from torch import Tensor, nn

from dacli.errors import DacliError, InputError, UsageError, first_line, nearest
from dacli.formats.backbone import BackboneInfo, Preprocessing
from dacli.kernels.randomness import seeded
from dacli.models.trust import VARIABLE, is_trusted, trust
from dacli.recipes.schema import BackboneSettings


class Backbone(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, network: Any, info: BackboneInfo) -> None:
        super().__init__()
        self.network = network.to(memory_format=torch.channels_last)
        self.info = info
        for name in ("mean", "std"):
            values = 255 * torch.tensor(getattr(info.preprocessing, name))
            self.register_buffer(name, values, persistent=False)

    def forward(self, pixels: Tensor) -> Tensor:
        """From bytes, n x height x width x 3, which is already the channels-last layout."""
        return self.network(((pixels - self.mean) / self.std).permute(0, 3, 1, 2))

    def unfreeze(self, frozen_stages: int) -> None:
        """Train all but the first stages, as timm groups them. The stem counts as one."""
        self.train().requires_grad_(True)
        if frozen_stages:
            stages = group_parameters(self.network, self.network.group_matcher(coarse=True))
            for name in (name for stage in range(frozen_stages) for name in stages.get(stage, [])):
                self.network.get_parameter(name).requires_grad_(False)
                # A frozen batch norm keeps its statistics too.
                self.network.get_submodule(name.rpartition(".")[0]).training = False

    def finetuned(self) -> BackboneInfo:
        """The record to store after training."""
        update = {"checksum": checksum(self.network.state_dict()), "finetuned": True}
        return self.info.model_copy(update=update)


def checksum(weights: Mapping[str, Tensor]) -> str:
    digest = hashlib.sha256()
    for name in sorted(weights):
        digest.update(weights[name].cpu().contiguous().numpy().data)
    return digest.hexdigest()


def new_backbone(settings: BackboneSettings, seed: int = 0) -> Backbone:
    """The backbone that a recipe names: on the hub, in a local folder, or with random weights."""
    name = _timm_name(settings.name)
    size = settings.image_size
    try:
        with seeded(seed):
            network, weights_checksum = _published(name, size, settings.pretrained)
        with torch.no_grad():  # num_features is not always the width of the output
            width = network.eval()(torch.zeros(1, 3, *size)).shape[1]
    except (AssertionError, RuntimeError, ValueError) as error:
        raise UsageError(
            f"{settings.name} cannot take {size[0]}x{size[1]} RGB images: {first_line(error)}"
        ) from error
    trust(name)
    config = network.pretrained_cfg
    if ":" not in name and config.get("tag"):  # a bare name's default weights may change
        name = f"{config['architecture']}.{config['tag']}"
    info = BackboneInfo(
        name=name,
        architecture=config["architecture"],
        arguments=get_model_args(network),
        preprocessing=Preprocessing(
            resize=(round(size[0] / settings.crop), round(size[1] / settings.crop)),
            crop=size,
            interpolation="bilinear" if config["interpolation"] == "bilinear" else "bicubic",
            mean=config["mean"],
            std=config["std"],
        ),
        width=width,
        checksum=weights_checksum,
    )
    return Backbone(network, info)


def stored_backbone(info: BackboneInfo, weights: Mapping[str, Tensor], origin: str) -> Backbone:
    """The backbone of a model file."""
    if not info.finetuned:
        name = _name_to_load(info, origin)
        network, found = _published(name, info.preprocessing.crop, pretrained=True)
        if found != info.checksum:
            raise InputError(f"{origin}: the weights of {name} have changed since it was made.")
        return Backbone(network, info)
    try:
        # The entry point, unlike create_model, has no argument that names a file to load.
        network = timm.model_entrypoint(info.architecture)(pretrained=False, **info.arguments)
        network.load_state_dict(weights)
    except (KeyError, RuntimeError, TypeError) as error:
        raise InputError(f"{origin}: cannot rebuild its backbone: {first_line(error)}") from error
    return Backbone(network, info)


def _name_to_load(info: BackboneInfo, origin: str) -> str:
    if ":" in info.name and (given := os.environ.get(VARIABLE)):
        return _timm_name(given)
    place = info.name.removeprefix("local-dir:")
    if not is_trusted(info.name) or (place != info.name and not Path(place).is_dir()):
        raise InputError(
            f"{origin} needs the backbone {place!r}, which has moved or which you have not used "
            f"here.\nTo allow it, set {VARIABLE} to its folder or its hf-hub: name."
        )
    return info.name


def _timm_name(name: str) -> str:
    folder = Path(name.removeprefix("local-dir:")).expanduser()
    if name.startswith("hf-hub:"):
        return name
    if (folder / "config.json").is_file():
        return f"local-dir:{folder.resolve()}"
    if "/" in name or ":" in name:
        raise InputError(f"{folder}: not a backbone's folder, with timm's config.json and weights.")
    architecture, _, tag = name.partition(".")
    tagged = timm.list_pretrained(f"{architecture}.*")
    if not timm.is_model(architecture) or (tag and name not in tagged):
        guess = nearest(name, tagged or timm.list_models())
        raise UsageError(f"timm has no backbone {name!r}. Did you mean {guess}?")
    return name


def _published(name: str, size: tuple[int, int], pretrained: bool) -> tuple[Any, str]:
    """The network for images of this size, and the checksum of its weights as published."""
    try:
        network = timm.create_model(name, pretrained=pretrained, num_classes=0)
    except Exception as error:  # the hub client, safetensors and timm each have their own kinds
        if name.startswith("local-dir:"):
            raise InputError(f"Cannot load {name}: {first_line(error)}") from error
        raise DacliError(
            f"Cannot fetch {name}: {first_line(error)}\n"
            "With no network, copy the Hugging Face cache here, or give --backbone a folder."
        ) from error
    # Before any resizing: interpolated position embeddings round differently on other machines.
    published = checksum(network.state_dict())
    native = get_model_input_config(network)
    resizable = native["fixed_input_size"] or "img_size" in get_model_args(network)
    if resizable and tuple(native["input_size"][1:]) != size:
        network = timm.create_model(name, pretrained=pretrained, num_classes=0, img_size=size)
    return network, published
