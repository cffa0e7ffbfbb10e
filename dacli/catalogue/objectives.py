"""The objectives, and their options."""

from pydantic import Field

from dacli.catalogue import papers
from dacli.catalogue.method import Method, Settings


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


class DannOptions(Settings):
    weight: float = Field(1, ge=0, description="that the reversed gradient rises to")


class CdacOptions(Settings):
    weight: float = Field(1, ge=0, description="of the adversarial clustering")
    top: int = Field(5, ge=1, description="largest coordinates that alike rows share")
    threshold: float = Field(0.95, ge=0, le=1, description="top probability that a row must pass")
    consistency: float = Field(30, ge=0, description="weight that the squared difference rises to")
    ramp: int = Field(20_000, ge=1, description="steps that it takes to get there")


class MclOptions(Settings):
    threshold: float = Field(0.95, ge=0, le=1, description="top probability that a row must pass")
    class_weight: float = Field(0.2, ge=0, description="of the class term; 1 on DomainNet")
    transport_weight: float = Field(1, ge=0, description="of the pull to the source's prototypes")
    warm_up: int = Field(250, ge=0, description="steps before that pull starts")
    momentum: float = Field(0.9, ge=0, lt=1, description="share of a prototype kept at each step")


class SlaOptions(EntropyOptions):
    share: float = Field(0.3, ge=0, le=1, description="of a source label that the target decides")
    sharpness: float = Field(0.6, ge=0, description="multiplies the distances to the centres")
    warm_up: int = Field(500, ge=0, description="steps before the labels change")
    refresh: int = Field(500, ge=1, description="steps between updates of the centres")


class EadaOptions(Settings):
    weight: float = Field(0.01, ge=0, description="of the free-energy term")
    momentum: float = Field(0.5, ge=0, lt=1, description="of the source's mean free energy")


class MarginOptions(Settings):
    margin: float = Field(1, ge=0, description="between the normalised logits")


class DivisionOptions(Settings):
    top: int = Field(32, ge=1, description="largest coordinates that are compared with a centroid")
    threshold: float = Field(0.95, ge=0, le=1, description="top probability that is confident")


class DianaOptions(DivisionOptions):
    source_weight: float = Field(0.1, ge=0, description="of the source's cross-entropy")
    consistency: float = Field(0.5, ge=0, description="weight of the confident group's loss")
    entropy: float = Field(0.1, ge=0, description="weight of the uncertain group's loss")


OBJECTIVES = [
    Method(
        "propagate", "objective", "dacli.objectives.propagate:propagate",
        "Spread the answers through the clusters and neighbours of the pool, with no SGD",
        (), PropagateOptions, direct=True,
    ),
    Method(
        "supervised", "objective", "dacli.objectives.supervised:supervised",
        "Cross-entropy on the source and the labelled target",
    ),
    Method(
        "ent", "objective", "dacli.objectives.entropy:ent",
        "Supervised, and lower the entropy on the unlabelled target",
        ("source",), EntropyOptions, papers.MME,
    ),
    Method(
        "mme", "objective", "dacli.objectives.entropy:mme",
        "Supervised, and an entropy that the last layer raises and the features lower",
        ("source",), EntropyOptions, papers.MME,
    ),
    Method(
        "fixmme", "objective", "dacli.objectives.fixmatch:fixmme",
        "MME, and strong views learn the confident predictions of weak views",
        ("source", "images"), FixmmeOptions, papers.EFTL,
    ),
    Method(
        "rasc", "objective", "dacli.objectives.rasc:rasc",
        "Supervised, and contrasts that draw the domains' classes together",
        ("source", "images"), RascOptions, papers.RASC,
    ),
    Method(
        "rasc-ob", "objective", "dacli.objectives.rasc:rasc_ob",
        "RASC, and a contrast that moves each no away from the refused class",
        ("source", "images"), RascObOptions, papers.RASC,
    ),
    Method(
        "dann", "objective", "dacli.objectives.dann:dann",
        "Supervised, and embeddings that fool a domain discriminator",
        ("source",), DannOptions, papers.DANN,
    ),
    Method(
        "cdac", "objective", "dacli.objectives.cdac:cdac",
        "Supervised, FixMatch, and adversarial clustering of the unlabelled target",
        ("source", "images"), CdacOptions, papers.CDAC,
    ),
    Method(
        "mcl", "objective", "dacli.objectives.mcl:mcl",
        "Supervised, and weak and strong views that agree by row, by class and with the source",
        ("source", "images"), MclOptions, papers.MCL,
    ),
    Method(
        "mme-sla", "objective", "dacli.objectives.sla:mme_sla",
        "MME, with source labels softened by the target's class centres",
        ("source",), SlaOptions, papers.SLA,
    ),
    Method(
        "eada", "objective", "dacli.objectives.eada:eada",
        "Supervised, and lower the target's free energy to the source's",
        ("source",), EadaOptions, papers.EADA,
    ),
    Method(
        "sdm", "objective", "dacli.objectives.sdm:sdm",
        "Supervised, and a margin between the normalised logits", (), MarginOptions, papers.SDM,
    ),
    Method(
        "diana", "objective", "dacli.objectives.diana:diana",
        "Supervised, and a loss for each kind of row that agrees with the class centroids",
        ("source", "images"), DianaOptions, papers.DIANA,
    ),
]  # fmt: skip
