"""Compiled loops: arrays in, arrays out, with no GIL, state, options, randomness or I/O.

Each module is Cython in pure-Python syntax. The AVX2 builds shadow the plain ones where the CPU runs them.
"""

from importlib.util import find_spec
from pathlib import Path

import numpy as np


def has_avx2() -> bool:
    """Whether this CPU runs AVX2. NumPy lists it as part of the x86-64-v3 level."""
    extensions = np.show_config(mode="dicts").get("SIMD Extensions", {})
    return "X86_V3" in [*extensions.get("baseline", ()), *extensions.get("found", ())]


if find_spec(f"{__name__}._cython") is None:
    raise ImportError("quantize's kernels are not compiled: run `pip install -e .` in the checkout")

if has_avx2():
    __path__.insert(0, str(Path(__file__).with_name("avx2")))
