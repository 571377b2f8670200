"""The compiled loops for reading and writing tables."""

from quantize.kernels import prefer_avx2

prefer_avx2(__path__)
