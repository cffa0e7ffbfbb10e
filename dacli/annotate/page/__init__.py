"""The labelling page: one HTML document, whether it is served or sent as a file."""

import base64
import hashlib
from collections.abc import Callable, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Template

from dacli.annotate.task import Album, Answers, Task, id_of, key_of
from dacli.images.previews import PORTABLE, THUMBNAIL, data_uris

Addresses = Callable[[Sequence[Path], int], list[str]]
"""Where the page finds these images, at this size."""

_NOTE = (
    "Say what each image shows. At the end, this page downloads a file for you to send back. "
    "You can close it at any time, and go on later in the same browser."
)
_SCRIPTS = ("dom", "store", "viewer", "search", "single", "grid", "review", "main")


def standalone_page(task: Task, album: Album) -> str:
    images = data_uris([path for _, path in album.picks], PORTABLE)
    head = task.listed({}).model_dump(mode="json", exclude={"root"})
    return render(describe(task, album, images, data_uris) | {"list": head, "note": _NOTE})


def describe(task: Task, album: Album, images: list[str], addresses: Addresses) -> dict[str, Any]:
    """The task as the scripts read it."""
    copies: dict[str, list[dict[str, Any]]] = {}
    for pick in task.picks.items:
        copies.setdefault(key_of(pick), []).append(
            pick.model_dump(include={"index", "id", "digest"})
        )
    shown = [album.examples.get(name, []) for name in task.picks.classes]
    examples = iter(addresses([path for paths in shown for path in paths], THUMBNAIL))
    return {
        "name": task.name,
        "oneBit": task.one_bit,
        "classes": task.picks.classes,
        "examples": [[next(examples) for _ in paths] for paths in shown],
        "questions": [
            {"id": id_of(pick), "top": pick.top or [], "image": url, "picks": copies[key_of(pick)]}
            for (pick, _), url in zip(album.picks, images, strict=True)
        ],
    }


def described_answers(album: Album, answers: Answers) -> list[dict[str, Any] | None]:
    found = (answers.get(key_of(pick)) for pick, _ in album.picks)
    said = {"label", "refused", "skipped"}
    return [None if each is None else each.model_dump(include=said) for each in found]


def render(description: dict[str, Any]) -> str:
    def text(name: str) -> str:
        return (files(__package__) / name).read_text(encoding="utf-8")

    script = "\n".join(text(f"{name}.js") for name in _SCRIPTS)
    return Template(text("page.html"), autoescape=True).render(
        task=description,
        style=text("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
