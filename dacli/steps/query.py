import numpy as np
import torch

from dacli.errors import BudgetError
from dacli.formats.features import Features
from dacli.formats.files import StrPath
from dacli.formats.lists import IndexList, Item
from dacli.models.model import ModelLike
from dacli.pool import Picks, Pool
from dacli.recipes import Changes, RecipeLike, choose_recipe, customise
from dacli.seeds import derive_seed
from dacli.steps.budget import parse_budget
from dacli.steps.inputs import DataLike, Lists, open_data, open_lists
from dacli.steps.knowledge import Knowledge
from dacli.steps.outputs import check_output
from dacli.steps.pooling import item_for, list_for, make_pool
from dacli.steps.scoring import logits_of, scored
from dacli.training.compute import choose_compute

_GUESSES = 5


def query(
    features: DataLike,
    *,
    budget: int | str,
    output: StrPath | None = None,
    strategy: str | None = None,
    labels: Lists = (),
    model: ModelLike | None = None,
    source: DataLike | None = None,
    recipe: RecipeLike | None = None,
    settings: Changes | None = None,
    seed: int = 0,
    device: str = "auto",
    precision: str = "auto",
) -> IndexList:
    """The rows most worth a person's time, best first."""
    compute = choose_compute(device, precision)
    lists = open_lists(labels)
    check_output(output, [features, model, source, recipe, *lists])
    data = scored(open_data(features), model, compute)
    if source is not None:
        open_data(source)  # no strategy reads it yet, but a wrong path should not pass unseen
    base = choose_recipe(recipe, data.recipe, data.origin)
    recipe = customise(base, {"query.strategy": strategy}, settings, "strategy")
    method = recipe.method("strategy")
    options = recipe.options_of(method.name)
    if "logits" in method.needs:
        logits_of(data, method.name)

    knowledge = Knowledge(data, data.classes, data.learned, lists)
    asked = knowledge.asked
    if data.logits is not None:
        asked &= ~knowledge.worth_asking_again(data.logits.argmax(1))
    rows = data.blind_order[knowledge.pseudo[data.blind_order] < 0]
    count, left = parse_budget(budget, len(data), len(data.classes)), int((~asked[rows]).sum())
    if not 0 <= count <= left:
        raise BudgetError(count, left)

    items = []
    if count:
        pool = make_pool(data, rows, knowledge.answers, asked, compute)
        generator = torch.Generator().manual_seed(
            derive_seed(seed, "query", knowledge.answer_count)
        )
        distinct = min(count, int(pool.candidates.sum()))
        picks: Picks = method.load()(pool, distinct, generator, options)
        _check(picks, pool, distinct, method.name)
        copies = (~pool.asked & ~pool.candidates).nonzero()[: count - distinct, 0]
        chosen = rows[torch.cat([picks.rows, copies]).numpy()].tolist()
        scores = picks.scores.tolist() + [None] * len(copies)
        items = [_pick(data, row, score) for row, score in zip(chosen, scores, strict=True)]

    made_by = {"strategy": method.name, "seed": seed, "options": options.model_dump()}
    result = list_for(data, "picks", made_by, items)
    if output is not None:
        result.save(output)
    return result


def _check(picks: Picks, pool: Pool, budget: int, name: str) -> None:
    exact = len(picks.rows) == len(picks.rows.unique()) == budget
    if not (exact and pool.candidates[picks.rows].all() and picks.scores.isfinite().all()):
        raise RuntimeError(f"{name} must give {budget} distinct candidates, with finite scores.")


def _pick(data: Features, row: int, score: float | None) -> Item:
    item = item_for(data, row, score)
    if data.logits is not None:
        chances = torch.from_numpy(data.logits[row]).softmax(0).numpy()
        likeliest = np.argsort(-data.logits[row], kind="stable")[:_GUESSES]
        item.top = [(data.classes[k], round(float(chances[k]), 4)) for k in likeliest]
    return item
