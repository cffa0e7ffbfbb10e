"""Commands in processes that start with everything imported, so that a kill finds them at work."""

import multiprocessing
import os
import sys
import time

from dacli.cli import exit_code
from dacli.formats import checkpoint, writing

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    [
        "dacli.cli",
        "dacli.images.augment",
        "dacli.models.backbone",
        "dacli.steps.report",
        "sklearn.manifold",
    ]
)


def start(line, folder="."):
    process = _CONTEXT.Process(
        target=_command, args=(line, os.path.realpath(folder), ready := _CONTEXT.Event())
    )
    process.start()
    assert ready.wait(120)
    return process


def finish(process):
    process.join(300)
    return process.exitcode


def _command(line, folder, ready):
    def slow_fsync(descriptor):
        time.sleep(0.03)  # as on a network disk, or few kills would land in a write

    os.fsync, checkpoint.LEAST_SECONDS, writing._STARTED = slow_fsync, 0, time.time()
    os.chdir(folder)
    ready.set()
    sys.exit(exit_code([*line.split(), "-q"]))
