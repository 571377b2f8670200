"""Compile the kernels: once for any CPU and, on x86-64, once more for AVX2 where that is faster.

Every user waits for this build. Most of the C that Cython writes is glue, which parses arguments and sets up modules,
so only the kernels' own functions are optimized.
"""

import gc
import os
import re
import shutil
import sys
import sysconfig
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

KERNELS = Path("quantize/kernels")
AVX2_PACKAGE = "quantize.kernels.avx2"
GENERATED = Path("build/cython")
CPU_INFO = Path("/proc/cpuinfo")
SHARED = "quantize.kernels._cython"  # Cython's memoryview support, built once and not into every kernel

# These kernels were measured to run no faster with AVX2. Take one off the list when its loops come to vectorize.
PLAIN_ONLY = {
    *("balls", "bisection", "cells", "kdtree", "segments", "wu_cut"),
    *(
        "convex_hull",
        "deflate_blocks",
        "diffusion_row",
        "histogram",
        "lzw",
        "medoids",
        "merges",
        "mixing",
        "parse",
        "parse_row",
    ),
    *("pattern_dither", "residuals", "scanlines"),
    *("column_sums", "records", "words"),
}

DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "initializedcheck": False,
    "cdivision": True,
    "binding": False,
}

# Each of these is code that would speed up Python's objects, which kernels hardly touch, or shrink the files.
CYTHON_FEATURES_OFF = [
    "CYTHON_COMPRESS_STRINGS",
    "CYTHON_FAST_THREAD_STATE",
    "CYTHON_UNPACK_METHODS",
    "CYTHON_USE_PYLONG_INTERNALS",
    "CYTHON_USE_TYPE_SLOTS",
    "CYTHON_USE_UNICODE_INTERNALS",
]
MACROS = [(feature, "0") for feature in CYTHON_FEATURES_OFF]

# No fused multiply-add and no fast-math: every build must round alike. The quick build is the quickest to compile.
if sys.platform == "win32":
    FLAGS = ["/O2", "/fp:precise"]
    FLAGS_BY_BUILD = {"plain": FLAGS, "avx2": [*FLAGS, "/arch:AVX2"], "quick": FLAGS}
else:
    FLAGS = ["-O3", "-g0", "-w", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]
    FLAGS_BY_BUILD = {"plain": FLAGS, "avx2": [*FLAGS, "-mavx2"], "quick": [*FLAGS, "-Og"]}

# Cython makes millions of objects that live long. By default the collector takes a third of its time.
OBJECTS_PER_COLLECTION = 1_000_000

# Every kernel begins with this header, which is a quarter of a small kernel's time unless it is precompiled.
HEADER = "glue.h"
HEADER_CODE = """\
#include <Python.h>
#if defined(__clang__)
#define GLUE __attribute__((optnone))
#elif defined(__GNUC__)
#define GLUE __attribute__((optimize("Og")))
#else
#define GLUE
#endif
"""
# Cython begins the names of a kernel's own functions with __pyx_f_ or __pyx_pf_. Any other that is not inline is glue.
GLUE_FUNCTION = re.compile(r"\nstatic (?!CYTHON_INLINE|[^(\n]*__pyx_p?f_)(?=[^(=\n]*\w\((?!\*))")
# So are the conversions of arguments, which Cython would copy into every caller.
INLINE_CONVERSION = re.compile(
    r"\nstatic CYTHON_INLINE (?=[^(\n]*__Pyx_(PyObject_to_MemoryviewSlice|PyLong_As|PyLong_From|PyObject_FastCall))"
)
# A traceback ends at the call of a kernel, without a line for the kernel itself.
TRACEBACK_CALL = re.compile(r'__Pyx_AddTraceback\(".*;')


def targets_only_x86_64() -> bool:
    """Whether the compiler builds for x86-64 alone. A universal2 build on an Intel Mac also builds for Arm."""
    if architectures := os.environ.get("ARCHFLAGS", "").replace("-arch", "").split():
        return architectures == ["x86_64"]
    return sysconfig.get_platform().endswith(("x86_64", "amd64")) and sys.maxsize > 1 << 32


def is_for_this_avx2_machine() -> bool:
    """Whether the build is to run here, where the AVX2 kernels always hide their plain stand-ins.

    The stand-ins are then hardly optimized. They give the same bytes on any other machine, more slowly.
    """
    if os.environ.get("QUANTIZE_PORTABLE") or os.environ.get("CIBUILDWHEEL"):
        return False
    return CPU_INFO.exists() and "avx2" in CPU_INFO.read_text().split()


