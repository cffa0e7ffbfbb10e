import torch

from dacli.catalogue.method import Method
from dacli.errors import DacliError
from dacli.formats.files import StrPath
from dacli.formats.lists import IndexList
from dacli.models.model import ModelLike, load_model
from dacli.pool import Pool, PseudoLabels
from dacli.recipes import Changes, RecipeLike, choose_recipe, customise
from dacli.steps.inputs import DataLike, Lists, open_data, open_lists
from dacli.steps.knowledge import Knowledge
from dacli.steps.outputs import check_output
from dacli.steps.pooling import item_for, list_for, make_pool
from dacli.steps.scoring import logits_of, scored
from dacli.training.compute import choose_compute


@torch.no_grad()
def pseudolabel(
    features: DataLike,
    *,
    output: StrPath | None = None,
    method: str | None = None,
    labels: Lists = (),
    model: ModelLike | None = None,
    recipe: RecipeLike | None = None,
    settings: Changes | None = None,
    device: str = "auto",
    precision: str = "auto",
) -> IndexList:
    """Labels for the rows that need no person. Rows that a person was asked about get none."""
    compute = choose_compute(device, precision)
    lists = open_lists(labels)
    check_output(output, [features, model, recipe, *lists])
    model = None if model is None else load_model(model)
    data = scored(open_data(features), model, compute)
    base = choose_recipe(recipe, data.recipe, data.origin)
    recipe = customise(base, {"pseudolabel.method": method}, settings, "labeler")
    labeler = recipe.method("labeler")
    options = recipe.options_of(labeler)
    logits_of(data, labeler.name)

    knowledge = Knowledge(data, data.classes, data.learned, lists)
    pool = make_pool(data, data.blind_order, knowledge.answers, knowledge.asked, model, compute)
    found = _checked(labeler.load()(pool, options), pool, labeler)
    kept = (found.labels >= 0) & ~pool.asked
    columns = data.blind_order[kept.numpy()], found.labels[kept], found.scores[kept]
    items = []
    for row, label, score in sorted(zip(*(column.tolist() for column in columns), strict=True)):
        items.append(item_for(data, row, score))
        items[-1].label = data.classes[label]

    made_by: dict[str, object] = {
        "labeler": labeler.name,
        "options": options.model_dump(mode="json"),
    }
    result = list_for(data, data.classes, "pseudo", made_by, items)
    if output is not None:
        result.save(output)
    return result


def _checked(found: object, pool: Pool, method: Method) -> PseudoLabels:
    if not isinstance(found, PseudoLabels):
        raise DacliError(f"{method.name} must return PseudoLabels(labels, scores).")
    labels, scores = (torch.as_tensor(each).cpu() for each in found)
    whole = labels.shape == scores.shape == pool.asked.shape and not labels.is_floating_point()
    if not (whole and labels.max() < pool.class_count and scores[labels >= 0].isfinite().all()):
        raise DacliError(f"{method.name} must give every row a class or -1, and a finite score.")
    return PseudoLabels(labels, scores)
