"""The steps that a shell script would call, each skipped if its file is in the run's folder."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypedDict, TypeVar

from dacli.errors import BudgetError, InputError
from dacli.formats.feature_reader import read_features
from dacli.formats.features import Features
from dacli.formats.files import read_json
from dacli.formats.lists import IndexList
from dacli.formats.manifest import MODEL, PICKS, PREDICTIONS, RESULT
from dacli.formats.model_file import read_model_info
from dacli.formats.writing import write_json
from dacli.models.model import Model, load_model
from dacli.progress import log
from dacli.recipes.schema import Recipe
from dacli.steps.adapt import adapt
from dacli.steps.embed import backbone_of, embed
from dacli.steps.embedding import embed_into
from dacli.steps.eval import eval
from dacli.steps.inputs import Data, open_list
from dacli.steps.knowledge import Knowledge
from dacli.steps.predict import predict
from dacli.steps.pretrain import pretrain
from dacli.steps.pseudolabel import pseudolabel
from dacli.steps.query import query
from dacli.steps.run.results import in_words
from dacli.training.compute import choose_compute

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

    def publish(self, model: Model, features: Features) -> None:
        model.save(self.folder / MODEL)
        predict(features, output=self.folder / PREDICTIONS)

    def was_corrected(self, stage: str, before: Model) -> bool:
        """Whether the stage has a model that learned other answers than there are now."""
        if not (path := self.folder / stage / MODEL).exists():
            return False
        now = Knowledge(self.target, before.classes, before.info.learned, self.lists).learned()
        return now.answers != read_model_info(path).learned.answers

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
            # With the first model's logits, a command that lacks --model would seem to work.
            finish = partial(replace, recipe=(model.recipe if model else self.recipe).to_dict())
            images = data if domain == "source" else data.without_labels()
            backbone, compute = backbone_of(model or self.recipe), choose_compute(**self.hardware)
            embed_into(path, images, backbone, compute, finish)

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
        found = []
        for path in sorted(self.folder.glob("audit*.json")):
            with suppress(InputError):  # its export or its figures may lie beside it
                found.append(open_list(path))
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
