"""The streams of examples that a loss term can ask the loop for."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Stream:
    """A batch at each step. All views of one stream show the same rows."""

    name: str
    is_strong: bool = False
    is_key: bool = False
    take: int = 0

    @property
    def strong(self) -> "Stream":
        """Strongly augmented, which takes images."""
        return replace(self, is_strong=True)

    @property
    def again(self) -> "Stream":
        """Another draw of the same augmentation."""
        return replace(self, take=self.take + 1)

    @property
    def key(self) -> "Stream":
        """Through the momentum encoder, with no gradient."""
        return replace(self, is_key=True)

    @property
    def pixels(self) -> "Stream":
        """What is loaded for this view, whichever encoder takes it."""
        return replace(self, is_key=False)

    @property
    def rows(self) -> "Stream":
        """The stream that this is a view of."""
        return Stream(self.name)


SOURCE = Stream("source")
LABELLED = Stream("labelled")
"""The answered and pseudo-labelled target."""
REFUSED = Stream("refused")
"""One example for each no. Its label is the class that the row is not."""
UNLABELLED = Stream("unlabelled")
"""The rest of the target, with the label -1."""
BALANCED_SOURCE = Stream("balanced source")
BALANCED_LABELLED = Stream("balanced labelled")
"""The rows of SOURCE and LABELLED, with every class drawn equally often."""
