"""The comparison objectives against their formulas, in value and in gradient."""

import numpy as np
import oracles
import oracles_losses as formulas
import pytest
import torch
from oracles_queries import sdm_loss

from dacli.catalogue import find_method
from dacli.kernels.transport import unbalanced_plan
from dacli.models.head import Head
from dacli.objectives.diana import CONFIDENT, UNCERTAIN
from dacli.recipes.schema import HeadSettings, TrainSettings
from dacli.training.network import Output
from dacli.training.streams import LABELLED, SOURCE, UNLABELLED

WEAK, STRONG, SECOND = UNLABELLED, UNLABELLED.strong, UNLABELLED.strong.again
SIZES = {SOURCE: 5, LABELLED: 3, WEAK: 12, STRONG: 12, SECOND: 12}
SIZES |= {CONFIDENT: 4, CONFIDENT.strong: 4, UNCERTAIN: 2}
RANDOM = np.random.default_rng(0)
FEATURES = {stream: RANDOM.normal(size=(size, 6)) for stream, size in SIZES.items()}
LABELS = {stream: RANDOM.integers(3, size=size) for stream, size in SIZES.items()}
WEIGHTS = {
    "bottleneck.weight": RANDOM.normal(size=(4, 6)),
    "bottleneck.bias": RANDOM.normal(size=4),
    "classifier.weight": RANDOM.normal(size=(3, 4)) / 2,
}
PROTOTYPES = RANDOM.normal(size=(3, 4))


def embeddings(weights=WEIGHTS):
    identity = weights | {"classifier.weight": np.eye(4)}
    return {stream: oracles.head(rows, identity, 1) for stream, rows in FEATURES.items()}


def logits(weights=WEIGHTS):
    return {stream: oracles.head(rows, weights) for stream, rows in FEATURES.items()}


def supervised(weights):
    source, labelled = (logits(weights)[stream] for stream in (SOURCE, LABELLED))
    return oracles.labelled_loss(source, LABELS[SOURCE], labelled, LABELS[LABELLED])


