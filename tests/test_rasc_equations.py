"""RASC's losses against the paper's equations 5 to 13, in value and in gradient."""

import numpy as np
import oracles
import oracles_rasc as paper
import pytest
import torch
from torch.nn.functional import normalize

from dacli.catalogue import find_method
from dacli.models.head import Head
from dacli.recipes.schema import HeadSettings, TrainSettings
from dacli.training.compute import choose_compute
from dacli.training.network import Network, Output
from dacli.training.streams import LABELLED, REFUSED, SOURCE, UNLABELLED

RANDOM = np.random.default_rng(0)
SIZES = {SOURCE: 5, LABELLED: 3, REFUSED: 4, UNLABELLED: 6}
LABELS = {stream: RANDOM.integers(3, size=size) for stream, size in SIZES.items()}
INPUTS = {view: RANDOM.normal(size=(n, 4)) for s, n in SIZES.items() for view in (s, s.strong)}
KEYS = {stream: RANDOM.random((SIZES[stream], 8)) for stream in (REFUSED, UNLABELLED)}
BANKS = {
    name: [(*RANDOM.random((2, 8)), label) for label in labels]
    for name, labels in {"labelled": [0, 1, 2, 2, 0, 1, 1], "unlabelled": [-1] * 5}.items()
}
PROTOTYPES = RANDOM.random((2, 3, 8)) / 4
WEIGHTS = {
    "bottleneck.weight": RANDOM.normal(size=(8, 4)),
    "bottleneck.bias": RANDOM.normal(size=8),
    "norm.weight": 1 + RANDOM.random(8),
    "norm.bias": 0.5 + RANDOM.random(8),
    "classifier.weight": RANDOM.normal(size=(3, 8)) / 2,
    "classifier.bias": RANDOM.normal(size=3),
}
SWITCHES = ["sup", "align", "reg", "neg", "nl"]


def papers_terms(weights, views):
    """Batch norm over each domain's views that the objective reads."""
    z = {}
    for is_source in (True, False):
        domain = [view for view in views if (view.rows == SOURCE) == is_source]
        together = np.concatenate([INPUTS[view] for view in domain])
        embedded = paper.embed(together, weights, lambda z: z.mean(0), lambda z: z.var(0))
        ends = np.cumsum([len(INPUTS[view]) for view in domain])
        z |= zip(domain, np.split(embedded, ends[:-1]), strict=True)
    logits = {view: paper.classify(each, weights) for view, each in z.items()}

    def prototypes(old, *streams):
        batch = (np.concatenate([each[stream] for stream in streams]) for each in (z, logits))
        return paper.moved(old, paper.batch_prototypes(*batch))

    return {
        "ce": lambda: sum(paper.ce(logits[s], LABELS[s]) for s in (SOURCE, LABELLED)),
        "sup": lambda: sum(
            paper.sup(z[s.strong], LABELS[s], BANKS["labelled"]) for s in (SOURCE, LABELLED)
        ),
        "align": lambda: paper.align(
            prototypes(PROTOTYPES[0], UNLABELLED), prototypes(PROTOTYPES[1], SOURCE, LABELLED)
        ),
        "reg": lambda: paper.reg(z[UNLABELLED.strong], KEYS[UNLABELLED], BANKS["unlabelled"]),
        "neg": lambda: paper.neg(
            z[REFUSED.strong], KEYS[REFUSED], LABELS[REFUSED], *BANKS.values()
        ),
        "nl": lambda: paper.nl(logits[REFUSED], LABELS[REFUSED]),
    }


def saved_state(banks):
    state = {"align.prototypes": torch.tensor(PROTOTYPES)}
    for name, entries in banks.items():
        for place, key in enumerate(("weak", "strong")):
            keys = np.reshape([entry[place] for entry in entries], (-1, 8))
            state[f"{name}_bank.{key}"] = normalize(torch.tensor(keys))
        state[f"{name}_bank.labels"] = torch.tensor([entry[2] for entry in entries])
    return state


def our_loss(name, options, streams, banks=BANKS, weights=WEIGHTS):
    head = Head(4, 3, HeadSettings(bottleneck=8, norm="batch")).double()
    head.load_state_dict({key: torch.tensor(each) for key, each in weights.items()}, strict=False)
    train, cpu = TrainSettings(smoothing=0), choose_compute("cpu")
    method = find_method(name, "objective")
    objective = method.load()(method.options(**options), train)
    objective.restore(head, saved_state(banks), cpu.device)
    views = [view for view in INPUTS if view in objective.streams and view.rows in streams]
    batches = {v: (torch.tensor(INPUTS[v]), torch.tensor(LABELS[v.rows])) for v in views}
    outputs = dict(Network(head, None, train, cpu).forward(batches, objective.groups))
    for stream in KEYS.keys() & streams:
        outputs[stream.key] = Output(torch.tensor(KEYS[stream]), None, torch.tensor(LABELS[stream]))
    terms = [term for term in objective.terms.values() if term.streams & outputs.keys()]
    return sum(term(outputs, head) for term in terms), head, views


def assert_agrees(loss, head, views, names):
    def papers_loss(weights):
        terms = papers_terms(weights, views)
        return paper.total(**{name: terms[name]() for name in ("ce", *names)})

    assert loss.item() == pytest.approx(papers_loss(WEIGHTS), rel=1e-10)
    loss.backward()
    for key, parameter in head.named_parameters():
        expected = oracles.gradient(papers_loss, WEIGHTS, key)
        np.testing.assert_allclose(parameter.grad, expected, rtol=1e-5, atol=1e-7)


def test_equation_10():
    found = our_loss("rasc", {}, [SOURCE, LABELLED, UNLABELLED])
    assert_agrees(*found, ["sup", "align", "reg"])


def test_equation_13():
    assert_agrees(*our_loss("rasc-ob", {}, SIZES), SWITCHES)


@pytest.mark.parametrize("name", SWITCHES)
def test_each_term_alone(name):
    assert_agrees(*our_loss("rasc-ob", {each: each == name for each in SWITCHES}, SIZES), [name])


@pytest.mark.parametrize("entries", [0, 1])
def test_banks_that_lack_classes_give_finite_gradients(entries):
    banks = {name: bank[:entries] for name, bank in BANKS.items()}
    loss, head, _ = our_loss("rasc-ob", {}, SIZES, banks)
    loss.backward()
    assert all(parameter.grad.isfinite().all() for parameter in head.parameters())


def test_saturated_predictions_give_finite_gradients():
    weights = WEIGHTS | {"classifier.bias": np.array([5000.0, 0, 0])}
    loss, head, _ = our_loss("rasc-ob", {}, SIZES, weights=weights)
    loss.backward()
    assert all(parameter.grad.isfinite().all() for parameter in head.parameters())
