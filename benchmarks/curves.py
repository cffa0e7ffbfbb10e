"""One learning curve: rounds of query, label and adapt on frozen features."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from runs import with_options

import dacli
from dacli.catalogue.own import is_own
from dacli.steps.budget import parse_budget, round_sizes

BUDGETS = ["1/class", "3/class", "5%"]
ROUNDS_PER_BUDGET = 3
LEARNERS = {
    "propagate": {},
    "mme": {"pretrain.solve": False, "adapt.objective": "mme"},
}


@dataclass(frozen=True)
class Curve:
    source: Path
    target: Path
    learner: str
    strategy: str
    """Perhaps with options, as in `clue,temperature=0.3`."""
    seed: int

    def points(self) -> list[tuple[int, float]]:
        """The labels spent and the percent right on the unqueried: with none, and after each round.

        Kept beside the features, except for an own strategy, which may have been edited since.
        """
        if is_own(self.strategy):
            return self._measure()
        name = f"{self.source.stem}-{self.target.stem}-{self.learner}-{self.strategy}-{self.seed}"
        if not (path := self.target.parent / "curves" / f"{name}.json").exists():
            path.parent.mkdir(exist_ok=True)
            path.write_text(json.dumps(self._measure()))
        return json.loads(path.read_text())

    def _measure(self) -> list[tuple[int, float]]:
        source, target = _open(self.source), _open(self.target)
        model = _start(self.source, self.target, self.learner, self.seed)
        inputs, spent = {"source": source, "seed": self.seed}, 0
        points = [(0, _accuracy(target, model))]
        strategy, settings = with_options(self.strategy)
        for budget in BUDGETS:
            total = parse_budget(budget, len(target), len(model.classes))
            for size in round_sizes(total - spent, ROUNDS_PER_BUDGET, []):
                how = {"model": model, "strategy": strategy, "settings": settings, "budget": size}
                answers = dacli.label(dacli.query(target, **how, **inputs), truth=target)
                model = dacli.adapt(model, target=target, labels=answers, **inputs)
                points.append((spent := spent + size, _accuracy(target, model)))
        return points


_open = cache(dacli.open_data)


@cache
def _start(source: Path, target: Path, learner: str, seed: int) -> dacli.Model:
    """Adapted once with no answers, and the same for every strategy."""
    model = dacli.pretrain(_open(source), settings=LEARNERS[learner], seed=seed)
    return dacli.adapt(model, source=_open(source), target=_open(target), seed=seed)


def _accuracy(target: dacli.Features, model: dacli.Model) -> float:
    return 100 * dacli.eval(target, model=model)["accuracy_unqueried"]
