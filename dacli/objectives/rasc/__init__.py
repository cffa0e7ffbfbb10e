"""RASC and RASC-Ob (Zhang, Shen, Lü and Zhang, IJCAI 2024), equations 10 and 13.

Departures from the paper, each as in the authors' code, which gave the published figures:
- Each epoch, pseudo-labels fill every class of the labelled target up to the largest.
- The cross-entropy and equation 5 are each a mean over the source plus a mean over the target.
- The labelled bank gets two images per class and domain at each step.
- The alignment rests for the epoch after new answers, and then starts its means afresh.
"""

from dacli.catalogue.objectives import RascObOptions, RascOptions
from dacli.objectives.rasc.alignment import Alignment
from dacli.objectives.rasc.banks import Bank
from dacli.objectives.rasc.contrast import InstanceContrast, LabelContrast, NegativeContrast
from dacli.objectives.rasc.top_up import TopUp
from dacli.objectives.supervised import CrossEntropy, NegativeLearning
from dacli.recipes.schema import TrainSettings
from dacli.training.streams import (
    BALANCED_LABELLED,
    BALANCED_SOURCE,
    LABELLED,
    REFUSED,
    SOURCE,
    UNLABELLED,
)
from dacli.training.terms import Objective, Term

# A pass for each domain, so that batch norm takes out their difference. The streams of a domain
# share one, since a first answer could not be normalised alone.
_PASSES = [[SOURCE], [LABELLED, REFUSED, UNLABELLED]]


def rasc(options: RascOptions, train: TrainSettings) -> Objective:
    return _objective(options, train, neg=False, nl=True)


def rasc_ob(options: RascObOptions, train: TrainSettings) -> Objective:
    return _objective(options, train, options.neg, options.nl)


def _objective(options: RascOptions, train: TrainSettings, neg: bool, nl: bool) -> Objective:
    labelled = Bank([BALANCED_SOURCE, BALANCED_LABELLED], length_of=SOURCE, times=2)
    unlabelled = Bank([UNLABELLED], length_of=UNLABELLED, times=1)
    alpha, beta, temperature = options.alpha, options.beta, options.temperature
    switched: dict[str, tuple[bool, Term]] = {
        "labelled_bank": (options.sup or neg, labelled),
        "unlabelled_bank": (options.reg or neg, unlabelled),
        "ce": (True, CrossEntropy(train.smoothing, source_weight=1)),
        "sup": (options.sup, LabelContrast(alpha, temperature, labelled)),
        "align": (options.align, Alignment(beta, temperature, options.prototype_momentum)),
        "reg": (options.reg, InstanceContrast(alpha, temperature, unlabelled)),
        "neg": (neg, NegativeContrast(alpha, temperature, labelled, unlabelled)),
        "nl": (nl, NegativeLearning()),
        "top_up": (options.top_up, TopUp(options.threshold)),
    }
    terms = {name: term for name, (on, term) in switched.items() if on}
    return Objective(terms, _PASSES, options.encoder_momentum)
