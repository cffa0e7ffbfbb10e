"""The domain discriminator that `dann` trains and `aada` asks."""

from torch import Tensor, nn
from torch.nn.functional import layer_norm

TERM = "domains"
"""Its tensors are `terms.domains.discriminator.*`."""
_HIDDEN = 1024


class Discriminator(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(width, _HIDDEN),
            nn.ReLU(),
            nn.Dropout(),
            nn.Linear(_HIDDEN, _HIDDEN),
            nn.ReLU(),
            nn.Dropout(),
            nn.Linear(_HIDDEN, 1),
        )

    def forward(self, embeddings: Tensor) -> Tensor:
        """The log-odds of "target". Unit vectors are too short to learn from, so it rescales."""
        return self.layers(layer_norm(embeddings, embeddings.shape[1:]))[:, 0]
