"""Run quantize beside its peers on a folder of images, clips and tables, and print the ratios as Markdown."""

import argparse
import os
import tempfile
import warnings
from importlib import import_module
from pathlib import Path

SECTIONS = (
    "pictures",
    "graphics",
    "clips",
    "few",
    "commands",
    "points",
    "features",
    "tables",
    "vectors",
    "scaling",
    "assigners",
    "cluster",
    "curve",
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("folder", type=Path, help="images are scored by the subfolder that holds them")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS[:9])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    folder, home = arguments.folder.resolve(), Path.cwd()
    for section in arguments.only:
        module = import_module(f"benchmarks.{section}")
        with tempfile.TemporaryDirectory() as scratch:
            os.chdir(scratch)
            module.run(folder)
            os.chdir(home)


if __name__ == "__main__":
    main()
