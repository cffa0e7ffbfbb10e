"""The strategies, and their options."""

from pydantic import Field

from dacli.catalogue import papers
from dacli.catalogue.method import Method, Settings
from dacli.catalogue.objectives import DivisionOptions, MarginOptions


class CoverOptions(Settings):
    sample: int = Field(8192, ge=1, description="rows that stand for a larger pool")


class HerdingOptions(CoverOptions):
    bandwidth: float = Field(0.5, gt=0, description="of the kernel, as a share of the variance")


class UherdingOptions(CoverOptions):
    quantile: float = Field(0.1, ge=0, le=1, description="of the gaps between answers: the width")
    calibrate: bool = Field(True, description="fit the temperature to the answers")


class DbalOptions(CoverOptions):
    sample: int = Field(4096, ge=1, description="rows that stand for a larger pool")
    sweeps: int = Field(10, ge=0, description="most moves of each pick to its cluster's medoid")


class NdnsOptions(Settings):
    alpha: float = Field(0.1, ge=0, description="weight of the normalised out-degree")
    margin: bool = Field(True, description="add the model's uncertainty to the score")
    m1: int = Field(0, ge=0, description="accepted neighbours; 0 means max(n // 3K, 10)")
    hops: int = Field(2, ge=0, description="edges along which a pick suppresses other rows")


class RasOptions(Settings):
    cpr: bool = Field(True, description="reject rows of classes that are predicted with confidence")


class ClueOptions(Settings):
    temperature: float = Field(1, ge=1e-3, description="divides the logits")


class AadaOptions(Settings):
    share: float = Field(0.02, ge=0, le=1, description="of the pool that the picks are drawn from")


class TqsOptions(Settings):
    heads: int = Field(5, ge=1, description="in the committee")
    centre: float = Field(0.75, ge=0, le=1, description="of the bump on the chance of 'target'")
    width: float = Field(0.4, gt=0, description="of that bump")
    domain_weight: float = Field(1, ge=0, description="of that bump; the authors' code has 0")
    multiple: float = Field(2, ge=1, description="of the budget that the picks are drawn from")


class SdmQueryOptions(MarginOptions):
    gradient_weight: float = Field(0.01, ge=0, description="of the cosine; 0 is SDM-A's query")


class EadaQueryOptions(Settings):
    share: float = Field(0.5, ge=0, le=1, description="of the pool that is kept by free energy")


class LasOptions(Settings):
    neighbours: int = Field(10, ge=1, le=256, description="of each row")
    multiple: float = Field(11, ge=1, description="of the budget that is clustered")


STRATEGIES = [
    Method(
        "herding", "strategy", "dacli.strategies.herding:herding",
        "The rows that stand for the most of what the model doubts",
        ("logits",), HerdingOptions, papers.UHERDING,
    ),
    Method(
        "ndns", "strategy", "dacli.strategies.ndns:ndns",
        "Uncertain rows at the centres of neighbourhoods, one per neighbourhood",
        ("logits",), NdnsOptions, papers.EFTL,
    ),
    Method(
        "ras", "strategy", "dacli.strategies.ras:ras",
        "The rows that the source's class means reconstruct worst",
        ("logits", "model", "source"), RasOptions, papers.RASC,
    ),
    Method("random", "strategy", "dacli.strategies.baselines:random", "A uniform sample"),
    Method(
        "entropy", "strategy", "dacli.strategies.baselines:entropy",
        "The highest entropy of the prediction", ("logits",),
    ),
    Method(
        "margin", "strategy", "dacli.strategies.baselines:margin",
        "The smallest gap between the two likeliest classes", ("logits",),
    ),
    Method(
        "coreset", "strategy", "dacli.strategies.coreset:coreset",
        "Each time, the row farthest from all that were asked about", paper=papers.CORESET,
    ),
    Method(
        "badge", "strategy", "dacli.strategies.badge:badge",
        "Rows whose gradients in the last layer are large and unlike each other",
        ("logits",), paper=papers.BADGE,
    ),
    Method(
        "clue", "strategy", "dacli.strategies.clue:clue",
        "The centres of k-means, weighted by entropy", ("logits",), ClueOptions, papers.CLUE,
    ),
    Method(
        "aada", "strategy", "dacli.strategies.aada:aada",
        "Uncertain rows that a domain discriminator finds least like the source",
        ("logits", "source"), AadaOptions, papers.AADA,
    ),
    Method(
        "tqs", "strategy", "dacli.strategies.tqs:tqs",
        "Uncertain rows, typical of the target, on which a committee disagrees",
        ("logits", "source"), TqsOptions, papers.TQS,
    ),
    Method(
        "dbal", "strategy", "dacli.strategies.dbal:dbal",
        "The medoids of the uncertain rows that are far from every labelled one",
        ("logits", "source"), DbalOptions, papers.DBAL,
    ),
    Method(
        "sdm", "strategy", "dacli.strategies.sdm:sdm",
        "Small margins that the sdm loss would widen",
        ("logits", "model"), SdmQueryOptions, papers.SDM,
    ),
    Method(
        "eada", "strategy", "dacli.strategies.eada:eada",
        "The smallest gaps between logits, among the rows of high free energy",
        ("logits",), EadaQueryOptions, papers.EADA,
    ),
    Method(
        "diana", "strategy", "dacli.strategies.diana:diana",
        "The rows most like the labelled ones that the model is unsure and wrong about",
        ("logits", "model", "source"), DivisionOptions, papers.DIANA,
    ),
    Method(
        "uherding", "strategy", "dacli.strategies.uherding:uherding",
        "Coverage of calibrated doubt, with a kernel that narrows as answers arrive",
        ("logits",), UherdingOptions, papers.UHERDING,
    ),
    Method(
        "las", "strategy", "dacli.strategies.las:las",
        "The centres of the rows whose neighbours are predicted otherwise",
        ("logits",), LasOptions, papers.LADA,
    ),
]  # fmt: skip
