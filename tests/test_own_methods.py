"""Methods given as module:name, beginning with the manual's."""

import sys
from pathlib import Path

import pytest
from manual import blocks, run_lines
from samples import rows, same_weights

import dacli

EXAMPLES = blocks("docs/extending.md", "python")
FAULTY = """
import torch
from dacli.extend import LABELLED, Picks, PseudoLabels

def bare(pool, budget, *_): return [0, 1]
def twice(pool, budget, *_): return Picks([0, 0], [1.0, 1.0])
def beyond(pool, budget, *_): return Picks([0, 10**6], [1.0, 1.0])
def negative(pool, budget, *_): return Picks([0, -1], [1.0, 1.0])
def unscored(pool, budget, *_): return pool.best(pool.logits[:, 0] * torch.nan, budget)
def unknown(pool, _): return PseudoLabels(pool.answers + 99, pool.logits[:, 0])
def nothing(*_): return None
def of_source(pool, budget, *_): return pool.best(pool.features @ pool.source.features[0], budget)
of_source.needs = ["source"]
def short(pool, budget, *_): return pool.best(pool.logits[1:, 0], budget)
def misspelt(*_): pass
misspelt.needs = "source"
class Required(Settings): k: int
def demanding(pool, budget, generator, opts: Required): pass
def greedy(pool, budget, *_):
    picks = pool.best(pool.logits[:, 0].cpu().numpy(), budget)
    pool.candidates[picks.rows] = False
    return picks
class Idle(Variety): streams = frozenset()
def idle(options, train): return supervised(options, train).plus(term=Idle())
class Early(Variety):
    def forward(self, outputs, head): return outputs[LABELLED].logits.sum()
def early(options, train): return supervised(options, train).plus(term=Early())
"""


@pytest.fixture(autouse=True)
def mine(monkeypatch):
    """Importing it leaves a mark."""
    mark = "\nopen('imported', 'w').close()\n"
    Path("mine.py").write_text("\n".join(EXAMPLES) + FAULTY + mark)
    monkeypatch.setattr(sys, "path", [*sys.path])
    yield
    sys.modules.pop("mine", None)


def forget():
    del sys.modules["mine"]
    Path("imported").unlink()


def test_the_manuals_examples(office, world, cli):
    assert all(example.count("\n") < 20 for example in EXAMPLES)
    Path("source.safetensors").symlink_to(world.model)
    run_lines(cli, blocks("docs/extending.md", "sh")[0])
    picks = dacli.open_list("picks.json")
    assert picks.made_by == {"strategy": "mine:unsure", "seed": 0, "options": {"temperature": 2}}
    assert [item.score for item in picks.items] == sorted(i.score for i in picks.items)[::-1]
    assert len(dacli.open_list("pseudo.json").items) == 24
    assert dacli.inspect("run/model.safetensors")["settings"]["adapt.objective"] == "mine:varied"
    assert "mine:unsure.temperature=1" in cli("methods", "mine:unsure").out


def test_an_own_term_changes_the_training(own):
    how = {"source": own.source, "target": own.target}
    plain, varied = (
        dacli.adapt(own.model, objective=o, **how) for o in ("supervised", "mine:varied")
    )
    assert not same_weights(plain, varied)


def test_a_recipe_file_names_it_and_sets_its_options(own):
    Path("r.toml").write_text('query.strategy = "mine:unsure"\n["mine:unsure"]\ntemperature = 3')
    picks = dacli.query(own.target, model=own.model, recipe="r.toml", budget=1)
    assert picks.made_by["options"] == {"temperature": 3}