class Step:
    """One step of an objective on the batches above, from the `saved` tensors of its terms."""

    def __init__(self, name, saved=(), step=0, progress=0.0, **options):
        self.head = head = Head(6, 3, HeadSettings(bottleneck=4)).double()
        head.load_state_dict({key: torch.tensor(values) for key, values in WEIGHTS.items()})
        method = find_method(name, "objective")
        objective = method.load()(method.options(**options), TrainSettings())
        objective.restore(head, {k: torch.tensor(v) for k, v in dict(saved).items()}, "cpu")
        self.terms, self.outputs = objective.terms, {}
        for stream in set(objective.streams) & SIZES.keys():
            z = head.embed(torch.tensor(FEATURES[stream]))
            self.outputs[stream] = Output(z, head.classify(z), torch.tensor(LABELS[stream]))
        active = [term for term in self.terms.values() if term.streams & self.outputs.keys()]
        for term in active:
            term.double().eval()
            term.step, term.progress = step, progress
        self.loss = sum(term(self.outputs, head) for term in active)
        self.loss.backward()
        with torch.no_grad():
            for term in active:
                term.end_step(self.outputs)

    def check(self, loss, below=None):
        """The last layer must descend `loss`, and the one below it `below` if that is given."""
        assert self.loss.item() == pytest.approx(loss(WEIGHTS), rel=1e-8)
        for key, parameter in self.head.named_parameters():
            followed = loss if key.startswith("classifier") else below or loss
            expected = oracles.gradient(followed, WEIGHTS, key)
            np.testing.assert_allclose(parameter.grad, expected, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("progress", [0, 0.1, 1])
def test_dann_trains_its_discriminator_in_full_and_the_features_against_it(progress):
    step = Step("dann", progress=progress)
    discriminator = step.terms["domains"].discriminator

    def domain_loss(weights):
        source, target = (
            discriminator(torch.tensor(embeddings(weights)[stream])).sigmoid()
            for stream in (SOURCE, WEAK)
        )
        return -((1 - source).log().mean() + target.log().mean()) / 2

    ramp = 2 / (1 + np.exp(-10 * progress)) - 1
    step.check(
        lambda w: supervised(w) + domain_loss(w).item(),
        lambda w: supervised(w) - ramp * domain_loss(w).item(),
    )
    last = discriminator.layers[-1].weight
    torch.testing.assert_close(last.grad, torch.autograd.grad(domain_loss(WEIGHTS), last)[0])


@pytest.mark.parametrize(("step", "weight"), [(5000, 30 * np.exp(-5 * 0.75**2)), (90_000, 30)])
def test_cdac(step, weight):
    alike = formulas.alike(embeddings()[WEAK], top=2)
    assert 12 < alike.sum() < 144 and 2 < (oracles.softmax(logits()[WEAK]).max(1) > 0.95).sum() < 10

    def loss(weights, sign):
        weak, strong, second = (logits(weights)[view] for view in (WEAK, STRONG, SECOND))
        difference = np.mean((oracles.softmax(strong) - oracles.softmax(second)) ** 2)
        rest = supervised(weights) + formulas.fixmatch(weak, second, 0.95) + weight * difference
        return rest + sign * formulas.pair_entropy(weak, strong, alike)

    Step("cdac", step=step, top=2).check(lambda w: loss(w, -1), lambda w: loss(w, 1))


def test_the_unbalanced_plan_minimises_its_objective():
    cost = formulas.cosine_costs(PROTOTYPES, embeddings()[WEAK])
    expected = formulas.unbalanced_plan(cost)
    np.testing.assert_allclose(unbalanced_plan(torch.tensor(cost)), expected, atol=1e-4)


@pytest.mark.parametrize("step", [249, 250])
def test_mcl(step):
    cost = formulas.cosine_costs(PROTOTYPES, embeddings()[WEAK])
    senders = formulas.unbalanced_plan(cost).argmax(axis=0)

    def loss(weights):
        weak, strong = (logits(weights)[view] for view in (WEAK, STRONG))
        pull = formulas.cosine_costs(PROTOTYPES, embeddings(weights)[STRONG])[senders, range(12)]
        views = formulas.fixmatch(weak, strong, 0.95) + 0.2 * formulas.off_diagonal(weak, strong)
        return supervised(weights) + views + (step >= 250) * pull.mean()

    taken = Step("mcl", {"transport.prototypes": PROTOTYPES}, step)
    taken.check(loss)
    expected = PROTOTYPES.copy()
    for k in set(LABELS[SOURCE]):
        expected[k] = 0.9 * expected[k] + 0.1 * embeddings()[SOURCE][LABELS[SOURCE] == k].mean(0)
    np.testing.assert_allclose(taken.terms["transport"].prototypes, expected)


def test_sla_softens_source_labels_and_does_not_train_them():
    centres = 5 * PROTOTYPES
    targets = formulas.adapted_labels(embeddings()[SOURCE], LABELS[SOURCE], centres)

    def loss(weights, sign):
        found = logits(weights)
        source = -((0.9 * targets + 0.1 / 3) * np.log(oracles.softmax(found[SOURCE]))).sum(axis=1)
        labelled = map(oracles.cross_entropy, found[LABELLED], LABELS[LABELLED], [0] * 3)
        return np.mean([*source, *labelled]) + sign * 0.1 * oracles.entropies(found[WEAK]).mean()

    step = Step("mme-sla", {"ce.centres": centres, "ce.sizes": np.ones(3)})
    step.check(lambda w: loss(w, -1), lambda w: loss(w, 1))


@pytest.mark.parametrize("earlier", [[], [-3.0]])
def test_eada_lowers_only_the_energies_above_the_sources_running_mean(earlier):
    level = np.mean([*earlier, formulas.free_energies(logits()[SOURCE]).mean()])
    assert 0 < (formulas.free_energies(logits()[WEAK]) > level).sum() < 12

    def loss(weights):
        excess = formulas.free_energies(logits(weights)[WEAK]) - level
        return supervised(weights) + 0.01 * excess.clip(min=0).mean()

    step = Step("eada", {"energy.level": earlier})
    step.check(loss)
    assert step.terms["energy"].level.item() == pytest.approx(level)


def test_sdm():
    def loss(weights):
        batches = (map(sdm_loss, logits(weights)[s], LABELS[s]) for s in (SOURCE, LABELLED))
        return supervised(weights) + np.mean([each for batch in batches for each in batch])

    Step("sdm").check(loss)


def test_diana():
    def loss(weights):
        found = logits(weights)
        source, labelled = (
            np.mean([*map(oracles.cross_entropy, found[stream], LABELS[stream], [smoothing] * 5)])
            for stream, smoothing in ((SOURCE, 0.1), (LABELLED, 0))
        )
        confident = formulas.fixmatch(found[CONFIDENT], found[CONFIDENT.strong], 0)
        uncertain = oracles.entropies(found[UNCERTAIN]).mean()
        return 0.1 * source + labelled + 0.5 * confident + 0.1 * uncertain

    Step("diana").check(loss)
