"""Large targets: what a round costs, and what the approximations cost in accuracy.

    python benchmarks/scale.py [rounds] [shapes] [folders] [approximations]

Time the first three on an idle machine. The last needs 16 GB, to solve on all rows.
"""

import sys
import tempfile
from contextlib import chdir
from pathlib import Path
from unittest.mock import patch

import h5py
import numpy as np
import torch
from measuring import dacli_cost, write_domain
from PIL import Image
from printing import header, row
from torch.nn.functional import affine_grid, grid_sample

import dacli
from dacli.images.digits import write_handwritten, write_printed

ROUND = (
    "query t.h5 --model m --budget 1000 -o p.json",
    "label p.json --truth t.h5 -o a.json",
    "adapt m --target t.h5 --labels a.json -o n",
)


def rounds() -> None:
    header("rows | `query` | `label --truth` | `adapt` | round")
    for rows in (10_000, 100_000, 1_000_000):
        _generate(rows, 384, 126)
        costs = [dacli_cost(line) for line in ROUND]
        row([f"{rows:,}", *map(str, costs), f"{sum(each.seconds for each in costs):.3g} s"])


def shapes() -> None:
    header("command | rows | classes | cost")
    for line, rows, classes in (
        ("query t.h5 --model m --strategy ndns --budget 100", 55_000, 12),
        ("pseudolabel t.h5 --model m --method cc", 70_000, 126),
    ):
        _generate(rows, 512, classes)
        row([f"`{line}`", f"{rows:,}", str(classes), str(dacli_cost(line))])


def folders() -> None:
    """Tiny images and wide features, so that holding the features would show."""
    header("images | `embed` | again, with 100 more | the file")
    line = "embed images --backbone resnet50.tv_in1k --image-size 32 -o images.h5"
    Path("images").mkdir()
    for count in (20_000, 80_000):
        Path("images.h5").unlink(missing_ok=True)
        costs = []
        for total in (count, count + 100):
            for number in range(sum(1 for _ in Path("images").iterdir()), total):
                Image.effect_noise((32, 32), 50).save(f"images/{number}.jpg")
            costs.append(str(dacli_cost(line)))
        row([f"{count:,}", *costs, f"{Path('images.h5').stat().st_size / 1e9:.2f} GB"])


def approximations() -> None:
    header("target | rows | labels | source model | compared with | its accuracy | dacli's")
    for title, write, labels in (
        ("warped digits", _write_digits, 100),
        ("generated, 126 classes", lambda rows: _generate(rows, 384, 126, noise=7), 1000),
    ):
        for rows, other, limit in (
            (100_000, "exact neighbours", "dacli.kernels.neighbours.EXACT_ROWS"),
            (1_000_000, "solving on all rows", "dacli.steps.solving.SOLVED_ROWS"),
        ):
            write(rows)
            target = dacli.open_data("t.h5")
            answers = dacli.label(dacli.query(target, model="m", budget=labels), truth=target)
            with patch(limit, rows):
                unabridged = dacli.adapt("m", target=target, labels=answers)
            models = "m", unabridged, dacli.adapt("m", target=target, labels=answers)
            start, *ends = (f"{100 * dacli.eval(target, model=m)['accuracy']:.2f}" for m in models)
            row([title, f"{rows:,}", f"{labels:,}", start, other, *ends])


def _generate(rows: int, width: int, classes: int, noise: float = 2) -> None:
    write_domain("s.h5", 20_000, width, classes, seed=1, noise=noise)
    write_domain("t.h5", rows, width, classes, seed=2, noise=noise)
    dacli.pretrain("s.h5", output="m")


def _write_digits(rows: int) -> None:
    """The demo's two domains as 16 x 16 pixels, multiplied by random affine warps."""
    write_printed(Path("printed"), per_class=100, seed=0)
    write_handwritten(Path("handwritten"))
    torch.manual_seed(0)
    for folder, path, count in (("printed", "s.h5", 20_000), ("handwritten", "t.h5", rows)):
        images = dacli.open_data(folder)
        ink = torch.from_numpy(1 - np.float32([Image.open(each) for each in images.paths]) / 255)
        chosen, features = torch.randint(len(ink), (count,)), []
        for part in chosen.split(10_000):
            warps = torch.eye(2, 3) + 0.06 * torch.randn(len(part), 2, 3)
            grid = affine_grid(warps, [len(part), 1, 16, 16], align_corners=False)
            features.append(grid_sample(ink[part, None], grid, align_corners=False).flatten(1))
        with h5py.File(path, "w") as file:
            file["features"] = torch.cat(features).numpy()
            file["labels"] = np.int64(images.labels)[chosen]
    dacli.pretrain("s.h5", output="m")


if __name__ == "__main__":
    tables = {table.__name__: table for table in (rounds, shapes, folders, approximations)}
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name in sys.argv[1:] or tables:
            tables[name]()