def test_a_file_that_remembers_a_method_never_imports_it(own, cli):
    domains = "--source", own.source, "--target", own.target
    methods = "--strategy", "mine:unsure", "--objective", "mine:varied"
    more = "--set", "pseudolabel.method=mine:surest", "--truth", own.target, "--budget", 2
    cli("run", *domains, *methods, *more, "-o", "run")
    model = "run/model.safetensors"
    forget()
    cli("embed", own.target, "--model", model, "-o", "f.h5")
    for harmless in (("inspect", model), ("inspect", "run"), ("report", "run", "-o", "r.html")):
        cli(*harmless)
    cli("query", "f.h5", "--budget", 1, "--strategy", "margin")
    cli("adapt", model, *domains, "--objective", "mme", "--set", "weight=1", "-o", "m")
    again = "run", "--model", model, *domains, "--budget", 0, "-o", "next"
    for name, command in (
        ("unsure", ["query", "f.h5", "--budget", 1]),
        ("surest", ["pseudolabel", "f.h5"]),
        ("varied", ["adapt", model, *domains, "-o", "m"]),
        ("varied", again),
        ("surest", [*again, "--objective", "mme", "--set", "run.pseudolabel=true"]),
    ):
        assert f"=mine:{name}" in cli(*command, code=2).err
    assert not Path("next").exists()
    with pytest.raises(dacli.UsageError, match="remembers"):
        dacli.query("f.h5", budget=1, recipe=dacli.load_model(model).recipe)
    assert not Path("imported").exists()
    cli("adapt", model, *domains, "--objective", "mine:varied", "-o", "m")


def test_a_run_is_not_continued_with_another_option(own, cli):
    command = "run", "--source", own.source, "--target", own.target, "--truth", own.target
    command += "--strategy", "mine:unsure", "--budget", 2, "-o", "run"
    cli(*command)
    cli(*command)
    assert (
        "options for mine:unsure" in cli(*command, "--set", "mine:unsure.temperature=2", code=3).err
    )


def test_it_gets_the_source_if_it_says_that_it_needs_it(own):
    how = {"model": own.model, "strategy": "mine:of_source", "budget": 3}
    assert len(rows(dacli.query(own.target, source=own.source, **how))) == 3
    with pytest.raises(dacli.UsageError, match="needs --source"):
        dacli.query(own.target, **how)


@pytest.mark.parametrize(
    ("code", "words", "message"),
    [
        (2, "query --budget 2 --strategy mine.py:unsure", "say mine:pick"),
        (2, "query --budget 2 --strategy yours:unsure", "No module named 'yours'"),
        (2, "query --budget 2 --strategy mine:unsrue", "unsrue"),
        (
            2,
            "query --budget 2 --strategy mine:unsure --set temperture=2",
            "mine:unsure.temperature",
        ),
        (2, "query --budget 2 --strategy mine:unsure --set mine:unsure.heat=2", "heat"),
        (2, "query --budget 2 --strategy mine:unsure --set temperature=hot", "temperature"),
        (2, "query --budget 2 --strategy mine:surest", "must take (pool, budget,"),
        (2, "query --budget 2 --strategy mine:misspelt", "must be a list"),
        (2, "query --budget 2 --strategy mine:demanding", "needs a default"),
        (1, "query --budget 2 --strategy mine:short", "all 48 rows"),
        (1, "query --budget 2 --strategy mine:bare", "must return Picks"),
        (1, "query --budget 2 --strategy mine:twice", "2 distinct candidates"),
        (1, "query --budget 2 --strategy mine:beyond", "2 distinct candidates"),
        (1, "query --budget 2 --strategy mine:negative", "2 distinct candidates"),
        (1, "query --budget 2 --strategy mine:unscored", "finite"),
        (1, "pseudolabel --method mine:unknown", "a class or -1"),
        (1, "pseudolabel --method mine:nothing", "must return PseudoLabels"),
    ],
)
def test_mistakes_are_named(world, cli, code, words, message):
    assert message in cli(*words.split(), world.feats, code=code).err


@pytest.mark.parametrize(("name", "message"), [("idle", "no `streams`"), ("early", "'labelled'")])
def test_a_term_that_cannot_run_is_named(own, name, message):
    with pytest.raises(dacli.DacliError, match=message):
        dacli.adapt(own.model, source=own.source, target=own.target, objective=f"mine:{name}")


def test_a_strategy_may_use_numpy_and_cross_off_its_candidates(world):
    best = dacli.open_data(world.feats).logits[:, 0].argsort()[::-1][:3].tolist()
    assert rows(dacli.query(world.feats, strategy="mine:greedy", budget=3)) == best
