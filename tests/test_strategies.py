"""The contract of every strategy in the catalogue, and the behaviour of the simple ones."""

import re

import numpy as np
import oracles
import pytest
import torch
from samples import answers, blobs, listing, rows, scored_blobs, write_features
from torch.overrides import TorchFunctionMode

import dacli
from dacli.catalogue import METHODS, find_method, methods_of

every_strategy = pytest.mark.parametrize("name", [method.name for method in methods_of("strategy")])
POINTS, LOGITS = scored_blobs(40, 0)
NAMES = [f"image{row}" for row in range(12)]
AWKWARD = {
    "two points": (np.tile(POINTS[:2], (6, 1)), np.tile(LOGITS[:2], (6, 1)), {}),
    "all equal": (np.ones((12, 3)), np.ones((12, 4)), {}),
    "distinct images, equal features": (np.ones((12, 3)), np.ones((12, 4)), {"digests": NAMES}),
    "zero features": (np.zeros((12, 3)), LOGITS[:12], {"digests": NAMES}),
    "one-hot": (POINTS[:12], 1e4 * np.eye(4)[np.arange(12) % 4], {}),
    "saturated": (POINTS[:12], np.tile([200.0, 0], (12, 1)), {}),
    "a class nobody predicts": (POINTS[:12], LOGITS[:12] - [0, 0, 0, 99], {}),
}
DIVERSE = ["herding", "ndns", "coreset", "badge", "clue", "dbal", "uherding", "las"]
ROW_BY_ROW = ["ras", "random", "entropy", "margin", "aada", "tqs", "sdm", "eada", "diana"]


def ask(path, name, source_classes=None, **keywords):
    """A strategy that needs a model gets one that reads the file's logits out of its features."""
    if not {"model", "source"} & {*find_method(name, "strategy").needs}:
        return dacli.query(path, strategy=name, **keywords)
    data = dacli.open_data(path)
    data.features = np.hstack([data.features, data.logits - data.logits.min()])
    count, width = data.logits.shape[1], data.features.shape[1]
    points = np.random.default_rng(0).random((2 * count, width))
    labels, names = np.arange(2 * count) % (source_classes or count), [*map(str, range(count))]
    source = write_features("s.h5", features=points, labels=labels, classes=names)
    model = dacli.pretrain(source, recipe="rasc", epochs=0, settings={"head.bottleneck": 0})
    model.tensors["head.classifier.weight"] = torch.eye(width)[-count:]
    model.tensors["head.classifier.bias"].zero_()
    return dacli.query(data, strategy=name, model=model, source=source, **keywords)


@pytest.fixture
def feats():
    return write_features("f.h5", features=POINTS, logits=LOGITS)


@every_strategy
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_pools_still_give_the_budget(name, case):
    points, logits, extra = AWKWARD[case]
    path = write_features("f.h5", features=points, logits=logits, **extra)
    picks = ask(path, name, budget=5)
    assert len(set(rows(picks))) == 5
    assert all(np.isfinite(item.score or 0) for item in picks.items)


@every_strategy
@pytest.mark.parametrize("case", AWKWARD)
def test_two_answers_of_one_class_and_a_source_class_with_no_rows(name, case):
    points, logits, _ = AWKWARD[case]
    path = write_features("f.h5", features=points, logits=logits, digests=NAMES)
    classes = max(logits.shape[1] - 1, 2)
    picks = ask(path, name, classes, budget=5, labels=answers(r0="0", r1="0"))
    assert len(set(rows(picks)) - {0, 1}) == 5
    assert all(np.isfinite(item.score) for item in picks.items)


def test_every_strategy_is_of_one_sort():
    assert sorted(DIVERSE + ROW_BY_ROW) == sorted(each.name for each in methods_of("strategy"))


@pytest.mark.parametrize("name", DIVERSE)
@pytest.mark.parametrize("seed", range(3))
def test_four_far_blobs_give_one_pick_each(name, seed):
    """A pick of `ndns` suppresses only two edges' worth of rows, so its blobs are that small."""
    points, blob = blobs(12 if name == "ndns" else 100, seed, spread=0.02)
    path = write_features("f.h5", features=10 * points, logits=np.eye(4)[blob])
    assert sorted(blob[rows(ask(path, name, budget=4, seed=seed))]) == [0, 1, 2, 3]


@every_strategy
@pytest.mark.parametrize("budget", [-1, 41])
def test_a_budget_that_cannot_be_met_says_what_is_left(name, feats, budget):
    with pytest.raises(dacli.UsageError, match="40 rows are left"):
        ask(feats, name, budget=budget)


