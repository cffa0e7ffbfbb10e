"""python -m race SIDE WORK INPUT DEVICE PRECISION: prints the seconds, and saves the result."""

import sys
from importlib import import_module

import numpy as np

side, work, data, device, precision = sys.argv[1:]
name, _, variant = work.partition(" ")
seconds, result = getattr(import_module(f"race.{side}"), name)(variant, data, device, precision)
np.save(f"{side}.npy", result)
print(seconds)
