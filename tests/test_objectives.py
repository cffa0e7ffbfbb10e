"""EFTL's objectives against its equations 5 to 7, in value and in gradient."""

import numpy as np
import oracles
import pytest
import torch

from dacli.catalogue import find_method
from dacli.models.head import Head
from dacli.recipes.schema import HeadSettings, TrainSettings
from dacli.training.network import Output
from dacli.training.streams import LABELLED, SOURCE, UNLABELLED

RANDOM = np.random.default_rng(0)
STREAMS = SOURCE, LABELLED, UNLABELLED, UNLABELLED.strong
FEATURES = dict(zip(STREAMS, (RANDOM.normal(size=(n, 6)) for n in (5, 3, 12, 12)), strict=True))
LABELS = {stream: RANDOM.integers(3, size=len(rows)) for stream, rows in FEATURES.items()}
WEIGHTS = {
    "bottleneck.weight": RANDOM.normal(size=(4, 6)),
    "bottleneck.bias": RANDOM.normal(size=4),
    "classifier.weight": RANDOM.normal(size=(3, 4)) / 8,
}
# The sign of the entropy in what the last layer minimises, and in what the features minimise.
ENTROPY_SIGNS = {"supervised": (0, 0), "ent": (1, 1), "mme": (-1, 1), "fixmme": (-1, 1)}


def papers_loss(name, weights, last_layer):
    logits = {stream: oracles.head(rows, weights) for stream, rows in FEATURES.items()}
    source, labelled, weak, strong = (logits[stream] for stream in STREAMS)
    loss = oracles.labelled_loss(source, LABELS[SOURCE], labelled, LABELS[LABELLED])
    loss += ENTROPY_SIGNS[name][not last_layer] * 0.1 * oracles.entropies(weak).mean()
    return loss + (name == "fixmme") * oracles.pseudo_label_loss(weak, strong, 0.85)


def our_loss(name):
    head = Head(6, 3, HeadSettings(bottleneck=4)).double()
    head.load_state_dict({key: torch.tensor(values) for key, values in WEIGHTS.items()})
    method = find_method(name, "objective")
    objective = method.load()(method.options(), TrainSettings())
    outputs = {}
    for stream in STREAMS:
        embeddings = head.embed(torch.tensor(FEATURES[stream]))
        outputs[stream] = Output(
            embeddings, head.classify(embeddings), torch.tensor(LABELS[stream])
        )
    terms = [term for term in objective.terms.values() if term.streams & outputs.keys()]
    return sum(term(outputs, head) for term in terms), head


def test_the_sample_has_rows_on_both_sides_of_the_threshold():
    top = oracles.softmax(oracles.head(FEATURES[UNLABELLED], WEIGHTS)).max(axis=1)
    assert 2 < (top > 0.85).sum() < 10


@pytest.mark.parametrize("name", ENTROPY_SIGNS)
def test_value_and_gradients(name):
    loss, head = our_loss(name)
    assert loss.item() == pytest.approx(papers_loss(name, WEIGHTS, last_layer=True), rel=1e-10)
    loss.backward()
    for key, parameter in head.named_parameters():
        last = key.startswith("classifier")
        expected = oracles.gradient(lambda w, last=last: papers_loss(name, w, last), WEIGHTS, key)
        np.testing.assert_allclose(parameter.grad, expected, rtol=1e-5, atol=1e-7)