@pytest.mark.parametrize("method", METHODS, ids=lambda method: f"{method.kind} {method.name}")
@pytest.mark.parametrize(
    ("logits", "message"),
    [
        (np.where(np.arange(40)[:, None] >= 7, np.nan, LOGITS), "'logits'.*row 7"),
        (np.where(np.arange(40)[:, None] == 9, np.inf, LOGITS), "'logits'.*row 9"),
        (LOGITS[:39], "'logits'.*39"),
    ],
)
def test_no_method_is_given_a_damaged_file(own, cli, method, logits, message):
    write_features("f.h5", features=POINTS, logits=logits)
    command = {
        "strategy": ["query", "f.h5", "--budget", 1, "--strategy"],
        "labeler": ["pseudolabel", "f.h5", "--method"],
        "objective": ["adapt", own.model, "--target", "f.h5", "-o", "m", "--objective"],
    }
    assert re.search(message, cli(*command[method.kind], method.name, code=3).err)


@every_strategy
def test_a_pool_of_one_row(name):
    path = write_features("f.h5", features=POINTS[:1], logits=LOGITS[:1])
    assert rows(ask(path, name, budget=1)) == [0]


@every_strategy
def test_copies_wait_until_distinct_images_run_out(name):
    copied = np.arange(30) % 10
    path = write_features("f.h5", features=POINTS[copied], logits=LOGITS[copied])
    picked = rows(ask(path, name, budget=12))
    assert sorted(copied[picked[:10]]) == list(range(10))


@every_strategy
def test_nothing_known_is_asked_again(name, feats):
    lists = [
        answers(r0="1", r1="1"),
        listing("answers", {"index": 2, "skipped": True}),
        listing("picks", {"index": 3}),
        listing("pseudo", {"index": 4, "label": "0"}),
    ]
    picks = ask(feats, name, budget=35, labels=lists)
    assert sorted(rows(picks)) == list(range(5, 40))
    with pytest.raises(dacli.UsageError, match="35 rows are left"):
        ask(feats, name, budget=36, labels=lists)


@every_strategy
def test_the_order_of_rows_changes_no_pick(name, feats):
    order = np.random.default_rng(0).permutation(40)
    shuffled = write_features("g.h5", features=POINTS[order], logits=LOGITS[order])
    expected = rows(ask(feats, name, budget=9))
    assert order[rows(ask(shuffled, name, budget=9))].tolist() == expected


def test_entropy_and_margin_follow_their_formulas(feats):
    by_entropy = np.argsort(-oracles.entropies(LOGITS))[:15].tolist()
    by_margin = np.argsort(oracles.margins(LOGITS))[:15].tolist()
    assert by_entropy != by_margin
    assert rows(dacli.query(feats, strategy="entropy", budget=15)) == by_entropy
    assert rows(dacli.query(feats, strategy="margin", budget=15)) == by_margin


def test_margin_ranks_rows_that_float32_would_tie():
    logits = np.stack([np.arange(30.0, 18, -1), np.zeros(12)], axis=1)
    path = write_features("f.h5", features=POINTS[:12], logits=logits)
    assert rows(dacli.query(path, strategy="margin", budget=12)) == list(range(11, -1, -1))


def test_random_needs_no_logits_and_follows_the_seed_and_the_round():
    path = write_features("f.h5", features=POINTS)

    def draw(**keywords):
        return rows(dacli.query(path, strategy="random", budget=10, **keywords))

    first = draw()
    assert draw() == first != draw(seed=1)
    unpicked = min(set(range(40)) - set(first))
    assert draw(labels=answers(**{f"r{unpicked}": "any"})) != first
    assert len({row for seed in range(25) for row in draw(seed=seed)}) == 40


@pytest.mark.parametrize(("budget", "count"), [("7", 7), ("9%", 3), ("2/class", 8), (0, 0)])
def test_budgets(feats, budget, count):
    assert len(dacli.query(feats, budget=budget).items) == count


def test_picks_carry_the_likeliest_classes(feats):
    (pick,) = dacli.query(feats, budget=1).items
    chances = oracles.softmax(LOGITS[pick.index])
    assert pick.top[0] == (str(chances.argmax()), pytest.approx(chances.max(), abs=1e-4))


class LargestTensor(TorchFunctionMode):
    size = 0

    def __torch_function__(self, function, types, arguments=(), keywords=None):
        result = function(*arguments, **keywords or {})
        if isinstance(result, torch.Tensor) and result.layout == torch.strided:
            self.size = max(self.size, result.untyped_storage().nbytes() // result.element_size())
        return result


@every_strategy
def test_no_strategy_holds_a_table_of_all_pairs(name):
    points, logits = scored_blobs(12_000, 0)
    path = write_features("f.h5", features=points, logits=logits)
    with LargestTensor() as largest:
        ask(path, name, budget=3)
    assert 12_000 <= largest.size < 12_000**2 / 4


def test_a_query_leaves_the_callers_features_whole(world):
    data = dacli.open_data(world.feats)
    assert dacli.query(data, budget=3).items == dacli.query(data, budget=3).items
    assert data.embeddings is not None
