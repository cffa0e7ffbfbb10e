"""Batch norm over the rows of all processes. torch's SyncBatchNorm works only on GPUs."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import batch_norm
from torch.overrides import TorchFunctionMode

from dacli.training.team import Team


class SharedNorm(TorchFunctionMode):
    """In here, every layer that normalises by its batch does so by the whole team's."""

    def __init__(self, team: Team) -> None:
        super().__init__()
        self.team = team

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, given: Any = (), named: Any = None
    ) -> Any:
        if function is batch_norm and named["training"]:
            return self._normalised(*given, **named)
        return function(*given, **named or {})

    def _normalised(
        self,
        rows: Tensor,
        running_mean: Tensor | None,
        running_var: Tensor | None,
        weight: Tensor | None,
        bias: Tensor | None,
        training: bool,
        momentum: float,
        eps: float,
    ) -> Tensor:
        zeros, ones = (
            torch.full((rows.shape[1],), each, device=rows.device) for each in (0.0, 1.0)
        )
        with torch.no_grad():
            # Given float32 running statistics, it answers in float32.
            mean, variance = (
                s.double() for s in torch.batch_norm_update_stats(rows, zeros, ones, 0)
            )
            moments = torch.stack([ones.double(), mean, variance + mean.square()])
            count, total, squares = self.team.total(moments * (rows.numel() // rows.shape[1]))
            mean, variance = (
                total / count,
                (squares / count - (total / count).square()).clamp(min=0),
            )
            if running_mean is not None and running_var is not None:
                running_mean.lerp_(mean.float(), momentum)
                running_var.lerp_((variance * count / (count - 1)).float(), momentum)
        affine = ones if weight is None else weight, zeros if bias is None else bias
        statistics = mean.float(), variance.float(), count.float()
        return _Normalise.apply(rows, *affine, statistics, eps, self.team)


class _Normalise(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        rows: Tensor,
        weight: Tensor,
        bias: Tensor,
        statistics: Any,
        eps: float,
        team: Team,
    ) -> Tensor:
        ctx.save_for_backward(rows, weight)
        ctx.statistics, ctx.eps, ctx.team = statistics, eps, team
        mean, variance, _ = statistics
        return batch_norm(rows, mean, variance, weight, bias, eps=eps)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        """As for fixed statistics, less what each row does through the team's."""
        (rows, weight), (mean, variance, count) = ctx.saved_tensors, ctx.statistics
        scale = (variance + ctx.eps).rsqrt()
        direct, of_weight, of_bias = torch.ops.aten.native_batch_norm_backward(
            gradient, rows, weight, mean, variance, mean, scale, False, ctx.eps, [True] * 3
        )
        slope, offset = ctx.team.total(torch.stack([of_weight, of_bias])) * (weight * scale / count)
        shared = batch_norm(rows, mean, variance, slope, offset, eps=ctx.eps)
        return direct - shared, of_weight, of_bias, None, None, None
