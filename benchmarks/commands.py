"""Whole commands, and `palettize`, against their peers."""

import sys
from functools import partial
from pathlib import Path

import imagequant
import numpy as np
from PIL import Image

import quantize
from benchmarks.common.picture_data import REPOSITORY, all_images, megapixels, photographs, plain_png
from benchmarks.common.report import duration, geometric_mean, print_row, speedup, start_table
from benchmarks.common.timing import (
    PEER_PYTHON,
    QUANTIZE,
    measure_command,
    peer_script,
    pngquant_batch,
    time_call,
    time_command,
)

LARGE_MEGAPIXELS = 2  # from here up a picture gets a line of its own
MAX_PALETTIZE_MEGAPIXELS = 3
SAMPLE_TABLE = REPOSITORY / "samples/points.csv"
START_UP_PHOTOS = 5
START_UP_REPEATS = 5


def run(folder: Path) -> None:
    large = [path for path in all_images(folder) if megapixels(path) >= LARGE_MEGAPIXELS]
    large.sort(key=megapixels)
    photos = photographs(folder)

    start_table("Whole commands, against pngquant", "input", "quantize", "pngquant", "speed", "peak memory")
    _large_pictures(large)
    if photos:
        sources = [plain_png(path) for path in photos]
        _photos_one_by_one(sources)
        _race(f"a batch of {len(sources)}", [*sources, "-f", "-o", "out/"], pngquant_batch(sources))
        chain = [*peer_script("png_optimizers", PEER_PYTHON), "--pngquant=", *sources]
        _race("the same, against pngquant then oxipng", [*sources, "-f", "-o", "out/"], chain)
        _start_up(sources[:START_UP_PHOTOS])

    _palettize([path for path in large if megapixels(path) < MAX_PALETTIZE_MEGAPIXELS])


def _race(name: str, our_arguments: list[object], their_command: list[object]) -> None:
    """Print a line with the times of both commands, and our memory."""
    ours = time_command(QUANTIZE, *our_arguments)
    theirs = time_command(*their_command)
    megabytes = measure_command(QUANTIZE, *our_arguments).megabytes
    print_row(name, duration(ours), duration(theirs), speedup(ours, theirs), f"{megabytes:.0f} MB")


def _large_pictures(paths: list[Path]) -> None:
    for path in paths:
        source = plain_png(path)
        name = f"{path.parent.name}/{path.stem}, {megapixels(path):.1f} MP"
        pngquant = ["pngquant", "-f", "-o", "out.png", source]
        _race(name, [source, "-f", "-o", "out.png"], pngquant)
        if path == paths[0]:
            _race("the same, `--effort best`", [source, "--effort", "best", "-f", "-o", "out.png"], pngquant)


def _photos_one_by_one(sources: list[Path]) -> None:
    our_times = []
    their_times = []
    for source in sources:
        our_times.append(time_command(QUANTIZE, source, "-f"))
        their_times.append(time_command("pngquant", "-f", source))
    speedups = np.divide(their_times, our_times)
    mean_megapixels = np.mean([megapixels(source) for source in sources])
    megabytes = measure_command(QUANTIZE, sources[0], "-f").megabytes
    print_row(
        f"each of {len(sources)} photos of {mean_megapixels:.1f} MP",
        duration(np.mean(our_times)),
        duration(np.mean(their_times)),
        f"{geometric_mean(speedups):.2f}x ({speedups.min():.1f} to {speedups.max():.1f})",
        f"{megabytes:.0f} MB",
    )


def _start_up(photos: list[Path]) -> None:
    """Time small jobs, of which start-up is the most, beside the least that any program on NumPy takes."""
    start_table('Small jobs, against `python -c "import numpy"`', "input", "quantize", "NumPy alone", "time")
    jobs = {
        "a small photo": [[photo] for photo in photos],
        "a table of 8,000 rows": [[SAMPLE_TABLE, "-k", 5]] * len(photos),
    }
    for name, runs in jobs.items():
        our_times = []
        their_times = []
        for arguments in runs:
            our_times.append(time_command(QUANTIZE, *arguments, "-f", repeats=START_UP_REPEATS))
            their_times.append(time_command(sys.executable, "-c", "import numpy", repeats=START_UP_REPEATS))
        ours = float(np.median(our_times))
        theirs = float(np.median(their_times))
        print_row(name, duration(ours), duration(theirs), f"{ours / theirs:.2f}x")


def _palettize(paths: list[Path]) -> None:
    start_table("`palettize`, against PyPI's `imagequant`", "input", "palettize", "imagequant", "speed")
    for path in paths:
        image = Image.open(path).convert("RGBA")
        ours = time_call(partial(quantize.palettize, image)).seconds
        theirs = time_call(partial(imagequant.quantize_pil_image, image)).seconds
        print_row(f"{path.stem}, {megapixels(path):.1f} MP", duration(ours), duration(theirs), speedup(ours, theirs))
