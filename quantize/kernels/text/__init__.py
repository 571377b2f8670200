"""The compiled loops for delimited text."""

from quantize.kernels import prefer_avx2

prefer_avx2(__path__)
