from pathlib import Path

import pytest
from curves import LEARNERS, Curve
from samples import blobs, write_features


@pytest.mark.parametrize("learner", LEARNERS)
def test_curves_share_their_start_and_pass_through_the_three_budgets(own, learner):
    points, labels = blobs(400, seed=2, shift=2.0)
    target = write_features("t.h5", features=points, labels=labels, classes=own.names).resolve()
    first, second = (Curve(own.source, target, learner, name, 0) for name in ("margin", "random"))
    found = first.points()
    assert [spent for spent, _ in found[::3]] == [0, 4, 12, 20]
    assert found[0] == second.points()[0] and found != second.points()
    assert len([*Path("curves").iterdir()]) == 2
