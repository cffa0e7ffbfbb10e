"""Weighted coverage."""

from collections.abc import Callable

import torch
from torch import Tensor

_TILE_ROWS = 512
_REFRESHED_ROWS = 64


def greedy_cover(
    affinity: Callable[[Tensor], Tensor], count: int, covered: Tensor, weights: Tensor, budget: int
) -> tuple[Tensor, Tensor]:
    """The picks among `count` candidates, and their gains, on the CPU.

    `affinity(candidates)` gives a row of affinities k to the points for each. Every step takes the
    largest gain, sum_j weights_j max(k_j - covered_j, 0), and raises `covered` to its k. Gains only
    fall, so a stale one is a bound, and only those near the top are computed again.
    """

    def gains_of(candidates: Tensor) -> Tensor:
        return (affinity(candidates).sub_(covered).clamp_(min=0) @ weights).cpu()

    bounds = torch.cat([gains_of(tile) for tile in torch.arange(count).split(_TILE_ROWS)])
    fresh = torch.ones(count, dtype=torch.bool)
    picks, gains = torch.empty(budget, dtype=torch.long), torch.empty(budget)
    for number in range(budget):
        while not fresh[best := bounds.argmax()] and bounds[best] > 0:
            stale = bounds.masked_fill(fresh, -1).topk(min(_REFRESHED_ROWS, count))
            rows = stale.indices[stale.values > 0]
            bounds[rows], fresh[rows] = gains_of(rows), True
        picks[number], gains[number] = best, bounds[best]
        bounds[best] = -1
        if gains[number] > 0:
            covered = covered.maximum(affinity(best[None])[0])
            fresh[:] = False
    return picks, gains


def move_to_medoids(
    table: Tensor, picks: Tensor, covered: Tensor, weights: Tensor, sweeps: int
) -> Tensor:
    """Move each pick to the point that best covers its cluster, until none moves.

    `table` has the candidates' affinities to the points, and the points are its first rows.
    """
    picks = picks.clone()
    for _ in range(sweeps):
        before = picks.clone()
        best, owners = table[picks].max(0)
        owners = owners.where(best > covered, -1).cpu()
        for number in owners[owners >= 0].unique().tolist():
            members = (owners == number).nonzero()[:, 0]
            rivals = torch.cat([picks[number, None], members[~torch.isin(members, picks)]])
            reach = table[rivals[:, None], members].maximum(covered[members])
            picks[number] = rivals[int((reach @ weights[members]).argmax())]
        if torch.equal(picks, before):
            break
    return picks


def best_affinity(affinity: Callable[[Tensor], Tensor], rows: Tensor, floor: Tensor) -> Tensor:
    """For each point, the largest of `floor` and its affinities to `rows`."""
    for tile in rows.split(_TILE_ROWS) if len(rows) else ():
        floor = floor.maximum(affinity(tile).amax(0))
    return floor
