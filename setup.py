"""Compile the kernels: once for any CPU and, on x86-64, once more for AVX2."""

import os
import shutil
import sys
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

KERNELS = Path("quantize/kernels")
SHARED = "quantize.kernels._cython"  # Cython's memoryview support, built once and not into every kernel
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "initializedcheck": False,
    "cdivision": True,
}
# No fused multiply-add and no fast-math: every build must round alike.
if sys.platform == "win32":
    FLAGS, AVX2_FLAGS = ["/O2", "/fp:precise"], ["/arch:AVX2"]
else:
    FLAGS, AVX2_FLAGS = (["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"], ["-mavx2"])


def targets_only_x86_64() -> bool:
    """Whether the compiler builds for x86-64 alone. A universal2 build on an Intel Mac also builds for Arm."""
    if architectures := os.environ.get("ARCHFLAGS", "").replace("-arch", "").split():
        return architectures == ["x86_64"]
    return sysconfig.get_platform().endswith(("x86_64", "amd64")) and sys.maxsize > 1 << 32


def avx2_twin(kernel: Extension) -> Extension:
    """The same generated C under another name, so that the two builds share no object file."""
    source = Path(kernel.sources[0])
    twin = shutil.copy2(source, source.with_suffix(".avx2.c"))
    name = f"quantize.kernels.avx2.{source.stem}"
    return Extension(name, [str(twin)], extra_compile_args=FLAGS + AVX2_FLAGS)


sources = sorted(path for path in KERNELS.rglob("*.py") if path.stem != "__init__")
modules = cythonize(
    [Extension(".".join(path.with_suffix("").parts), [str(path)], extra_compile_args=FLAGS) for path in sources]
    + [Extension(SHARED, [], extra_compile_args=FLAGS)],
    build_dir="build/cython",
    compiler_directives=DIRECTIVES,
    shared_utility_qualified_name=SHARED,
)
if targets_only_x86_64() and not os.environ.get("QUANTIZE_NO_AVX2"):
    modules += [avx2_twin(module) for module in modules if module.name != SHARED]

setup(ext_modules=modules, options={"build_ext": {"parallel": os.process_cpu_count()}})
