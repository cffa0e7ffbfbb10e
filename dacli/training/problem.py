"""All that a direct objective may see. It has no field for the target's truth."""

from dataclasses import dataclass

from torch import Tensor

from dacli.models.head import Head
from dacli.models.summary import Summary


@dataclass(frozen=True)
class Problem:
    """Everything is on the chosen device, and rows are in an order that says nothing of class."""

    head: Head
    """The classifier to start from. The objective fits it in place."""
    source: Summary | None
    """Of the domain that `head` was fitted to, if the model or the user has any of it."""
    features: Tensor
    """The target's, as `head.prepare` gives them."""
    labels: Tensor
    """An answer, else a pseudo-label, else -1."""
    noes: tuple[Tensor, Tensor]
    """Rows with no label, and for each a class that it is not. A row may come several times."""
