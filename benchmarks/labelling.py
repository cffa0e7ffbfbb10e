"""The labelling tables in docs/results.md: audits, new classes, and speed.

    python benchmarks/labelling.py SOURCE.h5 TARGET.h5

Both files come from `dacli embed` of class folders, which must still be there. The last table is a
timing, so leave the machine idle.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from urllib.request import Request, urlopen

import numpy as np
from default_recipe import seconds
from PIL import Image
from printing import header, row

import dacli
from dacli.formats.lists import Item
from dacli.images.find import file_digest
from dacli.progress import log

AUDITS = 1000
BUDGET = "2/class"
MODEL = "run/model.safetensors"


def audits(source: dacli.Features, target: dacli.Features) -> None:
    header("model | true accuracy | answers | covered | mean estimate | mean width")
    for name, model in (("source", "run/source/model.safetensors"), ("adapted", MODEL)):
        data = dacli.embed(target, model=model)
        truth = dacli.eval(data)["accuracy_unqueried"]
        for size in (50, 200):
            drawn = (dacli.query(data, audit=True, budget=size, seed=n) for n in range(AUDITS))
            found = [dacli.eval(data, audit=dacli.label(each, truth=data)) for each in drawn]
            low, high = np.array([each["interval"] for each in found]).T
            means = (low <= truth) & (truth <= high), [f["estimate"] for f in found], high - low
            row(
                [name, f"{100 * truth:.1f}", str(size), *(f"{100 * np.mean(m):.1f}" for m in means)]
            )


def new_classes(source: dacli.Features, target: dacli.Features) -> None:
    """Each class in turn is taken out of the source, and declared."""
    recalls: dict[int, list[float]] = {}
    for name in source.label_names:
        kept = source.take(np.flatnonzero(np.array(source.labels) != name))
        kept = replace(kept, label_names=[each for each in source.label_names if each != name])
        with tempfile.TemporaryDirectory() as folder:
            domains = {"source": kept, "target": target, "truth": target}
            last = dacli.run(**domains, budget=BUDGET, new_classes=[name], output=folder)[-1]
            answers = dacli.load_model(f"{folder}/model.safetensors").info.learned.answers
        count = sum(each.label == name for each in answers)
        recalls.setdefault(min(count, 3), []).append(last["per_class"][name]["accuracy"])
    header("answers of the new class | classes | mean recall | lowest")
    for count, found in sorted(recalls.items()):
        figures = (f"{100 * each(found):.0f}" for each in (np.mean, np.min))
        row([f"{count}{'+' * (count == 3)}", str(len(found)), *figures])


def speed(source: dacli.Features, target: dacli.Features) -> None:
    dacli.query(target, model=MODEL, budget=20, output="small.json")
    dacli.query(target, model=MODEL, budget=min(1000, len(target) // 2), output="many.json")
    write_photographs(dacli.open_list("small.json"), "large.json")
    lists, examples = ["small.json", "many.json", "large.json"], source.origin
    header("step | 20 picks | 1,000 picks | 20 of 12 megapixels")
    pages = [page_times(each, examples) for each in lists]
    for number, step in enumerate(["the page opens", "an image loads", "an answer is saved"]):
        row([step, *(f"{each[number]:.3f}" for each in pages)])
    for format in ("csv", "html", "label-studio", "folders"):
        row([f"`--export {format}`", *(export_times(each, format, examples) for each in lists)])
    row(["`--from` folders", *map(return_times, lists)])

    header("step | seconds")
    audit = dacli.query(target, model=MODEL, audit=True, budget=200)
    dacli.label(audit, truth=target, output="audit.json")
    on = {"model": MODEL}
    for line, call in {
        f"query {target.origin} --model {MODEL} --audit --budget 200": lambda: dacli.query(
            target.origin, **on, audit=True, budget=200
        ),
        f"eval {target.origin} --model {MODEL} --audit audit.json": lambda: dacli.eval(
            target.origin, **on, audit="audit.json"
        ),
        "report run --audit audit.json": lambda: dacli.report("run", audit="audit.json"),
    }.items():
        row([f"`{line.split()[0]} --audit`", both(line, call)])


def write_photographs(picks: dacli.IndexList, output: str) -> None:
    """The same picks, enlarged and with a sensor's noise."""
    noise, items = np.random.default_rng(0).normal(0, 4, (3000, 4000, 3)), []
    for number, pick in enumerate(picks.items):
        image = Image.open(Path(picks.root, pick.id)).convert("RGB").resize((4000, 3000))
        path = Path(f"{number}.jpg")
        Image.fromarray((np.asarray(image) + noise).clip(0, 255).astype("u1")).save(
            path, quality=92
        )
        items.append(Item(id=path.name, digest=file_digest(path), top=pick.top))
    picks.model_copy(update={"items": items, "root": "."}).save(output)


def page_times(picks: str, examples: str) -> list[float]:
    """Until the page has loaded, then for an image, then for an answer when all but it are in."""
    line = f"-m dacli label {picks} --source {examples} -o page-{picks} --port 0 --no-browser -q"
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, *line.split()], stderr=subprocess.PIPE) as process:
        url = process.stderr.readline().split()[-1].decode()
        task = json.loads(re.search(rb'application/json">(.*?)</script>', urlopen(url).read())[1])
        opened, count = time.perf_counter() - start, len(task["questions"])

        def answer(numbers: range) -> None:
            changes = [[number, {"label": task["classes"][0]}] for number in numbers]
            body = json.dumps({"task": task["name"], "changes": changes}).encode()
            urlopen(Request(url + "answers", body, {"Content-Type": "application/json"})).read()

        answer(range(1, count))
        image = timed(lambda: urlopen(url + task["questions"][0]["image"]).read())
        saved = timed(lambda: answer(range(1)))
        process.terminate()
    return [opened, image, saved]


def export_times(picks: str, format: str, examples: str) -> str:
    name = f"{Path(picks).stem}-{format}"
    return both(
        f"label {picks} --export {format} --source {examples} -o {name}",
        lambda: dacli.export(picks, format, source=examples, output=f"{name}-again"),
    )


def return_times(picks: str) -> str:
    folder = Path(f"{Path(picks).stem}-folders")
    (folder / "_unlabeled").rename(folder / dacli.open_list(picks).classes[0] / "all")
    return both(f"label {picks} --from {folder}", lambda: dacli.label(picks, returned=folder))


def both(line: str, call: Callable[[], object]) -> str:
    return f"{seconds(['-m', 'dacli', *line.split()]):.2f} / {timed(call):.2f}"


def timed(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def main() -> None:
    tables = {each.__name__: each for each in (audits, new_classes, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("target", type=Path)
    parser.add_argument("--tables", nargs="+", choices=tables, default=tables)
    arguments = parser.parse_args()
    source, target = (dacli.open_data(p.resolve()) for p in (arguments.source, arguments.target))
    log.setLevel("ERROR")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        dacli.run(source=source, target=target, truth=target, budget=BUDGET, output="run")
        for name in arguments.tables:
            tables[name](source, target)


if __name__ == "__main__":
    main()
