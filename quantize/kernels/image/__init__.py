"""The compiled loops for images."""

from quantize.kernels import prefer_avx2

prefer_avx2(__path__)
