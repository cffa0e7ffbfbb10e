"""What lets one loss set the layers above it against those below."""

from torch import Tensor


def reverse_gradient(values: Tensor, scale: float = 1.0) -> Tensor:
    """The same values, with a derivative of -scale."""
    fixed = values.detach()
    return fixed + scale * (fixed - values)
