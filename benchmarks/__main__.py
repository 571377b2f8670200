"""Run quantize beside its peers on a folder of images, clips and tables, and print the ratios as Markdown."""

import argparse
import contextlib
import os
import tempfile
import warnings
from importlib import import_module
from pathlib import Path

DEFAULT_SECTIONS = ("pictures", "graphics", "clips", "few", "commands", "points", "features", "tables", "vectors")
SECTIONS = (*DEFAULT_SECTIONS, "segments", "bounds", "scaling", "assigners", "cluster", "curve")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("folder", type=Path, help="images are scored by the subfolder that holds them")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=DEFAULT_SECTIONS)
    parser.add_argument("--cores", type=int, help="confine every tool to this many cores (Linux only)")
    arguments = parser.parse_args()
    if arguments.cores:
        # This comes before any library is imported, since each sizes its pool of threads as it loads.
        cores = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, cores[: arguments.cores])
    warnings.simplefilter("ignore")
    folder = arguments.folder.resolve()
    for section in arguments.only:
        # A section is imported only when it runs, so that only its own peers need be installed.
        module = import_module(f"benchmarks.{section}")
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            module.run(folder)


if __name__ == "__main__":
    main()
