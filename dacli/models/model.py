"""A model: its description and its tensors, as one safetensors file holds them."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import torch
from safetensors.torch import load_file, save
from torch import Tensor

from dacli.errors import InputError
from dacli.formats.files import StrPath
from dacli.formats.model_file import METADATA_KEY, OVERFLOW, ModelInfo, read_model_info
from dacli.formats.writing import atomic
from dacli.kernels.randomness import seeded
from dacli.models.head import Head
from dacli.models.summary import Summary
from dacli.recipes import choose_recipe
from dacli.recipes.schema import Recipe

if TYPE_CHECKING:
    from dacli.models.backbone import Backbone

_HEADER_BYTES = 32 << 20  # safetensors refuses a header of 100 MB, and escaping lengthens ours


@dataclass(eq=False, repr=False)
class Model:
    """No step changes a model. `pretrain` and `adapt` return new ones."""

    info: ModelInfo
    tensors: dict[str, Tensor]
    origin: str = "the model"

    def __repr__(self) -> str:
        return f"<Model of {len(self.classes)} classes on {self.info.backbone or 'own features'}>"

    @property
    def classes(self) -> list[str]:
        return self.info.classes

    @cached_property
    def recipe(self) -> Recipe:
        return choose_recipe(None, self.info.recipe, self.origin)

    def part(self, prefix: str) -> dict[str, Tensor]:
        """The tensors under a name such as `head` or `backbone`."""
        return part_of(prefix, self.tensors)

    def new_head(self, prefix: str = "") -> Head:
        with seeded():
            head = Head(self.info.width, len(self.classes), self.recipe.head)
        try:
            head.load_state_dict(self.part(f"{prefix}head"))
        except RuntimeError as error:
            raise InputError(f"{self.origin}: its head does not fit its description.") from error
        if not all(tensor.isfinite().all() for tensor in head.state_dict().values()):
            raise InputError(f"{self.origin}: damaged model file: its head has NaN or infinity.")
        return head.eval()

    @cached_property
    def head_fingerprint(self) -> str:
        return hashlib.sha256(save(self.part("head"))).hexdigest()[:16]

    def summary(self, prefix: str = "") -> Summary | None:
        tensors = self.part(f"{prefix}summary")
        if tensors and not Summary.fits(tensors, len(self.classes), self.info.width):
            raise InputError(f"{self.origin}: its summary does not fit its description.")
        return Summary(**tensors) if tensors else None

    @cached_property
    def backbone(self) -> "Backbone":
        """Shared between calls, so copy it before training."""
        info, weights = self.info.backbone, self.part("backbone")
        if info is None or (info.finetuned and not weights):
            raise InputError(
                f"{self.origin} was trained on features whose backbone it does not have, "
                "so it cannot take images. Give it a feature file."
            )
        from dacli.models.backbone import stored_backbone

        with seeded():
            return stored_backbone(info, weights, self.origin)

    def save(self, path: StrPath) -> None:
        long = {"learned", "answered"}
        if len(text := self.info.model_dump_json(include=long).encode()) < _HEADER_BYTES:
            save_tensors(path, self.tensors, self.info.model_dump_json())
        else:
            overflow = {OVERFLOW: torch.frombuffer(bytearray(text), dtype=torch.uint8)}
            save_tensors(path, self.tensors | overflow, self.info.model_dump_json(exclude=long))


def save_tensors(path: StrPath, tensors: Mapping[str, Tensor], description: str) -> None:
    with atomic(path) as aside:
        # Not save_file, which makes a file that only its owner can read.
        aside.write_bytes(save(dict(tensors), {METADATA_KEY: description}))


def part_of(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {
        name.removeprefix(f"{prefix}."): tensor
        for name, tensor in tensors.items()
        if name.startswith(f"{prefix}.")
    }


def as_part(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Copies of these tensors, named and laid out for `Model.tensors`."""
    return {
        f"{prefix}.{name}": tensor.detach().cpu().clone(memory_format=torch.contiguous_format)
        for name, tensor in tensors.items()
    }


ModelLike = StrPath | Model


def load_model(path: ModelLike) -> Model:
    if isinstance(path, Model):
        return path
    info, tensors = read_model_info(path), load_file(path)
    tensors.pop(OVERFLOW, None)
    return Model(info, tensors, str(path))
