"""What a person does in each tool. They take an answer or None for each pick, in rank order."""

import csv
import json
import re
from urllib.parse import unquote


def fill_csv(path, names):
    header, *rows = csv.reader(path.read_text(encoding="utf-8").splitlines())
    with path.open("w", encoding="utf-8", newline="") as file:
        filled = ([row[0], name, *row[2:]] for row, name in zip(rows, names, strict=True))
        csv.writer(file).writerows([header, *filled])
    return path


def sort_folders(path, names):
    folders = {unquote(folder.name): folder for folder in path.iterdir()}
    images = sorted(folders["_unlabeled"].iterdir(), key=lambda p: re.search(r"\d{4}", p.name)[0])
    for image, name in zip(images, names, strict=True):
        if name:
            image.rename(folders[name] / image.name)
    return path


def annotated(task, *names):
    """The task as Label Studio exports it."""

    def annotation(name):
        result = {"from_name": "label", "to_name": "image", "value": {"choices": [name]}}
        return {"was_cancelled": name == "_skip", "result": [] if name == "_skip" else [result]}

    return task | {"id": 99, "drafts": [], "annotations": [annotation(n) for n in names if n]}


def label_in_studio(path, names):
    tasks = json.loads(path.read_text(encoding="utf-8"))
    export = path.with_name("label-studio.json")
    export.write_text(
        json.dumps([annotated(*each) for each in zip(tasks, names, strict=True)][::-1])
    )
    return export
