"""Inner products of many rows with many others."""

import torch
from torch import Tensor
from torch.nn.functional import linear

_HAS_AVX512 = (
    torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
)
_WORTH_COMPILING = 1 << 22  # multiplications. oneDNN makes a kernel for each new shape


def inner(rows: Tensor, others: Tensor, bias: Tensor | None = None) -> Tensor:
    """rows others^T + bias, with no gradient.

    torch gives this to MKL, which leaves AVX-512 unused on AMD's CPUs. oneDNN takes half the time.
    """
    is_large = rows.numel() * len(others) >= _WORTH_COMPILING
    if _HAS_AVX512 and is_large and rows.is_cpu and rows.dtype == torch.float32:
        bias = bias if bias is None else bias.contiguous()  # its strides would be ignored
        return torch.ops.mkldnn._linear_pointwise(rows, others, bias, "none", [], "")
    return linear(rows, others, bias)
