"""Tasks and a labelling configuration for Label Studio, and the answers in its JSON export."""

import json
from typing import Any
from xml.etree import ElementTree

from pydantic import BaseModel, TypeAdapter, ValidationError

from dacli.annotate.task import Album, Task, guess_of, id_of, key_of
from dacli.errors import InputError, first_problem
from dacli.formats.lists import NO, SKIP, YES, IndexList, answer_named
from dacli.images.previews import PORTABLE, data_uris
from dacli.progress import log

_FEW_CLASSES = 15


def tasks_json(task: Task, album: Album) -> str:
    """The images are inside, so that Label Studio needs no storage and may run anywhere."""
    images = data_uris([path for _, path in album.picks], PORTABLE)
    tasks = []
    for (pick, _), image in zip(album.picks, images, strict=True):
        # Label Studio numbers tasks anew, and `id` in a flat export is that number.
        data = {"image": image, "dacli_id": id_of(pick), "digest": key_of(pick)}
        predictions = []
        if pick.top:
            guess, chance = pick.top[0]
            chosen = {"choices": [YES if task.one_bit else _choice(guess)]}
            result = {"from_name": "label", "to_name": "image", "type": "choices", "value": chosen}
            predictions.append({"model_version": "dacli", "score": chance, "result": [result]})
        if task.one_bit:
            data["guess"] = guess_of(pick)
        tasks.append(json.dumps({"data": data, "predictions": predictions}, ensure_ascii=False))
    return "[" + ",\n ".join(tasks) + "]\n"


def configuration_xml(task: Task) -> str:
    view, add = ElementTree.Element("View"), ElementTree.SubElement
    names = [YES, NO] if task.one_bit else task.picks.classes
    if task.one_bit:
        add(view, "Header", value="Is this $guess?")
    add(view, "Image", name="image", value="$image", zoomControl="true", maxWidth="600px")
    if len(names) > _FEW_CLASSES:
        add(view, "Filter", name="filter", toName="label", minlength="1")
    flags = {"choice": "single", "required": "true", "showInline": "true"}
    choices = add(view, "Choices", flags, name="label", toName="image")
    for name in names:
        add(choices, "Choice", value=_choice(name))
    ElementTree.indent(view)
    return ElementTree.tostring(view, encoding="unicode") + "\n"


def _choice(name: str) -> str:
    """Label Studio takes $word for a variable and has no escape, so it gets a full-width sign."""
    return name.replace("$", "\N{FULLWIDTH DOLLAR SIGN}")


class _Value(BaseModel):
    choices: list[str] = []


class _Result(BaseModel):
    from_name: str = "label"
    value: _Value = _Value()


class _Annotation(BaseModel):
    was_cancelled: bool = False
    result: list[_Result] = []

    def names(self) -> list[str]:
        if self.was_cancelled:
            return [SKIP]
        ours = (each for each in self.result if each.from_name == "label" or len(self.result) == 1)
        return [name for each in ours for name in each.value.choices]


class _Data(BaseModel):
    dacli_id: str | None = None
    digest: str | None = None
    guess: str | None = None


class _Exported(BaseModel):
    """Its `predictions` and `drafts` are not answers."""

    data: _Data
    annotations: list[_Annotation] = []


def read_export(task: Task, content: list[Any], origin: str) -> IndexList:
    try:
        exported = TypeAdapter(list[_Exported]).validate_python(content)
    except ValidationError as error:
        raise InputError(
            f"{origin}: not a full export from Label Studio: {first_problem(error)}. "
            "Export as JSON, since JSON-MIN loses the skips."
        ) from error
    ours = [each for each in exported if _is_asked(each.data, task)]
    if exported and not ours:
        raise InputError(f"{origin}: has none of the picks in {task.picks.origin}.")
    if others := len(exported) - len(ours):
        log.info("%s: left out %d tasks of other rounds.", origin, others)
    classes = {_choice(name): name for name in task.picks.classes}
    items = [
        answer_named(
            classes.get(name, name), each.data.guess, id=each.data.dacli_id, digest=each.data.digest
        )
        for each in ours
        for annotation in each.annotations
        for name in annotation.names()
    ]
    return IndexList(kind="answers", items=items, origin=origin)


def _is_asked(data: _Data, task: Task) -> bool:
    """An image that had a no in an earlier round may be back, with another guess."""
    pick = task.questions.get(data.digest or "")
    return pick is not None and data.guess in (None, pick.top and guess_of(pick))
