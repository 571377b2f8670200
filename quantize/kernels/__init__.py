"""Compiled loops: arrays in, arrays out, with no GIL, state, options, randomness or I/O.

Each module is Cython in pure-Python syntax. The AVX2 builds shadow the plain ones where the CPU runs them.
"""

from importlib.util import find_spec
from pathlib import Path

from numpy._core._multiarray_umath import __cpu_features__

if find_spec(f"{__name__}._cython") is None:
    raise ImportError("quantize's kernels are not compiled: run `pip install -e .` in the checkout")

if __cpu_features__.get("AVX2"):
    __path__.insert(0, str(Path(__file__).with_name("avx2")))
