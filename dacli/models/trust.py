"""Which backbones a file may name.

Any of timm's own. A folder or a hub repository only if this user has given it to dacli, or a
stranger's model could choose what is read and downloaded.
"""

import os
from contextlib import suppress
from pathlib import Path

VARIABLE = "DACLI_BACKBONE"
_given_now: set[str] = set()  # the record may be out of reach


def is_trusted(name: str) -> bool:
    if ":" not in name or name in _given_now:
        return True
    with suppress(OSError, RuntimeError):
        return os.fsencode(name) in _record().read_bytes().splitlines()
    return False


def trust(name: str) -> None:
    if not is_trusted(name):
        _given_now.add(name)
        with suppress(OSError, RuntimeError):
            _record().parent.mkdir(parents=True, exist_ok=True)
            with _record().open("ab") as file:
                file.write(os.fsencode(name) + b"\n")


def _record() -> Path:
    cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(cache, "dacli", "backbones.txt")
