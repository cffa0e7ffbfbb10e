"""The labellers, and their options."""

from pydantic import Field

from dacli.catalogue import papers
from dacli.catalogue.method import Method, Settings


class CcOptions(Settings):
    per_class: int = Field(0, ge=0, description="rows ranked per class; 0 means max(M2, 5)")
    temperature: float = Field(0.05, gt=0, description="of the k-means probabilities")
    steps: int = Field(3, ge=0, description="k-means steps")
    shrinkage: float = Field(0.1, gt=0, le=1, description="of the covariance toward a sphere")


class ConfidenceOptions(Settings):
    threshold: float = Field(0.9, ge=0, le=1, description="top probability that a row must pass")


LABELERS = [
    Method(
        "cc", "labeler", "dacli.labelers.cc:cc",
        "The few rows per class on which k-means and a Gaussian mixture agree",
        ("logits",), CcOptions, papers.EFTL,
    ),
    Method(
        "confidence", "labeler", "dacli.labelers.confidence:confidence",
        "Every prediction above a threshold", ("logits",), ConfidenceOptions, papers.EFTL,
    ),
]  # fmt: skip
