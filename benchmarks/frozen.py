"""Frozen features of Office-31 and PACS, embedded once and kept."""

from pathlib import Path

import dacli

BACKBONES = {
    "ResNet-34": "resnet34.tv_in1k",
    "ResNet-50": "resnet50.tv_in1k",
    "DINOv2-S": "vit_small_patch14_dinov2.lvd142m",
}
DOMAINS = {
    "A": "office31/amazon",
    "D": "office31/dslr",
    "W": "office31/webcam",
    "P": "pacs/photo",
    "S": "pacs/sketch",
}


def features(data: Path, out: Path, backbone: str, domain: str) -> Path:
    path = out / f"{backbone}-{Path(DOMAINS[domain]).name}.h5"
    if not path.exists():
        out.mkdir(parents=True, exist_ok=True)
        dacli.embed(data / DOMAINS[domain], backbone=BACKBONES[backbone], output=path)
    return path
