"""Index lists: picks, answers and pseudo-labels, all in one JSON shape."""

import json
import re
from typing import Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    SerializerFunctionWrapHandler,
    ValidationError,
    field_validator,
    model_serializer,
    model_validator,
)

from dacli.errors import InputError, first_problem
from dacli.formats.files import StrPath, check_format, parse_json
from dacli.formats.limits import check_classes, check_items
from dacli.formats.writing import write_text

FORMAT = "dacli.list/1"
Kind = Literal["picks", "answers", "pseudo"]
AUDIT = "audit"
YES, NO = "yes", "no"
SKIP = "_skip"
"""Stands for a class in a CSV file, a folder's name or another tool's choices."""


class Item(BaseModel):
    model_config = ConfigDict(
        populate_by_name=True, serialize_by_alias=True, coerce_numbers_to_str=True
    )

    index: NonNegativeInt | None = Field(default=None, strict=True)
    id: str | None = None
    digest: str | None = None
    score: float | None = None
    top: list[tuple[str, float]] | None = None
    label: str | None = None
    refused: list[str] = Field(default=[], alias="not")
    skipped: bool = False
    line: int | None = Field(default=None, exclude=True)
    """Where a CSV or list file has it, for messages."""
    number: int | None = Field(default=None, exclude=True)
    """What a list file has, where `label` is only a guess from the image's folder."""

    @model_validator(mode="after")
    def _names_an_image(self) -> Self:
        if self.index is None and self.id is None and self.digest is None:
            raise ValueError("needs an id, a digest or an index")
        return self

    @property
    def name(self) -> str:
        if self.id is not None:
            return repr(self.id)
        return f"digest {self.digest}" if self.index is None else f"row {self.index}"

    @model_serializer(mode="wrap")
    def _without_blanks(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        fields = serialize(self).items()
        return {k: v for k, v in fields if v is not None and v is not False and v != []}


class Learned(BaseModel):
    """The answers and pseudo-labels that a model trained on."""

    answers: list[Item] = []
    pseudo: list[Item] = []

    def refused(self) -> dict[str | None, list[str]]:
        return {item.digest: item.refused for item in self.answers}


class IndexList(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    format: str = FORMAT
    kind: Kind
    made_by: dict[str, Any] = {}
    root: str | None = None
    classes: list[str] = []
    new_classes: list[str] = []
    """Declared by a person, for the model to learn."""
    items: list[Item]
    origin: str = Field(default="the list", exclude=True)

    @field_validator("new_classes")
    @classmethod
    def _can_be_classes(cls, names: list[str]) -> list[str]:
        if not all(map(can_be_a_class, names)):
            raise ValueError(f"a class cannot be blank, or {SKIP}")
        return names

    @model_validator(mode="after")
    def _items_suit_the_kind(self) -> Self:
        for item in self.items:
            if self.kind == "pseudo" and item.label is None:
                raise ValueError(f"{item.name} has no label")
            answered = item.label is not None or item.refused or item.skipped
            if self.kind == "answers" and not answered:
                raise ValueError(f'{item.name} needs "label", "not" or "skipped"')
            if self.kind == "picks" and answered:
                raise ValueError(f'{item.name} has an answer, so "kind" must be "answers"')
        return self

    @property
    def is_audit(self) -> bool:
        """Whether these are the picks of `query --audit`."""
        return self.made_by.get("strategy") == AUDIT

    def to_json(self) -> str:
        """One item per line, so that the file suits grep and diff."""
        blank = set() if self.new_classes else {"new_classes"}
        head = json.dumps(
            self.model_dump(mode="json", exclude={"items", *blank}), ensure_ascii=False
        )
        items = ",".join(f"\n  {item.model_dump_json()}" for item in self.items)
        return f'{head[:-1]},\n "items": [{items}]}}\n'

    def save(self, path: StrPath) -> None:
        write_text(path, self.to_json())


def can_be_a_class(name: str) -> bool:
    return name.strip().casefold() not in ("", SKIP)


def answer_named(name: str, guess: str | None = None, **image: Any) -> Item:
    """The answer of someone who typed or chose this name, and may have been asked about `guess`."""
    word = name.strip().casefold()
    if word == SKIP:
        return Item(skipped=True, **image)
    if guess is not None and word in (NO, NO[0]):
        return Item(refused=[guess], **image)
    return Item(label=guess if guess is not None and word in (YES, YES[0]) else name, **image)


def looks_like_json(text: str) -> bool:
    """A CSV file's title may start with a bracket too, though then with a word."""
    return bool(re.match(r"\s*(\{|\[(?![^\W\d]))", text))


def parse_list(text: str, origin: str) -> IndexList:
    """An index list, or a script's bare array of rows as picks."""
    content = parse_json(text, origin)
    if isinstance(content, list):
        if content and isinstance(content[0], dict):
            raise InputError(
                f"{origin}: not a list of dacli's. If it is Label Studio's export, "
                "read it with `dacli label PICKS --from FILE`."
            )
        check_items(len(content), origin)
        content = {"kind": "picks", "items": [{"index": row} for row in content]}
    check_format(content.get("format", FORMAT), FORMAT, origin)
    for key in ("items", "classes", "new_classes"):
        if isinstance(content.get(key), list):
            (check_items if key == "items" else check_classes)(len(content[key]), origin)
    try:
        return IndexList.model_validate(content | {"origin": origin})
    except ValidationError as error:
        raise InputError(f"{origin}: not a valid list: {first_problem(error)}.") from error
