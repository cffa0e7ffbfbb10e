"""The description inside a model file. Reading it needs no torch."""

import json
from typing import Any, TypeVar

from pydantic import BaseModel, Field, PositiveInt, ValidationError
from safetensors import SafetensorError, safe_open

from dacli.errors import InputError, first_problem
from dacli.formats.backbone import BackboneInfo
from dacli.formats.files import StrPath, check_format, read_start
from dacli.formats.lists import Learned

FORMAT = "dacli.model/1"
# One key, because safetensors writes several in an order that changes from run to run.
METADATA_KEY = "dacli"
OVERFLOW = "overflow"
"""A tensor of JSON, with the keys of a description that is too long for the header."""
Described = TypeVar("Described", bound=BaseModel)


class ModelInfo(BaseModel, frozen=True):
    format: str = FORMAT
    classes: list[str] = Field(min_length=2)
    width: PositiveInt
    """Of the features that the head takes."""
    backbone: BackboneInfo | None
    """None for a model trained on somebody's own features."""
    recipe: dict[str, Any]
    learned: Learned = Learned()
    step: int = 0
    epoch: float = 0.0
    """How far SGD has come in adaptation."""
    source: str | None = None
    """The `labelled_hash` of the source that the head was solved from."""
    pool: list[str] = Field(default_factory=list)
    """Some digests of the target that the head was last solved for."""
    answered: list[str] = Field(default_factory=list)
    """The digests of the rows in the tensors `answered.*`."""


def is_model_file(path: StrPath) -> bool:
    # safetensors opens with the length of its JSON header, in 8 bytes.
    return read_start(path)[7:9] == b"\0{"


def is_our_model_file(path: StrPath) -> bool:
    return is_model_file(path) and f'{{"{METADATA_KEY}":'.encode() in read_start(path)


def read_model_info(path: StrPath) -> ModelInfo:
    return read_description(path, ModelInfo)


def read_description(path: StrPath, kind: type[Described]) -> Described:
    if not is_model_file(path):
        raise InputError(f"{path}: not a model file. `dacli pretrain` makes one.")
    try:
        with safe_open(path, framework="numpy") as file:
            content = json.loads((file.metadata() or {})[METADATA_KEY])
            check_format(content["format"], kind.model_fields["format"].default, str(path))
            if OVERFLOW in file.keys():  # noqa: SIM118  # it is no dict
                content |= json.loads(file.get_tensor(OVERFLOW).tobytes())
        return kind.model_validate(content)
    except (KeyError, TypeError) as error:
        raise InputError(f"{path}: not a dacli model. `dacli pretrain` makes one.") from error
    except ValidationError as error:
        raise InputError(f"{path}: damaged model file: {first_problem(error)}.") from error
    except (SafetensorError, RecursionError, ValueError) as error:
        raise InputError(f"{path}: damaged or incomplete model file: {error}.") from error
