import numpy as np
import pytest
from samples import answers, blobs, listing, same_weights, write_features

import dacli
from dacli.catalogue import methods_of
from dacli.models.growth import grown

NAMES = ["ant", "bee", "cat", "dog", "elk"]


@pytest.fixture
def target():
    points, labels = blobs(250, seed=2, classes=5, shift=0.5, spread=0.6)
    return write_features("t.h5", features=points, labels=labels, label_names=NAMES)


@pytest.fixture
def source():
    points, labels = blobs(250, seed=1, classes=5, spread=0.6)
    kept = labels < 4
    return write_features("s.h5", features=points[kept], labels=labels[kept], classes=NAMES[:4])


@pytest.mark.parametrize("objective", ["propagate", "supervised", "mme"])
def test_a_declared_class_is_learned_and_remembered(source, target, objective):
    how = {"source": source, "target": target, "objective": objective, "epochs": 10}
    model = dacli.adapt(dacli.pretrain(source), **how)
    picks = listing("picks", *({"index": row} for row in range(15)))
    picks.classes = model.classes
    with pytest.raises(dacli.InputError, match=r"(?s)unknown class 'elk'.*--new-class"):
        dacli.label(picks, truth=target, features=target)
    dacli.label(picks, truth=target, features=target, new_classes=["elk"], output="a.json")
    assert len(dacli.query(target, model=model, labels="a.json", budget=3).items) == 3

    model = dacli.adapt(model, labels="a.json", **how)
    for each in (model, dacli.adapt(model, new_classes=["ELK"], **how)):
        assert each.classes == NAMES
        assert (
            min(c["accuracy"] for c in dacli.eval(target, model=each)["per_class"].values()) > 0.8
        )


@pytest.mark.parametrize("objective", [each.name for each in methods_of("objective")])
def test_every_objective_goes_on_with_a_new_class(world, objective):
    how = {"source": world.source, "target": world.target, "objective": objective, "epochs": 1.25}
    model = dacli.adapt(world.rasc_model, labels=answers(r0="bike"), **how)
    model = dacli.adapt(model, labels=answers(r1="cup"), new_classes="cup", **how)
    logits = dacli.embed(world.target, model=model).logits
    assert logits.shape == (48, 4) and np.isfinite(logits).all()


def test_growing_changes_no_prediction(own):
    model = dacli.load_model(own.model)
    before, after = (dacli.predict(own.target, model=m) for m in (model, grown(model, NAMES)))
    assert [each.label for each in before] == [each.label for each in after]


def test_a_class_with_no_answer_is_not_added(own):
    how = {"target": own.target, "labels": answers(r0="ant")}
    declared = dacli.adapt(own.model, new_classes=["elk"], **how)
    assert same_weights(declared, dacli.adapt(own.model, **how))


def test_a_run_finds_a_new_class(source, target):
    how = {"source": source, "target": target, "truth": target, "budget": 20, "output": "run"}
    first, *_, last = dacli.run(**how, new_classes=["elk"])
    assert (first["per_class"]["elk"]["accuracy"], last["accuracy"] > 0.95) == (0, True)
    drawn = dacli.query(target, model="run/model.safetensors", audit=True, budget=30)
    assert "30 answers" in dacli.report("run", audit=dacli.label(drawn, truth=target))
