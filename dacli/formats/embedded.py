"""The images that need no embedding: those in the output as it stands, and in its checkpoint.

The checkpoint is a folder of small feature files, each written whole.
"""

import secrets
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from dacli.errors import DacliError, InputError, UsageError
from dacli.formats.checkpoint import Pace, checkpoint_of
from dacli.formats.feature_reader import Reader, opened
from dacli.formats.features import Features, Matrix, checksum
from dacli.formats.files import StrPath
from dacli.formats.rows import Indices
from dacli.formats.writing import UNFINISHED, make_folder
from dacli.progress import log

_PART_ROWS = 8192


class Embedded:
    """Found by digest, and only if they were embedded as `wanted` says."""

    def __init__(self, output: StrPath, wanted: Features) -> None:
        self._folder, self._wanted = checkpoint_of(output), wanted
        self._places: dict[str, tuple[Path, int]] = {}
        self._checksums: dict[Path, str | None] = {}
        self._waiting: list[tuple[Indices, Matrix]] = []
        self._pace = Pace()
        if Path(output).exists():
            self._take_in(Path(output))
        if self._folder.is_file():
            raise UsageError(f"{self._folder} is in the way. Move it, or write to another file.")
        self._others = [
            part for part in sorted(self._folder.glob("*.part")) if not self._take_in(part)
        ]
        if self._others:
            message = (
                "%s has rows from other settings, which are left there. Delete it if you like."
            )
            log.warning(message, self._folder)

    def __contains__(self, digest: str) -> bool:
        return digest in self._places

    def add(self, rows: Indices, features: Matrix) -> None:
        """These rows of `wanted`."""
        self._waiting.append((rows, features))
        if self._pace.is_due or len(rows) * len(self._waiting) >= _PART_ROWS:
            self.flush()

    def flush(self) -> None:
        if not self._waiting:
            return
        rows, features = map(np.concatenate, zip(*self._waiting, strict=True))
        part, path = self._wanted.take(rows), self._folder / f"{secrets.token_hex(8)}.part"
        with self._pace.saving():
            make_folder(self._folder)
            part.save(path, [(np.arange(len(rows)), {"features": features})])
            self._waiting.clear()
            if not self._take_in(path):
                raise DacliError(f"{path}: cannot be read back as it was written.")

    def features(self, digests: Sequence[str]) -> Matrix:
        by_file: dict[Path, list[tuple[int, int]]] = defaultdict(list)
        for place, digest in enumerate(digests):
            path, row = self._places[digest]
            by_file[path].append((place, row))
        assert self._wanted.backbone is not None
        features = np.empty((len(digests), self._wanted.backbone.width), np.float32)
        for path, pairs in by_file.items():
            places, rows = np.transpose(pairs)
            distinct, copies = np.unique(rows, return_inverse=True)
            with opened(path) as file:
                if file.attribute("checksum") != self._checksums[path]:
                    raise DacliError(f"{path} was replaced meanwhile. Repeat the command.")
                features[places] = file.dataset("features", 2)[distinct][copies]
        return features

    def discard_checkpoint(self) -> None:
        parts = {*self._folder.glob("*.part"), *self._folder.glob(f"*{UNFINISHED}")}
        for part in parts.difference(self._others):
            part.unlink(missing_ok=True)
        with suppress(OSError):  # it may hold others
            self._folder.rmdir()

    def _take_in(self, path: Path) -> bool:
        with suppress(InputError), opened(path) as file:
            if self._is_alike(file) and _is_intact(file, digests := file.strings("digests")):
                self._checksums[path] = file.attribute("checksum")
                self._places.update((digest, (path, row)) for row, digest in enumerate(digests))
                return True
        return False

    def _is_alike(self, file: Reader) -> bool:
        found, wanted = file.backbone(), self._wanted.backbone
        is_same_backbone = bool(found and wanted and found.fingerprint == wanted.fingerprint)
        return is_same_backbone and self._wanted.made_by.items() <= file.made_by().items()


def _is_intact(file: Reader, digests: list[str]) -> bool:
    """A script may have changed the features and left their description as it was."""
    if (features := file.dataset("features", 2, len(digests))) is None:
        return False
    blocks = (slice(start, start + _PART_ROWS) for start in range(0, len(digests), _PART_ROWS))
    total = sum(checksum(digests[block], features[block]) for block in blocks)
    return file.attribute("checksum") == str(total)
