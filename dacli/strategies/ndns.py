"""Non-maximal degree node suppression: EFTL (He, Liu and Yin, AAAI 2024), equations 1 to 4 and
Algorithm 2.

Departures from the paper:
- M1 is at least 10, as in the authors' code, and M2 is at least 1.
- The paper carries suppressed rows from round to round. Here rows asked about earlier stay in the
  graph and suppress their direct out-neighbours, so the lists are the only state.
- When suppression leaves no candidate, it is lifted and the round goes on.
"""

import torch
from torch import Generator, Tensor

from dacli.catalogue.strategies import NdnsOptions
from dacli.kernels.neighbours import nearest_neighbours, neighbourhood_sizes
from dacli.kernels.scores import in_float64, uncertainty
from dacli.pool import Picks, Pool


def ndns(pool: Pool, budget: int, generator: Generator, options: NdnsOptions) -> Picks:
    m1, m2 = neighbourhood_sizes(int((~pool.asked).sum()), pool.class_count, options.m1)
    graph = Graph(pool.embeddings, m1, m2, pool.bfloat16)
    score = options.alpha * graph.degree.double() / graph.degree.max().clamp(min=1)
    if options.margin:
        score += in_float64(uncertainty, pool.logits)

    ranking = pool.ranking(score).tolist()
    picks: list[int] = []
    suppressed = graph.reach(pool.asked.nonzero()[:, 0].tolist(), hops=1)
    while len(picks) < budget:
        for row in ranking:
            if row not in suppressed:
                picks.append(row)
                if len(picks) == budget:
                    break
                suppressed |= graph.reach([row], options.hops)
        suppressed = set(picks)
    return Picks(torch.tensor(picks), score[picks])


class Graph:
    """Edge i -> j when j is among i's m1 nearest and i is among j's m2 nearest."""

    def __init__(self, points: Tensor, m1: int, m2: int, bfloat16: bool = False) -> None:
        count = len(points)
        m1 = min(m1, count - 1)
        m2 = min(m2, m1)
        close = torch.empty(count, m2, dtype=points.dtype)
        tails = torch.empty(count, m2, dtype=torch.int32)
        cut = torch.empty(count, dtype=points.dtype)
        start = 0
        for similarity, rows in nearest_neighbours(points, m1 + 1, bfloat16):
            tile = slice(start, start := start + len(rows))
            close[tile], tails[tile] = similarity[:, :m2], rows[:, :m2]
            # Halfway to the next neighbour, since s(i, j) and s(j, i) may round differently.
            cut[tile] = similarity[:, -2:].mean(1)

        is_edge = close >= cut[tails]
        heads = torch.arange(count, dtype=torch.int32)[:, None].expand(count, m2)[is_edge]
        tails = tails[is_edge]
        self.degree = tails.bincount(minlength=count)
        self._heads = heads[tails.argsort()].numpy()
        self._starts = [0, *self.degree.cumsum(0).tolist()]

    def reach(self, rows: list[int], hops: int) -> set[int]:
        """These rows, and all within `hops` outgoing edges of them."""
        reached, frontier = set(rows), set(rows)
        for _ in range(hops):
            edges = (self._heads[self._starts[row] : self._starts[row + 1]] for row in frontier)
            frontier = set().union(*(heads.tolist() for heads in edges)) - reached
            reached |= frontier
        return reached
