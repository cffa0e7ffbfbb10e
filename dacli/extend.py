"""What your own strategy, labeller or objective is made of. See docs/extending.md."""

from dacli.catalogue.method import Settings
from dacli.models.head import Head
from dacli.objectives.supervised import supervised
from dacli.pool import Picks, Pool, PseudoLabels
from dacli.recipes.schema import TrainSettings
from dacli.training.examples import Examples
from dacli.training.network import Outputs
from dacli.training.streams import LABELLED, REFUSED, SOURCE, UNLABELLED, Stream
from dacli.training.terms import Objective, Survey, Term

__all__ = [
    "LABELLED",
    "REFUSED",
    "SOURCE",
    "UNLABELLED",
    "Examples",
    "Head",
    "Objective",
    "Outputs",
    "Picks",
    "Pool",
    "PseudoLabels",
    "Settings",
    "Stream",
    "Survey",
    "Term",
    "TrainSettings",
    "supervised",
]
