"""A run's rounds, made of the steps that a shell script would call."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypedDict, TypeVar

from dacli.errors import BudgetError
from dacli.formats.features import Features, read_features
from dacli.formats.files import read_json, write_json
from dacli.formats.lists import IndexList, Learned
from dacli.formats.manifest import MODEL, PICKS, PREDICTIONS, RESULT, RESULTS, Manifest
from dacli.formats.model_file import read_model_info
from dacli.images.find import Images
from dacli.models.model import Model, load_model
from dacli.progress import log
from dacli.recipes.schema import Recipe
from dacli.steps.adapt import adapt
from dacli.steps.embed import embed
from dacli.steps.eval import eval
from dacli.steps.inputs import Data, open_list
from dacli.steps.knowledge import Knowledge, classes_with
from dacli.steps.planning import trains_on_images
from dacli.steps.predict import predict
from dacli.steps.pretrain import pretrain
from dacli.steps.pseudolabel import pseudolabel
from dacli.steps.query import query
from dacli.steps.run_answers import Answerer, Request
from dacli.steps.run_folder import discard_models
from dacli.steps.run_results import in_words, page_note, round_changes

T = TypeVar("T")


class Hardware(TypedDict):
    device: str
    precision: str


@dataclass
class Steps:
    folder: Path
    source: Data | None
    target: Data
    truth: Data | None
    lists: list[IndexList]
    recipe: Recipe
    seed: int
    hardware: Hardware
    answerer: Answerer

    def run(self, model: Model | None, plan: Manifest) -> list[dict[str, Any]]:
        on_images = trains_on_images(self.recipe, self.source, self.target)
        if self.recipe.train.finetune and isinstance(self.target, Images):
            model = model or self.pretrain()  # it changes the backbone, so it comes before `embed`
        if not on_images and self.source is not None:
            self.source = self.embed_once("source", self.source, model)
        model = model or self.pretrain()
        if not on_images:
            self.target = self.embed_once("target", self.target, model)
        features = self.embed("source", model)
        results = [self.score("source", "Source model", features, {"labels": 0})]
        if self.recipe.run.pseudolabel:
            self.lists.append(self.pseudolabel(features))

        sizes, epochs = plan.round_sizes, self.epochs(plan)
        if self.recipe.run.warm_up or not plan.first_rounds:
            model = self.adapt("round0", model, epochs[0])
            features = self.embed("round0", model)
        if not sizes:
            results.append(self.score("round0", "Adapted", features, {"labels": 0}))
        for number in range(1, len(sizes) + 1):
            stage, title = f"round{number}", f"Round {number} of {len(sizes)}"
            picks = self.pick(stage, features, model, sizes[number - 1])
            answers = self.answerer(
                Request(
                    picks=picks,
                    folder=self.folder / stage,
                    one_bit=self.recipe.run.one_bit,
                    new_classes=classes_with([], self.lists),
                    title=title,
                    note=page_note(results[-1]),
                    is_last=number == len(sizes),
                )
            )
            self.lists.append(answers)
            if self.was_corrected(stage, model):
                log.info("%s has changed, so the models from it on are made again.", answers.origin)
                discard_models(self.folder, range(number, len(sizes) + 1))
            is_new = not (self.folder / stage / RESULT).exists()
            model = self.adapt(stage, model, epochs[number])
            before, features = features, self.embed(stage, model)
            if is_new and (self.folder / MODEL).exists():  # from a smaller budget, and now stale
                self.publish(model, features)
            spent = {"labels": results[-1]["labels"] + len(picks.items)}
            changes = round_changes(before, features, picks, answers)
            results.append(self.score(stage, title, features, spent | changes))

        if not all((self.folder / name).exists() for name in (RESULTS, MODEL, PREDICTIONS)):
            self.publish(model, features)
            write_json(self.folder / RESULTS, {"rounds": results})
        return results

    def publish(self, model: Model, features: Features) -> None:
        model.save(self.folder / MODEL)
        predict(features, output=self.folder / PREDICTIONS)

    def was_corrected(self, stage: str, before: Model) -> bool:
        """Whether the stage has a model that learned other answers than there are now."""
        if not (path := self.folder / stage / MODEL).exists():
            return False
        now = Knowledge(self.target, before.classes, before.info.learned, self.lists).learned()
        return now.answers != read_model_info(path).learned.answers

    def epochs(self, plan: Manifest) -> list[float]:
        """For the warm-up and each round. The first budget's last round finishes the schedule.

        They count from this run's start, where `adapt --finish` would count from the model's.
        """
        settings, warm_up = self.recipe.adapt, self.recipe.run.warm_up
        early = [settings.interval if warm_up or n else 0 for n in range(plan.first_rounds)]
        return [
            *early,
            settings.epochs_to_finish(sum(early)),
            *[settings.interval] * plan.added_rounds,
        ]

    def once(self, name: str, read: Callable[[Path], T], step: Callable[[Path], object]) -> T:
        """Run the step unless its file is there. Outputs appear whole, so there means finished."""
        path = self.folder / name
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            step(path)
        return read(path)

    def embed_once(self, domain: str, data: Data, model: Model | None) -> Features:
        """With a backbone that never changes, every later step works on feature files."""
        if isinstance(data, Features):
            return data

        def step(path: Path) -> None:
            recipe, keep = None if model else self.recipe, domain == "source"
            found = embed(data, model=model, recipe=recipe, keep_labels=keep, **self.hardware)
            # With the first model's logits, a command that lacks --model would seem to work.
            replace(found, embeddings=None, logits=None, classes=[], learned=Learned()).save(path)

        return self.once(f"{domain}.h5", read_features, step)

    def pretrain(self) -> Model:
        source = self.source
        assert source is not None
        return self.once(
            f"source/{MODEL}",
            load_model,
            lambda path: pretrain(
                source, output=path, recipe=self.recipe, seed=self.seed, **self.hardware
            ),
        )

    def embed(self, stage: str, model: Model) -> Features:
        def step(path: Path | None) -> Features:
            return embed(self.target, output=path, model=model, keep_labels=False, **self.hardware)

        if isinstance(self.target, Features):  # only the head runs, so there is nothing to keep
            return step(None)
        return self.once(f"{stage}/target.h5", read_features, step)

    def pseudolabel(self, features: Features) -> IndexList:
        return self.once(
            "source/pseudo.json",
            open_list,
            lambda path: pseudolabel(
                features,
                output=path,
                labels=self.lists,
                recipe=self.recipe,
                **self.hardware,
            ),
        )

    def adapt(self, stage: str, model: Model, epochs: float) -> Model:
        return self.once(
            f"{stage}/{MODEL}",
            load_model,
            lambda path: adapt(
                model,
                output=path,
                source=self.source,
                target=self.target,
                labels=self.lists,
                epochs=None if self.recipe.method("objective").direct else epochs,
                recipe=self.recipe,
                seed=self.seed,
                **self.hardware,
            ),
        )

    def pick(self, stage: str, features: Features, model: Model, size: int) -> IndexList:
        def step(path: Path, budget: int = size) -> None:
            try:
                query(
                    features,
                    output=path,
                    budget=budget,
                    labels=self.lists + self.audits(),
                    model=model,
                    source=self.source,
                    recipe=self.recipe,
                    seed=self.seed,
                    **self.hardware,
                )
            except BudgetError as error:  # pseudo-labels, audits and copies have taken the rest
                log.warning("Only %d rows are left to ask about in this round.", error.left)
                step(path, error.left)

        return self.once(f"{stage}/{PICKS}", open_list, step)

    def audits(self) -> list[IndexList]:
        """Those kept in the run's folder. Picking one of their images would spoil them."""
        found = (open_list(path) for path in sorted(self.folder.glob("audit*.json")))
        return [each for each in found if each.kind == "picks"]

    def score(
        self, stage: str, title: str, features: Features, counts: dict[str, int]
    ) -> dict[str, Any]:
        def step(path: Path) -> None:
            result: dict[str, object] = {**counts}
            if self.truth is not None:
                result |= eval(features, labels=self.lists, truth=self.truth)
            write_json(path, result)

        result = self.once(f"{stage}/{RESULT}", read_json, step)
        if words := in_words(result):
            log.info("%s: %d labels, %s.", title, result["labels"], words)
        return result
