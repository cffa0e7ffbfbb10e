"""A classifier for scikit-activeml that costs it nothing."""

import numpy as np
from scipy.special import softmax
from skactiveml.base import SkactivemlClassifier


class Stored(SkactivemlClassifier):
    """Its rows hold the logits, and then the embedding."""

    def fit(self, X, y, sample_weight=None):
        self.classes_ = np.array(self.classes)
        return self

    def predict_proba(self, X, embeddings=False):
        chances = softmax(X[:, : len(self.classes)], axis=1)
        return (chances, X[:, len(self.classes) :]) if embeddings else chances
