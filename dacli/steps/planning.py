"""Which recipe a training step follows, and whether it can work on this data."""

from dacli.errors import DacliError, UsageError
from dacli.formats.features import Features
from dacli.models.model import Model
from dacli.progress import log
from dacli.recipes import Changes, RecipeLike, choose_recipe, customise
from dacli.recipes.schema import Recipe
from dacli.steps.inputs import Data
from dacli.training.terms import Objective, Term


def source_recipe(
    source: Data, given: RecipeLike | None, flags: Changes, settings: Changes | None
) -> Recipe:
    """The recipe for a new model. A feature file brings the one that it was embedded with."""
    is_features = isinstance(source, Features)
    base = choose_recipe(
        given, source.recipe if isinstance(source, Features) else None, source.origin
    )
    recipe = customise(base, flags, settings)
    if is_features and recipe.backbone != base.backbone:
        raise UsageError(f"{source.origin} holds features, so their backbone cannot be changed.")
    if not (is_features or recipe.backbone.pretrained or recipe.train.finetune):
        raise UsageError("A backbone that starts random needs train.finetune = true.")
    return recipe


def model_recipe(
    model: Model, given: RecipeLike | None, flags: Changes, settings: Changes | None
) -> Recipe:
    """The recipe to go on with. Whichever it is, the model keeps its backbone and its head."""
    built = {"backbone": model.recipe.backbone, "head": model.recipe.head}
    base = choose_recipe(given, model.info.recipe, model.origin).model_copy(update=built)
    recipe = customise(base, flags, settings)
    if (recipe.backbone, recipe.head) != (base.backbone, base.head):
        raise UsageError(f"The backbone and the head of {model.origin} were fixed by `pretrain`.")
    return recipe


def check_objective(recipe: Recipe, source: Data | None, target: Data) -> None:
    method = recipe.method("objective")
    if source is None and "source" in method.needs:
        raise UsageError(f"{method.name} needs --source. Without it, use --objective propagate.")
    stored = [data for data in (source, target) if isinstance(data, Features)]
    if stored and _augments(recipe):
        raise UsageError(
            f"{method.name} augments images, and {stored[0].origin} holds features. "
            "Give the images, or use --objective mme."
        )


def check_strategy(recipe: Recipe, **given: object) -> None:
    """`given` has the values of --model and --source, where they may be missing."""
    method = recipe.method("strategy")
    if lacking := [f"--{key}" for key in given if key in method.needs and given[key] is None]:
        raise UsageError(
            f"{method.name} needs {' and '.join(lacking)}. Without, use --strategy herding."
        )


def sgd_objective(recipe: Recipe) -> Objective:
    method = recipe.method("objective")
    objective = method.load()(recipe.options_of(method), recipe.train)
    if not isinstance(objective, Objective):
        raise DacliError(f"{method.name} must return an Objective.")
    for name, term in objective.terms.items():
        if not term.streams and type(term).forward is not Term.forward:
            raise DacliError(f"The term {name!r} of {method.name} has no `streams` to run on.")
    return objective


def _augments(recipe: Recipe) -> bool:
    """Asked of the terms, since those that need images may be switched off."""
    return not recipe.method("objective").direct and sgd_objective(recipe).augments


def trains_on_images(recipe: Recipe, source: Data | None, target: Data) -> bool:
    """Whether each step of adaptation passes images through the backbone."""
    method = recipe.method("objective")
    if method.direct or isinstance(source, Features) or isinstance(target, Features):
        return False
    return recipe.train.finetune or _augments(recipe)


def warn_of_unused_epochs(epochs: float | None, direct: bool) -> None:
    if epochs is not None and direct:
        log.warning("--epochs has no effect here: the head is solved for, with no SGD.")
