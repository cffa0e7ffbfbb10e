"""What RASC keeps and does between steps, epochs and rounds."""

from pathlib import Path

import numpy as np
import pytest
import torch
from samples import answers, listing, same_weights

import dacli
from dacli.kernels.reconstruction import rav, reconstructed_logits
from dacli.objectives.rasc.top_up import TopUp
from dacli.training.compute import choose_compute
from dacli.training.examples import Examples, FeatureInputs
from dacli.training.feeds import BalancedFeed
from dacli.training.network import Network
from dacli.training.streams import LABELLED, SOURCE, UNLABELLED
from dacli.training.terms import Survey

GIVEN = listing(
    "answers",
    *({"index": row, "label": "bike"} for row in range(3)),
    {"index": 20, "not": ["bike"]},
)


def adapt(world, model=None, **keywords):
    domains = {"source": world.source, "target": world.target}
    return dacli.adapt(model or world.rasc_model, **domains, **keywords)


def test_training_continues_exactly_through_a_file(world):
    keywords = {"objective": "rasc-ob", "settings": {"threshold": 0}}
    adapt(world, labels=GIVEN, epochs=2, output="half.safetensors", **keywords)
    resumed = adapt(world, "half.safetensors", epochs=1)
    assert same_weights(resumed, adapt(world, labels=GIVEN, epochs=3, **keywords))


@pytest.mark.parametrize("prefix", ["keys.", "terms.labelled_bank", "terms.unlabelled_bank"])
def test_the_next_round_uses_what_the_last_one_kept(world, prefix):
    first, more = adapt(world, labels=GIVEN), answers(r40="pen")
    kept = {name: each for name, each in first.tensors.items() if not name.startswith(prefix)}
    with_it, without = (
        adapt(world, m, labels=more) for m in (first, dacli.Model(first.info, kept))
    )
    assert not torch.equal(*(m.tensors["head.bottleneck.weight"] for m in (with_it, without)))


def test_the_banks_are_as_long_as_the_pool_and_twice_the_source(world):
    terms = adapt(world, labels=GIVEN, epochs=3).part("terms")
    assert terms["unlabelled_bank.weak"].shape == terms["unlabelled_bank.strong"].shape == (44, 16)
    assert len(terms["labelled_bank.labels"]) == 72
    assert set(terms["labelled_bank.labels"].tolist()) == {0, 1, 2}
    assert not torch.equal(terms["labelled_bank.weak"], terms["labelled_bank.strong"])


def test_the_momentum_encoder_trails_the_network(world):
    before = dacli.load_model(world.rasc_model)
    after = adapt(world, epochs=0.25, settings={"encoder_momentum": 0.75})
    assert after.info.step == 1
    assert {"head.bottleneck.weight", "backbone.layer4.0.conv1.weight"} <= after.part("keys").keys()
    for name, average in after.part("keys").items():
        expected = 0.75 * before.tensors[name] + 0.25 * after.tensors[name]
        torch.testing.assert_close(average, expected)


def test_alignment_rests_for_the_epoch_after_new_answers(world):
    def matters(model, **keywords):
        on, off = (adapt(world, model, settings={"beta": b}, **keywords) for b in (0.7, 0))
        return not torch.equal(*(m.tensors["head.bottleneck.weight"] for m in (on, off)))

    answered = adapt(world, labels=GIVEN)
    assert matters(None) and matters(answered) and matters(None, labels=GIVEN, epochs=2)
    assert not matters(None, labels=GIVEN) and not matters(answered, labels=answers(r40="pen"))


@pytest.mark.parametrize("term", ["sup", "align", "reg", "neg", "nl", "top_up"])
def test_each_switch_changes_the_result(world, term):
    on, off = (
        adapt(world, labels=GIVEN, objective="rasc-ob", epochs=2, settings=settings)
        for settings in ({"threshold": 0}, {"threshold": 0, term: "false"})
    )
    assert not torch.equal(*(m.tensors["head.bottleneck.weight"] for m in (on, off)))


def test_a_balanced_feed_draws_every_class_equally():
    labels = np.repeat([0, 2, 3], [20, 1, 3])
    examples = Examples(FeatureInputs(np.arange(24)[:, None]), np.arange(24), labels)
    batches = [
        BalancedFeed(examples, 6, seed=0).draw(step, choose_compute("cpu")) for step in range(99)
    ]
    assert all(sorted(found.tolist()) == [0, 0, 2, 2, 3, 3] for _, found in batches)
    assert all(labels[rows[:, 0]].tolist() == found.tolist() for rows, found in batches)
    assert len(torch.cat([rows for rows, _ in batches]).unique()) == 24


