"""Keeping a step's memory for the next step."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _MMAP_MAX = -1, -3, -4  # from malloc.h
_KEEPING = {_MMAP_MAX: 0, _TRIM_THRESHOLD: -1}
# Any mallopt ends glibc's own tuning, so these are the values at which that would have settled.
_USUAL = {_MMAP_MAX: 65536, _MMAP_THRESHOLD: 32 << 20, _TRIM_THRESHOLD: 64 << 20}


@contextmanager
def freed_memory_kept() -> Iterator[None]:
    """glibc gives each large tensor back to the system, which has to clear it again every step.

    That is up to a quarter of a step in bfloat16. Keeping them raises the peak by about a third.
    """
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    for setting in _KEEPING.items():
        libc.mallopt(*setting)
    try:
        yield
    finally:
        for setting in _USUAL.items():
            libc.mallopt(*setting)
        libc.malloc_trim(0)
