"""Pseudo-labels that even out the answered classes. From the authors' code, not the paper."""

from dataclasses import replace

import numpy as np

from dacli.kernels.clusters import class_means
from dacli.kernels.reconstruction import rav, reconstructed_logits
from dacli.models.head import Head
from dacli.training.examples import Examples
from dacli.training.streams import LABELLED, SOURCE, UNLABELLED, Stream
from dacli.training.terms import Survey, Term


class TopUp(Term):
    """Fills each class of the labelled target up to the largest, from the lowest RAV upward.

    A row must be in the lower half, be confident, and keep its prediction when reconstructed.
    """

    def __init__(self, threshold: float) -> None:
        super().__init__()
        self.threshold = threshold

    def start_epoch(self, survey: Survey, head: Head) -> dict[Stream, Examples]:
        class_count = head.classifier.out_features
        sizes = np.bincount(survey.examples[LABELLED].labels, minlength=class_count)
        room = sizes.max() - sizes
        if not room.any() or not survey.size(UNLABELLED):
            return {}
        prototypes = class_means(survey.features(SOURCE), survey.labels(SOURCE), class_count)
        logits = head(survey.features(UNLABELLED))
        reconstructed = reconstructed_logits(logits, prototypes, head)
        confidence, guesses = logits.softmax(1).max(1)
        fit = (confidence >= self.threshold) & (reconstructed.argmax(1) == guesses)

        lower_half = rav(logits, reconstructed).argsort(stable=True)[: len(logits) // 2]
        guessed = replace(survey.examples[UNLABELLED], labels=guesses.cpu().numpy())
        ranked = guessed.take(lower_half[fit.cpu()[lower_half]].numpy())
        by_class = [np.flatnonzero(ranked.labels == k)[:count] for k, count in enumerate(room)]
        return {LABELLED: ranked.take(np.concatenate(by_class))}
