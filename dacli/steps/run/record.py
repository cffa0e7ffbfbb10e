"""Reading back what a run has done so far."""

from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Any

from dacli.errors import InputError
from dacli.formats.files import read_json
from dacli.formats.lists import IndexList
from dacli.formats.manifest import ANSWERS, MODEL, NAME, PICKS, RESULT, Manifest, read_manifest
from dacli.steps.inputs import Data, open_data, open_list


@dataclass(frozen=True)
class Record:
    folder: Path

    @cached_property
    def manifest(self) -> Manifest:
        if not (self.folder / NAME).is_file():
            raise InputError(f"{self.folder}: not the folder of a `dacli run`.")
        return read_manifest(self.folder)

    @cached_property
    def stages(self) -> list[Path]:
        """The folders of the source model and of each finished round."""
        count = len(self.manifest.round_sizes)
        names = ["source", *(f"round{number}" for number in range(bool(count), count + 1))]
        paths = (self.folder / name for name in names)
        return list(takewhile(lambda path: (path / RESULT).exists(), paths))

    @cached_property
    def newest(self) -> Path:
        """The folder of the newest model."""
        folders = [*self.stages[:1], self.folder / "round0", *self.stages[1:]]
        if not self.stages or not (found := [each for each in folders if (each / MODEL).exists()]):
            raise InputError(f"{self.folder}: this run has not trained a model yet.")
        return found[-1]

    def results(self) -> list[dict[str, Any]]:
        return [read_json(stage / RESULT) for stage in self.stages]

    def rounds(self) -> list[tuple[IndexList, IndexList]]:
        """The picks and the answers of each."""
        asked = (stage for stage in self.stages if (stage / PICKS).exists())
        return [(open_list(stage / PICKS), open_list(stage / ANSWERS)) for stage in asked]

    def data(self, domain: str, given: Data | None) -> Data | None:
        """Features that the newest model can take, or else the run's input."""
        for path in (self.newest / f"{domain}.h5", self.folder / f"{domain}.h5"):
            if path.exists():
                return open_data(path)
        if given is not None or (origin := self.manifest.paths.get(domain)) is None:
            return given
        try:
            return open_data(origin)
        except InputError as error:
            raise InputError(
                f"{error}\nSay where the run's {domain} is with --{domain}."
            ) from error
