from dataclasses import replace

import torch

from dacli.catalogue.method import Method
from dacli.errors import BudgetError, DacliError, UsageError
from dacli.formats.files import StrPath
from dacli.formats.lists import IndexList
from dacli.models.model import ModelLike, load_model
from dacli.pool import Picks, Pool
from dacli.recipes import Changes, RecipeLike, choose_recipe, customise
from dacli.seeds import derive_seed
from dacli.steps.audit import draw_audit
from dacli.steps.budget import parse_budget
from dacli.steps.inputs import DataLike, Lists, open_data, open_lists
from dacli.steps.knowledge import Knowledge
from dacli.steps.outputs import check_output
from dacli.steps.planning import check_strategy
from dacli.steps.pooling import item_for, labelled_source, list_for, make_pool
from dacli.steps.scoring import logits_of, memory_of, scored
from dacli.training.compute import choose_compute


@torch.no_grad()
def query(
    features: DataLike,
    *,
    budget: int | str,
    output: StrPath | None = None,
    strategy: str | None = None,
    audit: bool = False,
    labels: Lists = (),
    model: ModelLike | None = None,
    source: DataLike | None = None,
    recipe: RecipeLike | None = None,
    settings: Changes | None = None,
    seed: int = 0,
    device: str = "auto",
    precision: str = "auto",
) -> IndexList:
    """The rows most worth a person's time, best first. For an `audit`, a uniform sample."""
    compute = choose_compute(device, precision)
    lists = open_lists(labels)
    check_output(output, [features, model, source, recipe, *lists])
    data, model = open_data(features), None if model is None else load_model(model)
    if audit:
        if strategy or recipe or settings:
            raise UsageError("An audit is uniform, so it takes no --strategy, --recipe or --set.")
        return _saved(draw_audit(data, *memory_of(data, model), lists, budget, seed), output)
    source = None if source is None else open_data(source)
    stored = model.info.recipe if model else getattr(data, "recipe", None)
    base = choose_recipe(recipe, stored, (model or data).origin)
    recipe = customise(base, {"query.strategy": strategy}, settings, "strategy")
    check_strategy(recipe, model=model, source=source)
    data = scored(data, model, compute)
    method = recipe.method("strategy")
    options = recipe.options_of(method)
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
        labelled = None
        if source is not None and "source" in method.needs:
            labelled = labelled_source(source, data, model, compute)
        pool = make_pool(data, rows, knowledge.answers, asked, model, compute, labelled)
        data.embeddings = None  # the pool has a copy, and a large target's take gigabytes
        generator = torch.Generator().manual_seed(
            derive_seed(seed, "query", knowledge.answer_count)
        )
        distinct = min(count, int(pool.candidates.sum()))
        its_own = replace(pool, asked=pool.asked.clone(), candidates=pool.candidates.clone())
        picks = _checked(
            method.load()(its_own, distinct, generator, options), pool, distinct, method
        )
        copies = (~pool.asked & ~pool.candidates).nonzero()[: count - distinct, 0]
        chosen = rows[torch.cat([picks.rows, copies]).numpy()].tolist()
        scores = picks.scores.tolist() + [None] * len(copies)
        for row, score in zip(chosen, scores, strict=True):
            items.append(item_for(data, row, score))
            items[-1].top = data.likeliest(row, knowledge.refused(data.digests[row]))

    made_by = {"strategy": method.name, "seed": seed, "options": options.model_dump(mode="json")}
    return _saved(list_for(data, data.classes, "picks", made_by, items), output)


def _saved(picks: IndexList, output: StrPath | None) -> IndexList:
    if output is not None:
        picks.save(output)
    return picks


def _checked(picks: object, pool: Pool, budget: int, method: Method) -> Picks:
    if not isinstance(picks, Picks):
        raise DacliError(f"{method.name} must return Picks, such as pool.best(score, budget).")
    rows, scores = (torch.as_tensor(each).cpu() for each in picks)
    exact = rows.shape == scores.shape == rows.unique().shape == (budget,)
    allowed = torch.isin(rows, pool.candidates.nonzero()).all() and not rows.is_floating_point()
    if not (exact and allowed and scores.isfinite().all()):
        raise DacliError(
            f"{method.name} must give {budget} distinct candidates, each with a finite score."
        )
    return Picks(rows, scores)
