import math
from collections.abc import Iterable

from dacli.errors import UsageError
from dacli.formats.files import StrPath
from dacli.formats.lists import IndexList
from dacli.models.growth import grown
from dacli.models.model import Model, ModelLike, load_model
from dacli.progress import log
from dacli.recipes import Changes, RecipeLike
from dacli.recipes.schema import Recipe
from dacli.seeds import derive_seed
from dacli.steps.hashes import hash_data, hash_model, hash_of, settings_of
from dacli.steps.inputs import Data, DataLike, Lists, open_data, open_lists
from dacli.steps.knowledge import Knowledge, classes_with, declaration
from dacli.steps.outputs import check_output
from dacli.steps.planning import check_objective, model_recipe, warn_of_unused_epochs
from dacli.steps.sgd import adapt_by_sgd
from dacli.steps.solving import adapt_directly
from dacli.training.checkpoints import Checkpoints
from dacli.training.compute import choose_compute


def adapt(
    model: ModelLike,
    *,
    target: DataLike,
    source: DataLike | None = None,
    labels: Lists = (),
    new_classes: Iterable[str] = (),
    output: StrPath | None = None,
    objective: str | None = None,
    epochs: float | None = None,
    finish: bool = False,
    recipe: RecipeLike | None = None,
    settings: Changes | None = None,
    seed: int = 0,
    device: str = "auto",
    precision: str = "auto",
) -> Model:
    """Adapt a model to the target and all that is known of it.

    An objective that uses SGD goes on for the recipe's interval between rounds, or `epochs`, or to
    `finish` the schedule. A direct one has no schedule. The model gains each class that an
    answer names and that `new_classes` or a list declares.
    """
    compute = choose_compute(device, precision)
    lists = open_lists(labels)
    check_output(output, [model, source, target, recipe, *lists], "model")
    model, target = load_model(model), open_data(target)
    source = None if source is None else open_data(source)
    recipe = model_recipe(model, recipe, {"adapt.objective": objective}, settings)
    warn_of_unused_epochs(epochs, recipe.method("objective").direct)
    epochs = _epochs(model, recipe, epochs, finish)
    check_objective(recipe, source, target)
    lists.append(declaration(new_classes))
    model = grown(model, _answered_classes(model, target, lists))
    lists = [each.model_copy(update={"new_classes": []}) for each in lists]
    knowledge = Knowledge(target, model.classes, model.info.learned, lists)
    checkpoints = Checkpoints(
        output,
        lambda: (
            {
                "model": hash_model(model),
                "source": hash_data(source, with_labels=True),
                "target": hash_data(target, with_labels=False),
                "set of labels": hash_of(knowledge.learned().model_dump(mode="json")),
                "seed": seed,
                "number of epochs": epochs,
            }
            | settings_of(recipe, "augment", "train", "adapt", recipe.adapt.objective)
        ),
        compute,
    )

    method = recipe.method("objective")
    message = "Adapting by %s, with %d answers and %d pseudo-labels."
    log.info(message, method.name, knowledge.answer_count, (knowledge.pseudo >= 0).sum())
    given = model, source, target, knowledge, recipe, compute
    own_seed = derive_seed(seed, "adapt", knowledge.answer_count)
    if method.direct:
        fitted = adapt_directly(*given, own_seed)
    else:
        fitted = adapt_by_sgd(*given, own_seed, epochs, checkpoints)
    changes = {"recipe": recipe.to_dict(), "learned": knowledge.learned()}
    adapted = Model(fitted.info.model_copy(update=changes), fitted.tensors)
    checkpoints.finish(adapted)
    return adapted


def _answered_classes(model: Model, target: Data, lists: list[IndexList]) -> list[str]:
    """A new class joins only with an answer. With none, it could take over any cluster."""
    if not (new := classes_with(model.classes, lists)[len(model.classes) :]):
        return model.classes
    learned = Knowledge(target, model.classes, model.info.learned, lists).learned()
    named = {
        name for item in learned.answers + learned.pseudo for name in (item.label, *item.refused)
    }
    for name in new:
        log.info("Adding the class %r." if name in named else "No answer is %r yet.", name)
    return model.classes + [name for name in new if name in named]


def _epochs(model: Model, recipe: Recipe, epochs: float | None, finish: bool) -> float:
    if epochs is None:
        return recipe.adapt.epochs_to_finish(model.info.epoch) if finish else recipe.adapt.interval
    if finish:
        raise UsageError("Give --epochs or --finish, not both.")
    if not 0 <= epochs < math.inf:
        raise UsageError(f"--epochs must be 0 or more, not {epochs}.")
    return epochs
