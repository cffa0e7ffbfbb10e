"""The losses that compare a strong view with the banks: equations 5, 9 and 11.

h(q, k) = exp(cos(F(q), F'(k)) / temperature), with F' the momentum encoder. x^ is a strong
view of x, and k and k^ are the two keys of an entry in a bank.
"""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from dacli.models.head import Head
from dacli.objectives.rasc.banks import Bank
from dacli.training.network import Outputs
from dacli.training.streams import LABELLED, REFUSED, SOURCE, UNLABELLED, Stream
from dacli.training.terms import Term

_ABSENT = -1e9  # a log h that adds nothing. With -inf, an empty sum would have a NaN gradient


class Contrast(Term):
    def __init__(self, weight: float, temperature: float, bank: Bank) -> None:
        super().__init__()
        self.weight, self.temperature, self.bank = weight, temperature, bank

    def queries(self, outputs: Outputs, stream: Stream) -> Tensor:
        """Their products with unit keys are log h."""
        return normalize(outputs[stream.strong].embeddings) / self.temperature

    def against(self, outputs: Outputs, stream: Stream, *negatives: Tensor) -> Tensor:
        """The loss whose one positive is the row's own weak key. `negatives` hold log h."""
        keys = normalize(outputs[stream.key].embeddings)
        own = (self.queries(outputs, stream) * keys).sum(1, keepdim=True)
        return -self.weight * torch.cat([own, *negatives], 1).log_softmax(1)[:, 0].mean()


class LabelContrast(Contrast):
    """-log( sum_P h(x^, k) / (sum_B h(x^, k) + sum_N h(x^, k^)) ).

    P holds the bank's entries of x's class, and N the others. A row with an empty P adds 0. The
    loss is a mean over the source plus a mean over the labelled target.
    """

    streams = frozenset({SOURCE.strong, LABELLED.strong})

    def forward(self, outputs: Outputs, head: Head) -> Tensor | float:
        present = (stream for stream in (SOURCE, LABELLED) if stream.strong in outputs)
        return self.weight * sum(self._mean(outputs, stream) for stream in present)

    def _mean(self, outputs: Outputs, stream: Stream) -> Tensor:
        queries = self.queries(outputs, stream)
        alike = outputs[stream.strong].labels[:, None] == self.bank.labels
        weak, strong = queries @ self.bank.weak.T, queries @ self.bank.strong.T
        positive = weak.where(alike, _ABSENT).logsumexp(1)
        every = torch.cat([weak, strong.where(~alike, _ABSENT)], 1).logsumexp(1)
        return (every - positive).where(alike.any(1), 0).mean()


class InstanceContrast(Contrast):
    """-log( h(x^, x) / (h(x^, x) + sum_B (h(x^, k) + h(x^, k^))) ), over the unlabelled bank."""

    streams = frozenset({UNLABELLED.strong, UNLABELLED.key})

    def forward(self, outputs: Outputs, head: Head) -> Tensor:
        queries, bank = self.queries(outputs, UNLABELLED), self.bank
        return self.against(outputs, UNLABELLED, queries @ bank.weak.T, queries @ bank.strong.T)


class NegativeContrast(Contrast):
    """InstanceContrast for a no. The labelled keys of the refused class are negatives too."""

    streams = frozenset({REFUSED.strong, REFUSED.key})

    def __init__(self, weight: float, temperature: float, labelled: Bank, unlabelled: Bank) -> None:
        super().__init__(weight, temperature, unlabelled)
        self.labelled = labelled

    def forward(self, outputs: Outputs, head: Head) -> Tensor:
        queries, labelled = self.queries(outputs, REFUSED), self.labelled
        refused = outputs[REFUSED.key].labels[:, None] == labelled.labels
        return self.against(
            outputs,
            REFUSED,
            *(queries @ keys.T for keys in (self.bank.weak, self.bank.strong)),
            *(
                (queries @ keys.T).where(refused, _ABSENT)
                for keys in (labelled.weak, labelled.strong)
            ),
        )
