"""Linear models with no bias."""

import numpy as np
import torch
from scipy.optimize import minimize  # torch's own L-BFGS takes over a second to import
from threadpoolctl import threadpool_limits
from torch import Tensor

from dacli.kernels.products import inner


def fit_logistic(
    points: Tensor,
    targets: Tensor,
    weights: Tensor,
    decay: float,
    steps: int,
    offsets: Tensor | float = 0.0,
) -> Tensor:
    """W, to minimise sum_i weights_i CE(offsets_i + points_i W, targets_i) + decay |W|^2 / 2.

    It takes at most `steps` of L-BFGS from zero. Each row of `targets` sums to 1.
    """
    shape = points.shape[1], targets.shape[1]
    weighted = targets * weights[:, None]

    def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        solution = torch.from_numpy(flat).view(shape).to(points)
        log_p = inner(points, solution.T).add_(offsets).log_softmax(1)
        loss = decay / 2 * solution.square().sum() - (log_p * weighted).sum()
        errors = log_p.exp_().mul_(weights[:, None]).sub_(weighted)
        gradient = points.T @ errors + decay * solution
        return loss.item(), gradient.flatten().cpu().double().numpy()

    options = {"maxiter": steps, "maxcor": 5, "ftol": 1e-7, "gtol": 0}
    start = np.zeros(shape).ravel()
    with threadpool_limits({"libscipy_openblas": 1}):  # or its idle threads spin against torch's
        found = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=options)
    return torch.from_numpy(found.x).view(shape).to(points)


def fit_ridge(points: Tensor, values: Tensor, decay: float) -> Tensor:
    """W, to minimise mean_i |points_i W - values_i|^2 + decay |W|^2."""
    gram, moments = ((points.T @ each).cpu().double() / len(points) for each in (points, values))
    return torch.linalg.solve(gram + decay * torch.eye(len(gram)), moments).to(points)
