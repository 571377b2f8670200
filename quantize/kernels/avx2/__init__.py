"""The AVX2 builds of the kernels are installed here."""
