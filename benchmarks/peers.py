"""Checks that dacli and scikit-activeml pick the same rows, wherever a method is deterministic."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from printing import header, row
from scenarios import rows_of
from skactiveml.pool import Badge, Clue, CoreSet, MaxHerding, UncertaintySampling
from stored import Stored

import dacli
from dacli.kernels.distances import standardised
from dacli.kernels.kmeans import kmeans_seeds
from dacli.kernels.scores import entropy
from dacli.seeds import derive_seed

BUDGET, ANSWERS = 30, 20


def check_agreement(tasks: list[tuple[Path, Path]]) -> None:
    header("dacli | scikit-activeml | the same picks")
    counts = [_agreement(*task) for task in tasks]
    totals = {pair: np.sum([each[pair] for each in counts], 0) for pair in counts[0]}
    for pair, (same, count) in totals.items():
        row([*pair, f"{same} of {count}"])
    if any(same < count for same, count in totals.values()):
        raise SystemExit("Some picks differ from those of scikit-activeml.")


def _agreement(source: Path, target: Path) -> dict[tuple[str, str], tuple[int, int]]:
    data = dacli.embed(_distinct(dacli.open_data(target)), model=dacli.pretrain(source))
    answers = dacli.label(dacli.query(data, strategy="random", budget=ANSWERS), truth=data)
    y = np.full(len(data), np.nan)
    y[[item.index for item in answers.items]] = 0
    z = data.embeddings.astype(float)
    both, model = np.hstack([data.logits, z]), Stored(classes=[*range(len(data.classes))])

    def ours(name: str, budget: int = BUDGET, pool: dacli.Features = data) -> set[int]:
        picks = dacli.query(pool, strategy=name, budget=budget, labels=answers)
        return {item.index for item in picks.items}

    flat = replace(data, logits=np.zeros_like(data.logits))
    kernel = {"gamma": 1 / (0.5 * z.var(0).sum())}
    embedded = {"embeddings": True}
    start = {"init": _clue_start(data, np.isnan(y)), "n_init": 1}
    pairs = {
        ("`entropy`", "UncertaintySampling"): (
            ours("entropy"),
            UncertaintySampling("entropy").query(both, y, model, batch_size=BUDGET),
        ),
        ("`margin`", "UncertaintySampling"): (
            ours("margin"),
            UncertaintySampling("margin_sampling").query(both, y, model, batch_size=BUDGET),
        ),
        ("`coreset`", "CoreSet"): (ours("coreset"), CoreSet().query(z, y, batch_size=BUDGET)),
        ("`herding`, with equal doubt", "MaxHerding"): (
            ours("herding", pool=flat),
            MaxHerding(False, metric_dict=kernel).query(z, y, batch_size=BUDGET),
        ),
        ("`clue`, from the same first centres", "Clue"): (
            ours("clue"),
            Clue(embedded, "entropy", cluster_algo_dict=start).query(
                both, y, model, batch_size=BUDGET
            ),
        ),
        ("`badge`, its first pick", "Badge"): (
            ours("badge", 1),
            Badge(embedded).query(both, y, model, batch_size=1),
        ),
    }
    return {pair: (len(mine & {*theirs}), len(mine)) for pair, (mine, theirs) in pairs.items()}


def _distinct(data: dacli.Features) -> dacli.Features:
    """In the order that strategies see, and with no copies, which only dacli would hold back."""
    return rows_of(data, np.array([rows[0] for _, rows in sorted(data.rows_of_digest.items())]))


def _clue_start(data: dacli.Features, is_open: np.ndarray) -> np.ndarray:
    """k-means++ is the one random part of CLUE, so both get the centres that dacli draws."""
    z = torch.from_numpy(data.embeddings[is_open])
    weights = entropy(torch.from_numpy(data.logits[is_open]).double())
    generator = torch.Generator().manual_seed(derive_seed(0, "query", ANSWERS))
    rows = kmeans_seeds(standardised(z), (weights / weights.sum()).float(), BUDGET, generator)
    return z[rows].double().numpy()
