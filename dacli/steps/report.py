from collections import Counter
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from dacli.annotate.task import id_of, key_of
from dacli.errors import DacliError, InputError
from dacli.formats.features import Features
from dacli.formats.files import StrPath
from dacli.formats.lists import IndexList
from dacli.formats.manifest import MODEL
from dacli.formats.writing import write_text
from dacli.images.previews import THUMBNAIL, data_uris
from dacli.models.model import Model, load_model
from dacli.progress import log
from dacli.reporting import THUMBNAILS_PER_ROUND, ClassRow, Pick, Report, render
from dacli.reporting.map import Domain, map_of
from dacli.steps.albums import image_files
from dacli.steps.audit import Estimate
from dacli.steps.confusions import main_confusions
from dacli.steps.eval import eval
from dacli.steps.inputs import Data, DataLike, ListLike, open_data, open_list
from dacli.steps.knowledge import declaration
from dacli.steps.matching import class_numbers
from dacli.steps.outputs import check_output
from dacli.steps.predict import predict
from dacli.steps.run.record import Record
from dacli.steps.run.results import Outcome, outcomes
from dacli.steps.scoring import scored
from dacli.training.compute import Compute, choose_compute

# The map's layout takes seconds for each thousand points.
_TARGET_POINTS, _SOURCE_POINTS, _PICK_POINTS = 1000, 400, 600


def report(
    folder: StrPath,
    *,
    output: StrPath | None = None,
    audit: ListLike | None = None,
    source: DataLike | None = None,
    target: DataLike | None = None,
    device: str = "auto",
    precision: str = "auto",
) -> str:
    """A run as one HTML page. `source` and `target` are for inputs that have moved since.

    It reads no truth: with one, the run's folder already holds what `eval` said.
    """
    compute = choose_compute(device, precision)
    check_output(output, [audit, source, target, *Path(folder).glob("*/*.json")])
    source, target = (None if each is None else open_data(each) for each in (source, target))
    record = Record(Path(folder))
    model, rounds, results = load_model(record.newest / MODEL), record.rounds(), record.results()
    if (data := record.data("target", target)) is None:
        raise InputError(f"{folder}: does not say where its target is. Give it as --target.")
    pool = scored(data, model, compute)
    root = None if target is None else target.root
    picked = [key_of(pick) for picks, _ in rounds for pick in picks.items]
    sample, marked = _target_sample(pool, picked)
    guesses = [outcome for each in rounds for outcome in outcomes(*each).values()]
    content = Report(
        name=Path(folder).resolve().name,
        recipe=model.recipe.name,
        backbone=model.info.backbone.name if model.info.backbone else None,
        count=len(pool),
        planned_rounds=len(record.manifest.round_sizes),
        warmed_up=(record.folder / "round0").exists(),
        results=results,
        audits={} if audit is None else _audits(record, pool, open_list(audit)),
        classes=_class_rows(pool, guesses, results[-1]),
        pick_confusions=main_confusions((label, guess) for guess, label in guesses if label),
        picks=[_picks(picks, answers, root) for picks, answers in rounds],
        map=map_of(sample, _source_sample(record, source, model, compute), marked),
    )
    page = render(content)
    if output is not None:
        write_text(output, page)
    return page


def _audits(record: Record, pool: Features, audit: IndexList) -> dict[int, Estimate]:
    """By the labels spent. What the newest model has not learned from, no earlier one has."""
    found, results = {}, record.results()
    known = declaration(pool.classes)  # some may be new to the earlier models
    for stage, result in zip(record.stages[:-1], results, strict=False):
        if (stage / "target.h5").exists():
            found[result["labels"]] = eval(stage / "target.h5", audit=audit, labels=known)
        elif (stage / MODEL).exists():
            found[result["labels"]] = eval(pool, model=stage / MODEL, audit=audit, labels=known)
    return found | {results[-1]["labels"]: eval(pool, audit=audit)}


def _domain(data: Features, classes: list[str]) -> Domain:
    return Domain(data.features if data.embeddings is None else data.embeddings, data.ids, classes)


def _target_sample(pool: Features, picked: list[str]) -> tuple[Domain, int]:
    """The picks, which come first and are counted, and a uniform sample of the rest."""
    rows = [pool.rows_of_digest[key][0] for key in picked if key in pool.rows_of_digest]
    if picked and not rows:
        raise InputError(f"{pool.origin} is not the run's target: it has none of the picks.")
    rows = list(dict.fromkeys(rows))[:_PICK_POINTS]
    others = pool.blind_order[~np.isin(pool.blind_order, rows)][:_TARGET_POINTS]
    sample = pool.take(np.array([*rows, *others]))
    return _domain(sample, [each.label for each in predict(sample)]), len(rows)


def _source_sample(
    record: Record, given: Data | None, model: Model, compute: Compute
) -> Domain | None:
    try:
        source = record.data("source", given)
    except InputError as error:
        log.warning("The map leaves out the source. %s", error)
        return None
    if source is None or not (rows := [r for r in source.blind_order if source.labels[r]]):
        return None
    sample = scored(source.take(np.array(rows[:_SOURCE_POINTS])), model, compute)
    return _domain(sample, [model.classes[k] for k in class_numbers(sample, model.classes)])


def _class_rows(pool: Features, guesses: list[Outcome], result: dict[str, Any]) -> list[ClassRow]:
    confidences: dict[str, list[float]] = {name: [] for name in pool.classes}
    for each in predict(pool):
        confidences[each.label].append(each.confidence)
    given, guessed = Counter(e.label for e in guesses), Counter(e.guess for e in guesses)
    wrong = Counter(each.guess for each in guesses if each.is_wrong)
    return [
        ClassRow(
            name=name,
            predicted=len(found),
            confidence=fmean(found) if found else None,
            answers=given[name],
            guessed=guessed[name],
            wrong=wrong[name],
            truth=result.get("per_class", {}).get(name),
        )
        for name, found in confidences.items()
    ]


def _picks(picks: IndexList, answers: IndexList, root: Path | None) -> list[Pick]:
    first = picks.model_copy(update={"items": picks.items[:THUMBNAILS_PER_ROUND]})
    thumbnails: dict[str, str] = {}
    if root or picks.root:
        try:
            files = image_files(first, root)
            uris = data_uris([path for _, path in files], THUMBNAIL)
            thumbnails = {key_of(item): uri for (item, _), uri in zip(files, uris, strict=True)}
        except DacliError:
            log.warning("%s: its images are not found. Give them as --target.", picks.origin)
    wrong = {key: each.guess for key, each in outcomes(picks, answers).items() if each.is_wrong}
    given = {key_of(answer): answer for answer in answers.items}
    return [
        Pick(
            id=id_of(pick),
            wrong_guess=wrong.get(key_of(pick)),
            answer=given.get(key_of(pick)),
            thumbnail=thumbnails.get(key_of(pick)),
        )
        for pick in picks.items
    ]
