"""Finding a domain of the papers' data sets, laid out as they are usually published."""

import logging
import re
from dataclasses import dataclass
from pathlib import Path

import dacli

_DOMAINNET = {"C": ["clipart"], "P": ["painting"], "R": ["real"], "S": ["sketch"]}
_WHOLE_DOMAIN = ["labeled_source_images_{}.txt", "{}.txt"]


@dataclass(frozen=True)
class Layout:
    title: str
    class_count: int
    domains: dict[str, list[str]]
    """By initial, the names that a domain goes by."""
    lists: list[str]
    """Where a domain's list file may be: in the data set's folder, or one level down."""
    lists_first: bool = False
    """Whether its lists, where it has them, say more than its folders."""

    def find(self, home: Path, initial: str) -> Path:
        nearby = sorted([*home.glob("*"), *home.glob("*/*.txt")], key=lambda p: (len(p.parts), p))
        names = self.domains[initial]
        folders = [path for name in names for path in _ending(nearby, name) if path.is_dir()]
        wanted = [pattern.format(name) for pattern in self.lists for name in names]
        lists = [path for name in wanted for path in _ending(nearby, name)]
        if found := lists + folders if self.lists_first else folders + lists:
            return found[0]
        raise dacli.InputError(
            f"{home}: has no folder {names[0]}, and no list such as {wanted[0]}, for {self.title}."
        )

    def open(self, home: Path, initial: str) -> dacli.Images | dacli.Features:
        path = self.find(home, initial)
        data = dacli.open_data(path, root=path.parent if path.name == "image_list.txt" else home)
        found = len(data.label_names)
        mismatch = f"{path}: has {found} classes, where {self.title} has {self.class_count}."
        if found > self.class_count:
            raise dacli.InputError(f"{mismatch} It needs lists such as {self.lists[0]}.")
        if found < self.class_count:
            logging.warning("%s The published figures do not apply.", mismatch)
        return data


def _ending(paths: list[Path], name: str) -> list[Path]:
    """`Real World`, `Real_World` and `realworld` are one name."""

    def plain(parts: tuple[str, ...]) -> list[str]:
        return [re.sub(r"[ _-]", "", part).lower() for part in parts]

    wanted = plain(Path(name).parts)
    return [path for path in paths if plain(path.parts[-len(wanted) :]) == wanted]


LAYOUTS = {
    "office31": Layout(
        "Office-31", 31, {"A": ["amazon"], "D": ["dslr"], "W": ["webcam"]}, _WHOLE_DOMAIN
    ),
    "officehome": Layout(
        "Office-Home",
        65,
        {"A": ["Art"], "C": ["Clipart"], "P": ["Product"], "R": ["Real World", "Real"]},
        _WHOLE_DOMAIN,
    ),
    "domainnet126": Layout("DomainNet-126", 126, _DOMAINNET, _WHOLE_DOMAIN, lists_first=True),
    "minidomainnet": Layout(
        "MiniDomainNet",
        126,
        _DOMAINNET,
        ["splits_mini/{}_train.txt", "{}.txt", "{}_train.txt"],
        lists_first=True,
    ),
    "visda": Layout(
        "VisDA",
        12,
        {"S": ["train"], "R": ["validation"]},
        ["{}/image_list.txt", "{}_list.txt", "{}.txt"],
        lists_first=True,
    ),
}
