"""The settings of all steps, and their limits."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from pydantic import Field, PrivateAttr, field_validator

from dacli.catalogue import find_method, methods_named
from dacli.catalogue.method import Kind, Method, Settings
from dacli.catalogue.own import is_own, own_method
from dacli.errors import UsageError


class BackboneSettings(Settings):
    name: str = Field("vit_small_patch14_dinov2.lvd142m", min_length=1)
    pretrained: bool = True
    image_size: tuple[int, int] = (224, 224)
    crop: float = Field(1.0, ge=0.25, le=1)

    @field_validator("name")
    @classmethod
    def _without_final_slash(cls, name: str) -> str:
        return name.rstrip("/") or name

    @field_validator("image_size", mode="before")
    @classmethod
    def _height_and_width(cls, size: object) -> tuple[int, int]:
        text = "x".join(map(str, size)) if isinstance(size, list | tuple) else str(size)
        match = re.fullmatch(r"(\d+)(?:[xX](\d+))?", text)
        if not match or not all(8 <= int(side) <= 4096 for side in match.groups(match[1])):
            raise ValueError("must be like 224 or 192x256, with sides from 8 to 4096")
        return int(match[1]), int(match[2] or match[1])


class HeadSettings(Settings):
    standardise: bool = False
    bottleneck: int = Field(256, ge=0)
    norm: Literal["l2", "batch"] = "l2"
    temperature: float = Field(0.05, gt=0)


class AugmentSettings(Settings):
    flip: bool = True
    operations: int = Field(2, ge=0)
    cutout: int = Field(16, ge=0)


class TrainSettings(Settings):
    finetune: bool = False
    frozen_stages: int = Field(0, ge=0)
    head_rate: float = Field(0.01, ge=0)
    backbone_rate: float = Field(0.001, ge=0)
    momentum: float = Field(0.9, gt=0, lt=1)
    weight_decay: float = Field(5e-4, ge=0)
    smoothing: float = Field(0.1, ge=0, lt=1)


class PretrainSettings(Settings):
    solve: bool = False
    epochs: float = Field(20, ge=0)
    batch: int = Field(48, ge=2)


class AdaptSettings(Settings):
    objective: str = "supervised"
    epochs: float = Field(20, ge=0)
    interval: float = Field(2, ge=0)
    source_batch: int = Field(24, ge=2)
    labelled_batch: int = Field(24, ge=1)
    unlabelled_batch: int = Field(48, ge=2)
    balanced_per_class: float = Field(2, gt=0)

    def epochs_to_finish(self, done: float) -> float:
        """Never less than an interval, or answers that come late would go unlearned."""
        return max(self.interval, self.epochs - done)


class PseudolabelSettings(Settings):
    method: str = "cc"


class QuerySettings(Settings):
    strategy: str = "ndns"


class RunSettings(Settings):
    rounds: int = Field(5, ge=1)
    pseudolabel: bool = False
    warm_up: bool = True
    one_bit: bool = False


METHOD_KEYS: dict[Kind, tuple[str, str]] = {
    "strategy": ("query", "strategy"),
    "labeler": ("pseudolabel", "method"),
    "objective": ("adapt", "objective"),
}


class Recipe(Settings):
    """Files store recipes, so a new key needs a default that keeps the old behaviour."""

    name: str
    summary: str = ""
    backbone: BackboneSettings = BackboneSettings()
    head: HeadSettings = HeadSettings()
    augment: AugmentSettings = AugmentSettings()
    train: TrainSettings = TrainSettings()
    pretrain: PretrainSettings = PretrainSettings()
    adapt: AdaptSettings = AdaptSettings()
    pseudolabel: PseudolabelSettings = PseudolabelSettings()
    query: QuerySettings = QuerySettings()
    run: RunSettings = RunSettings()
    options: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """By method. In TOML, each method has a table of its own name."""
    _allowed: frozenset[str] = PrivateAttr(frozenset())
    """The own methods that the user has named. Those that only a file remembers never run."""

    def allowing(self, names: Iterable[str]) -> "Recipe":
        recipe = self.model_copy()
        recipe._allowed = self._allowed.union(filter(is_own, names))
        return recipe

    def name_of(self, kind: Kind) -> str:
        table, key = METHOD_KEYS[kind]
        return getattr(getattr(self, table), key)

    def method(self, kind: Kind) -> Method:
        if not is_own(name := self.name_of(kind)):
            return find_method(name, kind)
        if name not in self._allowed:
            raise UsageError(
                f"The model or feature file remembers the {kind} {name!r}, but a file never starts "
                f"code.\nTo run it, add --set {'.'.join(METHOD_KEYS[kind])}={name}."
            )
        return own_method(name, kind)

    def methods(self) -> list[Method]:
        """Those in use, unless they may not run."""
        names = {kind: self.name_of(kind) for kind in METHOD_KEYS}
        return [self.method(k) for k, n in names.items() if not is_own(n) or n in self._allowed]

    def options_of(self, method: Method) -> Settings:
        """A strategy and an objective of one name share a table, and each takes its keys."""
        namesakes = methods_named(method.name)
        others = {key for each in namesakes for key in each.options.model_fields}
        others -= method.options.model_fields.keys()
        given = self.options.get(method.name, {})
        return method.options.model_validate({k: v for k, v in given.items() if k not in others})

    def to_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    def flat(self) -> dict[str, Any]:
        """Every setting in force by `table.key`, with the options of the methods in use."""
        tables = self.model_dump(mode="json", exclude={"name", "summary", "options"})
        for kind in METHOD_KEYS:
            if is_own(name := self.name_of(kind)):  # only its code knows its defaults
                tables[name] = self.options.get(name, {})
            else:
                options = self.options_of(self.method(kind))
                tables.setdefault(name, {}).update(options.model_dump(mode="json"))
        return flatten(tables)


def flatten(tables: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, table in tables.items():
        if isinstance(table, dict):
            flat |= {f"{name}.{key}": value for key, value in table.items()}
        else:
            flat[name] = table
    return flat


TABLES: dict[str, type[Settings]] = {
    name: type(field.default)
    for name, field in Recipe.model_fields.items()
    if isinstance(field.default, Settings)
}