class Module(Extension):
    """One build of one compiled module."""

    def __init__(self, name: str, sources: list[str], build: str) -> None:
        super().__init__(name, sources, define_macros=MACROS, extra_compile_args=FLAGS_BY_BUILD[build])
        self.build = build
        self.stem = name.rpartition(".")[2]


def modules() -> list[Module]:
    """List every module to compile."""
    builds_avx2 = targets_only_x86_64() and not os.environ.get("QUANTIZE_NO_AVX2")
    stand_in_build = "quick" if is_for_this_avx2_machine() else "plain"
    found = [Module(SHARED, [], "quick")]
    for path in sorted(KERNELS.rglob("[!_]*.py")):
        name = ".".join(path.with_suffix("").parts)
        if builds_avx2 and path.stem not in PLAIN_ONLY:
            found.append(Module(f"{AVX2_PACKAGE}.{path.stem}", [str(path)], "avx2"))
            found.append(Module(name, [str(path)], stand_in_build))
        else:
            found.append(Module(name, [str(path)], "plain"))
    return found


def with_glue_marked(code: str) -> str:
    """Return a kernel's C with its glue marked as not worth optimizing."""
    code = INLINE_CONVERSION.sub("\nstatic ", code)
    code = TRACEBACK_CALL.sub(";", code)
    code = GLUE_FUNCTION.sub("\nstatic GLUE ", code)
    return f'#include "{HEADER}"\n{code}'


def update(path: Path, text: str) -> None:
    """Write a file only if it changes, so that what was compiled from it stays up to date."""
    if not path.exists() or path.read_text(encoding="utf-8") != text:
        path.write_text(text, encoding="utf-8")


class BuildKernels(build_ext):
    """Runs Cython only when there is something to compile, and not each time that pip asks for the metadata."""

    def run(self) -> None:
        super().run()
        self.remove_stale_avx2_builds()

    def build_extensions(self) -> None:
        for build in {module.build for module in self.extensions}:
            self.write_header(build)
        self.write_sources()
        super().build_extensions()

    def write_header(self, build: str) -> None:
        """Put the header in a build's folder. GCC finds a precompiled one beside it, and Clang passes that over."""
        header = GENERATED / build / HEADER
        header.parent.mkdir(parents=True, exist_ok=True)
        update(header, HEADER_CODE)
        if sys.platform == "linux":
            source = header.with_suffix(".c")  # setuptools compiles no file that is named as a header
            update(source, HEADER_CODE)
            flags = FLAGS_BY_BUILD[build]
            [compiled] = self.compiler.compile(
                [str(source)], self.build_temp, MACROS, extra_preargs=["-x", "c-header"], extra_postargs=flags
            )
            shutil.move(compiled, f"{header}.gch")

    def write_sources(self) -> None:
        """Translate each kernel once, and put its C in the folder of each of its builds."""
        from Cython.Build import cythonize

        gc.set_threshold(OBJECTS_PER_COLLECTION)
        translated = cythonize(
            [Extension(module.name, module.sources) for module in self.extensions if module.build != "avx2"],
            build_dir=str(GENERATED),
            compiler_directives=DIRECTIVES,
            shared_utility_qualified_name=SHARED,
        )
        originals = {Path(module.sources[0]).stem: Path(module.sources[0]) for module in translated}
        for module in self.extensions:
            code = originals[module.stem].read_text(encoding="utf-8")
            source = GENERATED / module.build / f"{module.stem}.c"
            update(source, code if module.name == SHARED else with_glue_marked(code))
            recipe = GENERATED / f"{module.name}.txt"  # setuptools notices newer files, and not other flags
            update(recipe, repr((module.extra_compile_args, MACROS, HEADER_CODE)))
            module.sources = [str(source)]
            module.depends = [str(recipe)]

    def remove_stale_avx2_builds(self) -> None:
        """Delete what an earlier build left of kernels that now have no AVX2 build. It would hide the plain one."""
        wanted = {module.stem for module in self.extensions if module.build == "avx2"}
        for root in [self.build_lib, "."] if self.inplace else [self.build_lib]:
            for path in Path(root, KERNELS, "avx2").glob("*" + sysconfig.get_config_var("EXT_SUFFIX")):
                if path.name.partition(".")[0] not in wanted:
                    path.unlink()


setup(
    ext_modules=modules(),
    cmdclass={"build_ext": BuildKernels},
    options={"build_ext": {"parallel": os.process_cpu_count()}},
)
