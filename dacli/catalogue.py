"""Every method by name, with its options. The code is imported only when a method runs."""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from dacli.errors import UsageError

Kind = Literal["strategy", "labeler", "objective"]
Need = Literal["logits", "model", "source", "images"]

EFTL = "He, Liu and Yin, Enhancing Semi-supervised Domain Adaptation via Effective Target Labeling, AAAI 2024"  # noqa: E501
RASC = "Zhang, Shen, Lü and Zhang, Reconfigurability-Aware Selection for Contrastive Active Domain Adaptation, IJCAI 2024"  # noqa: E501
UHERDING = "Bae, Oliveira and Sutherland, Uncertainty Herding, ICLR 2025"
MME = "Saito et al., Semi-supervised Domain Adaptation via Minimax Entropy, ICCV 2019"


class Settings(BaseModel):
    """A table of a recipe."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class HerdingOptions(Settings):
    bandwidth: float = Field(0.5, gt=0, description="of the kernel, as a share of the variance")
    sample: int = Field(8192, ge=1, description="rows that stand for a larger pool")


class NdnsOptions(Settings):
    alpha: float = Field(0.1, ge=0, description="weight of the normalised out-degree")
    margin: bool = Field(True, description="add the model's uncertainty to the score")
    m1: int = Field(0, ge=0, description="accepted neighbours; 0 means max(n // 3K, 10)")
    hops: int = Field(2, ge=0, description="edges along which a pick suppresses other rows")


class RasOptions(Settings):
    cpr: bool = Field(True, description="reject rows of classes that are predicted with confidence")


class CcOptions(Settings):
    per_class: int = Field(0, ge=0, description="rows ranked per class; 0 means max(M2, 5)")
    temperature: float = Field(0.05, gt=0, description="of the k-means probabilities")
    steps: int = Field(3, ge=0, description="k-means steps")
    shrinkage: float = Field(0.1, gt=0, le=1, description="of the covariance toward a sphere")


class ConfidenceOptions(Settings):
    threshold: float = Field(0.9, ge=0, le=1, description="top probability that a row must pass")


class PropagateOptions(Settings):
    neighbours: int = Field(15, ge=1, le=256, description="of each row in the graph")
    smoothing: float = Field(8, ge=0, le=100, description="pull of the neighbours on a row")
    passes: int = Field(5, ge=1, description="updates of the class centres")


class EntropyOptions(Settings):
    weight: float = Field(0.1, ge=0, description="of the entropy term")


class FixmmeOptions(EntropyOptions):
    threshold: float = Field(0.85, ge=0, le=1, description="top probability that a row must pass")


class RascOptions(Settings):
    sup: bool = Field(True, description="contrast labelled rows with the labelled bank")
    align: bool = Field(True, description="pull the unlabelled prototypes to the labelled ones")
    reg: bool = Field(True, description="contrast unlabelled rows with the unlabelled bank")
    top_up: bool = Field(True, description="even out the answered classes with pseudo-labels")
    alpha: float = Field(0.5, ge=0, description="weight of the contrasts with the banks")
    beta: float = Field(0.7, ge=0, description="weight of the alignment")
    temperature: float = Field(0.1, ge=1e-3, description="of the similarities")
    threshold: float = Field(0.95, ge=0, le=1, description="top probability for a pseudo-label")
    prototype_momentum: float = Field(0.9, ge=0, lt=1, description="share kept at each step")
    encoder_momentum: float = Field(0.999, ge=0, le=1, description="share kept at each step")


class RascObOptions(RascOptions):
    neg: bool = Field(True, description="contrast a no with the keys of the refused class")
    nl: bool = Field(True, description="lower the probability of the refused class")


@dataclass(frozen=True)
class Method:
    name: str
    kind: Kind
    code: str
    summary: str
    needs: tuple[Need, ...] = ()
    options: type[Settings] = Settings
    paper: str | None = None
    direct: bool = False
    """An objective that solves for the head, where the others are terms of the SGD loop."""

    def load(self) -> Callable[..., Any]:
        return resolve_name(f"dacli.{self.code}")


_METHODS = [
    Method(
        "herding", "strategy", "strategies.herding:herding",
        "The rows that stand for the most of what the model doubts",
        ("logits",), HerdingOptions, UHERDING,
    ),
    Method(
        "ndns", "strategy", "strategies.ndns:ndns",
        "Uncertain rows at the centres of neighbourhoods, one per neighbourhood",
        ("logits",), NdnsOptions, EFTL,
    ),
    Method(
        "ras", "strategy", "strategies.ras:ras",
        "The rows that the source's class means reconstruct worst",
        ("logits", "model", "source"), RasOptions, RASC,
    ),
    Method("random", "strategy", "strategies.baselines:random", "A uniform sample"),
    Method(
        "entropy", "strategy", "strategies.baselines:entropy",
        "The highest entropy of the prediction", ("logits",),
    ),
    Method(
        "margin", "strategy", "strategies.baselines:margin",
        "The smallest gap between the two likeliest classes", ("logits",),
    ),
    Method(
        "cc", "labeler", "labelers.cc:cc",
        "The few rows per class on which k-means and a Gaussian mixture agree",
        ("logits",), CcOptions, EFTL,
    ),
    Method(
        "confidence", "labeler", "labelers.confidence:confidence",
        "Every prediction above a threshold", ("logits",), ConfidenceOptions, EFTL,
    ),
    Method(
        "propagate", "objective", "objectives.propagate:propagate",
        "Spread the answers through the clusters and neighbours of the pool, with no SGD",
        (), PropagateOptions, direct=True,
    ),
    Method(
        "supervised", "objective", "objectives.supervised:supervised",
        "Cross-entropy on the source and the labelled target",
    ),
    Method(
        "ent", "objective", "objectives.entropy:ent",
        "Supervised, and lower the entropy on the unlabelled target",
        ("source",), EntropyOptions, MME,
    ),
    Method(
        "mme", "objective", "objectives.entropy:mme",
        "Supervised, and an entropy that the last layer raises and the features lower",
        ("source",), EntropyOptions, MME,
    ),
    Method(
        "fixmme", "objective", "objectives.fixmatch:fixmme",
        "MME, and strong views learn the confident predictions of weak views",
        ("source", "images"), FixmmeOptions, EFTL,
    ),
    Method(
        "rasc", "objective", "objectives.rasc:rasc",
        "Supervised, and contrasts that draw the domains' classes together",
        ("source", "images"), RascOptions, RASC,
    ),
    Method(
        "rasc-ob", "objective", "objectives.rasc:rasc_ob",
        "RASC, and a contrast that moves each no away from the refused class",
        ("source", "images"), RascObOptions, RASC,
    ),
]  # fmt: skip
METHODS = {method.name: method for method in _METHODS}


def methods_of(kind: Kind) -> list[Method]:
    return [method for method in _METHODS if method.kind == kind]


def find_method(name: str, kind: Kind) -> Method:
    if name in METHODS and METHODS[name].kind == kind:
        return METHODS[name]
    choices = ", ".join(method.name for method in methods_of(kind))
    raise UsageError(f"There is no {kind} {name!r}. Choose from: {choices}.")
