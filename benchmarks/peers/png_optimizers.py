"""Shrink PNGs by oxipng at level 2, after pngquant if asked to, on all cores. Each NAME.png gives NAME.peer.

Usage: png_optimizers.py [--pngquant="OPTIONS"] FILE...
"""

import argparse
import os
import subprocess
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import oxipng


def shrink(source: Path, pngquant_options: str | None) -> None:
    result = source.with_suffix(".peer")
    if pngquant_options is None:
        oxipng.optimize(source, result, level=2)
    else:
        subprocess.run(["pngquant", "-f", "-o", result, *pngquant_options.split(), source], check=True)
        oxipng.optimize(result, level=2)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--pngquant")
    parser.add_argument("sources", nargs="+", type=Path)
    arguments = parser.parse_args()
    with ProcessPoolExecutor(os.process_cpu_count()) as pool:
        list(pool.map(partial(shrink, pngquant_options=arguments.pngquant), arguments.sources))
