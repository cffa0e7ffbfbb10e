"""The learning curves of strategies.py, with a row for each learner and a column for each task."""

from itertools import cycle
from pathlib import Path

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.figure import Figure

_STYLES = {
    "herding": {"color": "black", "linewidth": 2.5, "zorder": 3},
    "random": {"color": "black", "linestyle": ":", "linewidth": 2},
}


def draw_curves(results: dict[str, dict[str, np.ndarray]], tasks: list[str], path: Path) -> None:
    figure = Figure((3.2 * len(tasks) + 1, 4 * len(results)), layout="constrained")
    panels = figure.subplots(len(results), len(tasks), squeeze=False)
    for line, (learner, by_strategy) in zip(panels, results.items(), strict=True):
        looks = (
            {"color": c, "linestyle": s} for s in ("-", "--") for c in colormaps["tab10"].colors
        )
        plain = [name for name in by_strategy if name not in _STYLES]
        styles = dict(zip(plain, cycle(looks))) | _STYLES
        for name, points in sorted(by_strategy.items(), key=lambda pair: -pair[1][..., 1].mean()):
            for panel, curve in zip(line, points.mean(1), strict=True):
                panel.plot(*curve.T, label=name, **{"linewidth": 1.1} | styles[name])
        for panel, task in zip(line, tasks, strict=True):
            panel.set(title=f"{'→'.join(task)}, {learner}", xlabel="labels")
            panel.grid(alpha=0.3)
        line[0].set_ylabel("percent right, unqueried")
        line[-1].legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize="small", frameon=False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "dacli"}):
        figure.savefig(path, metadata={"Date": None})
