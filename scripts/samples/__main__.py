"""Remake the generated samples: `python -m scripts.samples`, or only some, as in `python -m scripts.samples earth`."""

import importlib
import sys
from pathlib import Path

SAMPLES = Path(__file__).parents[2] / "samples"
MODULES = ("customers", "places", "vectors", "palettes", "drawings", "screen", "earth")

for name in sys.argv[1:] or MODULES:
    importlib.import_module(f"scripts.samples.{name}").write(SAMPLES)
