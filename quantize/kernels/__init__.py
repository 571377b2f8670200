"""Compiled loops: arrays in, arrays out, with no GIL, state, options, randomness or I/O.

Each module is Cython in pure-Python syntax. The AVX2 builds of all packages share one folder, so no two
kernels may have the same file name.
"""

from collections.abc import MutableSequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np


@cache
def has_avx2() -> bool:
    """Whether this CPU runs AVX2. NumPy lists it as part of the x86-64-v3 level."""
    extensions = np.show_config(mode="dicts").get("SIMD Extensions", {})
    return "X86_V3" in [*extensions.get("baseline", ()), *extensions.get("found", ())]


def prefer_avx2(package_path: MutableSequence[str]) -> None:
    """Make a package of kernels import their AVX2 builds, if this CPU runs them. Pass the package's `__path__`."""
    if has_avx2():
        package_path.insert(0, str(Path(__file__).with_name("avx2")))


if find_spec(f"{__name__}._cython") is None:
    raise ImportError("quantize's kernels are not compiled: run `pip install -e .` in the checkout")
