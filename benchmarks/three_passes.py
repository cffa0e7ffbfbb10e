"""FixMME with the forward passes of the authors' code, to compare accuracy with `fixmme`.

python benchmarks/objectives.py OFFICE31 OUT --objectives three_passes:fixmme
"""

from dacli.catalogue.objectives import FixmmeOptions
from dacli.objectives.entropy import MinimaxEntropy
from dacli.objectives.fixmatch import fixmme as two_passes
from dacli.training.streams import LABELLED, SOURCE, UNLABELLED
from dacli.training.terms import Objective


class ThreePasses(Objective):
    groups = ([SOURCE, LABELLED], [UNLABELLED.again], [UNLABELLED, UNLABELLED.strong])


def fixmme(options, train):
    defaults = FixmmeOptions()
    entropy = MinimaxEntropy(defaults.weight, UNLABELLED.again)
    return ThreePasses(two_passes(defaults, train).plus(entropy=entropy).terms)
