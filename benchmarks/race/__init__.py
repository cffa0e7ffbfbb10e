"""The two sides of against_peers.py. Each runs in a process of its own, with only its imports.

A side is a function of the work's variant, its input, the device and the precision. It returns its
seconds, and a result for the two sides to be compared by.
"""

import statistics
import time

BUDGET = 200
NEIGHBOURS = 133
EMBEDDING_BACKBONES = {
    "ResNet-50": "resnet50.tv_in1k",
    "DINOv2-S": "vit_small_patch14_dinov2.lvd142m",
}


def timed(call):
    """The median of five calls, or of as many as start within half a minute."""
    seconds = []
    while len(seconds) < 5 and sum(seconds) < 30:
        start = time.perf_counter()
        result = call()
        seconds.append(time.perf_counter() - start)
    return statistics.median_low(seconds), result
