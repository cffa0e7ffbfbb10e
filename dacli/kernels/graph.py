"""A sparse graph of nearest neighbours, and smoothing over it."""

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from dacli.kernels.neighbours import neighbour_table

_ONE_SIDED = 0.3  # so an edge that only one end chose weighs 0.15 of one that both chose
_DECAY = 2.5
_SOLVER_STEPS = 12
_TINY = 1e-12


class NeighbourGraph:
    """Symmetric weights W over each point's k nearest, scaled so that the mean degree is 1."""

    def __init__(self, unit: Tensor, k: int) -> None:
        count, device = len(unit), unit.device
        similarity, nearest = neighbour_table(unit, min(k, count - 1))
        found = similarity.isfinite()
        distance = (1 - similarity).clamp(min=0)
        # By rank as well as distance, so that a tight group smaller than k keeps to itself.
        ranks = torch.arange(1, nearest.shape[1] + 1, device=device)
        chosen = ((-_DECAY * distance / (distance[found].mean() + _TINY)).exp() / ranks)[found]

        tails, heads = found.nonzero()[:, 0], nearest[found]
        pairs = torch.cat([tails * count + heads, heads * count + tails])
        pairs, places = pairs.unique(return_inverse=True)
        forward, backward = (
            unit.new_zeros(len(pairs)).index_put_((half,), chosen)
            for half in places.view(2, len(chosen))
        )
        mutual, either = (forward * backward).sqrt(), (forward + backward) / 2
        self._weights = torch.lerp(mutual, either, _ONE_SIDED)
        self._heads = pairs % count
        self._starts = torch.searchsorted(pairs, torch.arange(count, device=device) * count)
        # So that a hub does not pull many rows its way, nor an outlier go unpulled.
        scales = (self.times(unit.new_ones(count, 1))[:, 0] + _TINY).rsqrt()
        self._weights *= scales[pairs // count] * scales[self._heads]
        self._weights *= count / (self._weights.sum() + _TINY)
        self.degrees = self.times(unit.new_ones(count, 1))

    def times(self, values: Tensor) -> Tensor:
        """W values. Unlike torch's sparse product, this runs on every device and repeats."""
        return embedding_bag(
            self._heads, values, self._starts, mode="sum", per_sample_weights=self._weights
        )

    def agreement(self, values: Tensor) -> float:
        """The correlation of `values` (n x K) between the two ends of an edge."""
        values = values - values.mean(0)
        along = (values * self.times(values)).sum()
        return float(along / ((self.degrees * values.square()).sum() + _TINY))

    def smooth(self, values: Tensor, fidelity: Tensor, strength: float) -> Tensor:
        """Minimise sum_i fidelity_i |F_i - values_i|^2 + strength sum_i<j W_ij |F_i - F_j|^2.

        By conjugate gradients, preconditioned with the diagonal.
        """
        diagonal = fidelity[:, None] + strength * self.degrees
        solution = values.clone()
        residual = strength * (self.times(values) - self.degrees * values)
        direction, last = torch.zeros_like(values), values.new_ones(())
        for _ in range(_SOLVER_STEPS):
            scaled = residual / diagonal
            size = scaled.flatten() @ residual.flatten()
            direction = scaled.addcmul_(direction, size / (last + _TINY))
            image = self.times(direction).mul_(-strength).addcmul_(diagonal, direction)
            step = size / (direction.flatten() @ image.flatten() + _TINY)
            solution.addcmul_(direction, step)
            residual.addcmul_(image, -step)
            last = size
        return solution
