"""The order of a run's steps, from the source model through each round."""

from typing import Any

from dacli.formats.manifest import MODEL, PREDICTIONS, RESULT, RESULTS, Manifest
from dacli.formats.writing import write_json
from dacli.images.find import Images
from dacli.models.model import Model
from dacli.progress import log
from dacli.recipes.schema import Recipe
from dacli.steps.knowledge import classes_with
from dacli.steps.planning import trains_on_images
from dacli.steps.run.answers import Answerer, Request
from dacli.steps.run.folder import discard_models
from dacli.steps.run.results import page_note, round_changes
from dacli.steps.run.steps import Steps


def run_rounds(
    steps: Steps, model: Model | None, plan: Manifest, answerer: Answerer
) -> list[dict[str, Any]]:
    folder, recipe, sizes = steps.folder, steps.recipe, plan.round_sizes
    model = _source_model(steps, model)
    features = steps.embed("source", model)
    results = [steps.score("source", "Source model", features, {"labels": 0})]
    if recipe.run.pseudolabel:
        steps.lists.append(steps.pseudolabel(features))

    epochs = _epochs(recipe, plan)
    if recipe.run.warm_up or not plan.first_rounds:
        model = steps.adapt("round0", model, epochs[0])
        features = steps.embed("round0", model)
    if not sizes:
        results.append(steps.score("round0", "Adapted", features, {"labels": 0}))
    for number, size in enumerate(sizes, start=1):
        stage, title = f"round{number}", f"Round {number} of {len(sizes)}"
        picks = steps.pick(stage, features, model, size)
        request = Request(
            picks=picks,
            folder=folder / stage,
            one_bit=recipe.run.one_bit,
            new_classes=classes_with([], steps.lists),
            title=title,
            note=page_note(results[-1]),
            is_last=number == len(sizes),
        )
        steps.lists.append(answers := answerer(request))
        if steps.was_corrected(stage, model):
            log.info("%s has changed, so the models from it on are made again.", answers.origin)
            discard_models(folder, range(number, len(sizes) + 1))
        if is_new := not (folder / stage / RESULT).exists():
            (folder / RESULTS).unlink(missing_ok=True)
        model = steps.adapt(stage, model, epochs[number])
        before, features = features, steps.embed(stage, model)
        if is_new and (folder / MODEL).exists():  # from a smaller budget, and now stale
            steps.publish(model, features)
        spent = {"labels": results[-1]["labels"] + len(picks.items)}
        changes = round_changes(before, features, picks, answers)
        results.append(steps.score(stage, title, features, spent | changes))

    if not all((folder / name).exists() for name in (RESULTS, MODEL, PREDICTIONS)):
        steps.publish(model, features)
        write_json(folder / RESULTS, {"rounds": results})
    return results


def _source_model(steps: Steps, model: Model | None) -> Model:
    """On the way, both domains become features, unless training needs their images."""
    on_images = trains_on_images(steps.recipe, steps.source, steps.target)
    if steps.recipe.train.finetune and isinstance(steps.target, Images):
        model = model or steps.pretrain()  # it changes the backbone, so it comes before `embed`
    if not on_images and steps.source is not None:
        steps.source = steps.embed_once("source", steps.source, model)
    model = model or steps.pretrain()
    if not on_images:
        steps.target = steps.embed_once("target", steps.target, model)
    return model


def _epochs(recipe: Recipe, plan: Manifest) -> list[float]:
    """For the warm-up and each round. The first budget's last round finishes the schedule.

    They count from this run's start, where `adapt --finish` would count from the model's.
    """
    interval = recipe.adapt.interval
    early = [interval if recipe.run.warm_up or n else 0 for n in range(plan.first_rounds)]
    return [*early, recipe.adapt.epochs_to_finish(sum(early))] + [interval] * plan.added_rounds
