"""A run's rounds, made of the steps that a shell script would call."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict, TypeVar

from dacli.errors import BudgetError
from dacli.formats.features import Features, read_features
from dacli.formats.files import write_text
from dacli.formats.lists import IndexList
from dacli.images.find import Images
from dacli.models.model import Model, load_model
from dacli.progress import log
from dacli.recipes.schema import Recipe
from dacli.steps.adapt import adapt
from dacli.steps.embed import embed
from dacli.steps.eval import eval
from dacli.steps.inputs import Data, open_list
from dacli.steps.label import label
from dacli.steps.planning import trains_on_images
from dacli.steps.predict import predict
from dacli.steps.pretrain import pretrain
from dacli.steps.pseudolabel import pseudolabel
from dacli.steps.query import query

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

    def run(self, model: Model | None, sizes: list[int]) -> list[dict[str, Any]]:
        on_images = trains_on_images(self.recipe, self.source, self.target)
        if self.recipe.train.finetune and isinstance(self.target, Images):
            model = model or self.pretrain()  # it changes the backbone, so it comes before `embed`
        if not on_images and self.source is not None:
            self.source = self.embed_once("source", self.source, model)
        model = model or self.pretrain()
        if not on_images:
            self.target = self.embed_once("target", self.target, model)
        features = self.embed("source", model)
        results = [self.score("Source model", features, spent=0)]
        if self.recipe.run.pseudolabel:
            self.lists.append(self.pseudolabel(features))

        # Counted from this run's start, where `adapt --finish` would count from the model's.
        warm_up = self.recipe.run.warm_up or not sizes
        epochs = [self.recipe.adapt.interval if warm_up or n else 0 for n in range(len(sizes))]
        epochs.append(self.recipe.adapt.epochs_to_finish(sum(epochs)))
        if warm_up:
            model = self.adapt("round0", model, epochs[0])
            features = self.embed("round0", model)
        if not sizes:
            results.append(self.score("Adapted", features, spent=0))
        for number, size in enumerate(sizes, start=1):
            stage = f"round{number}"
            answers = self.ask(stage, features, model, size)
            self.lists.append(answers)
            model = self.adapt(stage, model, epochs[number])
            features = self.embed(stage, model)
            spent = results[-1]["labels"] + len(answers.items)
            results.append(self.score(f"Round {number} of {len(sizes)}", features, spent))

        self.once("model.safetensors", Path, model.save)
        self.once("predictions.csv", Path, lambda path: predict(features, output=path))
        text = json.dumps({"rounds": results}, indent=1) + "\n"
        self.once("results.json", Path, lambda path: write_text(path, text))
        return results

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
        return self.once(
            f"{domain}.h5",
            read_features,
            lambda path: embed(
                data,
                output=path,
                model=model,
                recipe=None if model else self.recipe,
                keep_labels=domain == "source",
                **self.hardware,
            ),
        )

    def pretrain(self) -> Model:
        source = self.source
        assert source is not None
        return self.once(
            "source/model.safetensors",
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
            f"{stage}/model.safetensors",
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

    def ask(self, stage: str, features: Features, model: Model, size: int) -> IndexList:
        def pick(path: Path, budget: int = size) -> None:
            try:
                query(
                    features,
                    output=path,
                    budget=budget,
                    labels=self.lists,
                    model=model,
                    source=self.source,
                    recipe=self.recipe,
                    seed=self.seed,
                    **self.hardware,
                )
            except BudgetError as error:  # pseudo-labels and copies have taken the rest
                log.warning("Only %d rows are left to ask about in this round.", error.left)
                pick(path, error.left)

        truth = self.truth
        assert truth is not None
        picks = self.once(f"{stage}/picks.json", open_list, pick)
        return self.once(
            f"{stage}/answers.json",
            open_list,
            lambda path: label(picks, output=path, truth=truth, one_bit=self.recipe.run.one_bit),
        )

    def score(self, title: str, features: Features, spent: int) -> dict[str, Any]:
        if self.truth is None:
            return {"labels": spent}
        metrics = eval(features, labels=self.lists, truth=self.truth)
        log.info("%s: %d labels, %.1f%% right.", title, spent, 100 * metrics["accuracy"])
        return {"labels": spent, **metrics}