@pytest.mark.parametrize("largest", [3, 99])
@torch.no_grad()
def test_the_top_up_takes_the_lowest_rav_until_classes_match(own, largest):
    model = dacli.pretrain(own.source, recipe="rasc")
    head = model.new_head()
    source, target = (dacli.open_data(path).features for path in (own.source, own.target))
    examples = {
        SOURCE: Examples(FeatureInputs(source), np.arange(120), np.arange(120) % 4),
        LABELLED: Examples(None, np.arange(largest + 1), np.array([0] * largest + [1])),
        UNLABELLED: Examples(FeatureInputs(target), np.arange(200), np.full(200, -1)),
    }
    network = Network(head, None, model.recipe.train, choose_compute("cpu"))
    found = TopUp(0.999).start_epoch(Survey(examples, network), head)[LABELLED]

    logits = head(torch.tensor(target))
    again = reconstructed_logits(logits, torch.tensor(source).view(30, 4, -1).mean(0), head)
    sizes, expected = [largest, 1, 0, 0], {}
    for row in rav(logits, again).argsort()[:100].tolist():
        k = int(logits[row].argmax())
        if logits[row].softmax(0)[k] >= 0.999 and again[row].argmax() == k and sizes[k] < largest:
            sizes[k] += 1
            expected[row] = k
    assert len(expected) > 5
    assert dict(zip(found.rows.tolist(), found.labels.tolist(), strict=True)) == expected


def test_sgd_goes_on_from_a_solved_head_with_batch_norm(own):
    solved = dacli.pretrain(own.source, settings={"head.norm": "batch"})
    features = torch.from_numpy(dacli.open_data(own.source).features)
    head = solved.new_head()
    torch.testing.assert_close(head.eval()(features), head.train()(features), atol=1e-3, rtol=0)


def test_terms_that_augment_refuse_features_and_the_others_take_them(own, cli):
    domains = "--source", own.source, "--target", own.target
    run = "run", *domains, "--truth", own.target, "--recipe", "rasc", "--budget", 10, "-o", "run"
    assert "rasc augments images" in cli(*run, code=2).err
    assert not Path("run").exists()
    first, *_, last = cli(*run, "--set", "sup=0", "--set", "reg=0", "--json").json()["rounds"]
    assert last["accuracy_unqueried"] > first["accuracy_unqueried"]


def test_an_option_of_a_method_not_in_use_is_pointed_out(own, cli):
    pretrain = "pretrain", own.source, "--recipe", "rasc-ob", "--epochs", 0, "-o", "m"
    assert "rasc.sup has no effect" in cli(*pretrain, "--set", "rasc.sup=false").err
    assert "no effect" not in cli(*pretrain, "--set", "rasc-ob.sup=false").err


@pytest.mark.parametrize(
    ("recipe", "strategy", "objective"),
    [
        ("rasc_recipe", "ndns", "rasc"),
        ("rasc_recipe", "ras", "fixmme"),
        ("rasc_recipe", "herding", "propagate"),
        ("recipe", "ras", "rasc"),
    ],
)
def test_strategies_objectives_and_heads_mix(world, recipe, strategy, objective):
    domains = {"source": world.source, "target": world.target, "truth": world.target}
    methods = {"recipe": getattr(world, recipe), "strategy": strategy, "objective": objective}
    *_, last = dacli.run(**domains, **methods, budget=6, output="run")
    # After so few steps, one of the three classes may be wrong as a whole.
    assert last["labels"] == 6 and last["accuracy"] > 0.6
    assert dacli.open_list("run/round1/picks.json").made_by["strategy"] == strategy


def test_a_shell_loop_matches_run(world, cli):
    domains = "--source", world.source, "--target", world.target
    recipe, truth = ("--recipe", world.rasc_recipe), ("--truth", world.target, "--one-bit")
    cli("run", *domains, *truth, *recipe, "--objective", "rasc-ob", "--budget", 4, "-o", "run")
    assert not Path("run/round0").exists()
    model = world.rasc_model
    for number, finish in enumerate(([], ["--finish"])):
        cli("embed", world.target, "--model", model, "-o", "f.h5")
        picks = cli("query", "f.h5", "--model", model, *domains[:2], "--budget", 3).out
        cli("label", "-", *truth, "-o", f"{number}.json", stdin=picks)
        options = "--objective", "rasc-ob", "--labels", f"{number}.json", *finish
        cli("adapt", model, *domains, *options, "-o", model := f"{number}.safetensors")
    assert same_weights(*map(dacli.load_model, (model, "run/model.safetensors")))
