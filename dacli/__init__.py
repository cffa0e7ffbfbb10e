"""Active domain adaptation. Each command of `dacli` is a function of the same name here."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dacli.errors import AnswersNeeded as AnswersNeeded
    from dacli.errors import DacliError as DacliError
    from dacli.errors import InputError as InputError
    from dacli.errors import UsageError as UsageError
    from dacli.formats.features import Features as Features
    from dacli.formats.lists import IndexList as IndexList
    from dacli.images.find import Images as Images
    from dacli.models.model import Model as Model
    from dacli.models.model import load_model as load_model
    from dacli.steps.adapt import adapt as adapt
    from dacli.steps.embed import embed as embed
    from dacli.steps.eval import Metrics as Metrics
    from dacli.steps.eval import eval as eval
    from dacli.steps.export import export as export
    from dacli.steps.inputs import open_data as open_data
    from dacli.steps.inputs import open_list as open_list
    from dacli.steps.inspect import inspect as inspect
    from dacli.steps.label import label as label
    from dacli.steps.methods import methods as methods
    from dacli.steps.predict import predict as predict
    from dacli.steps.pretrain import pretrain as pretrain
    from dacli.steps.pseudolabel import pseudolabel as pseudolabel
    from dacli.steps.query import query as query
    from dacli.steps.report import report as report
    from dacli.steps.run import run as run
    from dacli.training.team import together as together

# Huge pages for torch's large tensors, as numpy has them. They spare most page faults.
# torch reads this once, when it makes its first tensor.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")

# Imported on first use, so that `--help` and the light commands never wait for torch.
_HOMES = {
    "AnswersNeeded": "errors",
    "DacliError": "errors",
    "InputError": "errors",
    "UsageError": "errors",
    "Features": "formats.features",
    "IndexList": "formats.lists",
    "Images": "images.find",
    "Model": "models.model",
    "load_model": "models.model",
    "adapt": "steps.adapt",
    "embed": "steps.embed",
    "Metrics": "steps.eval",
    "eval": "steps.eval",
    "export": "steps.export",
    "open_data": "steps.inputs",
    "open_list": "steps.inputs",
    "inspect": "steps.inspect",
    "label": "steps.label",
    "methods": "steps.methods",
    "predict": "steps.predict",
    "pretrain": "steps.pretrain",
    "pseudolabel": "steps.pseudolabel",
    "query": "steps.query",
    "report": "steps.report",
    "run": "steps.run",
    "together": "training.team",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'dacli' has no attribute {name!r}")
        return getattr(import_module(f"dacli.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
