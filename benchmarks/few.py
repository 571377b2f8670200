"""Few colors against pngquant, and an e-ink panel against epaper-dithering."""

from concurrent.futures import Executor, ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
from epaper_dithering import SPECTRA_7_3_6COLOR
from PIL import Image
from scipy.ndimage import gaussian_filter

from benchmarks.common.picture_data import open_rgb, photographs, plain_png
from benchmarks.common.picture_scores import Score, compare, run_tool, score
from benchmarks.common.report import duration, print_row, speedup, start_table
from benchmarks.common.timing import QUANTIZE, peer_script, pngquant_batch, time_command
from quantize.image.color import to_linear

OPTIONS_BY_K = {4: ["-k 4"], 8: ["-k 8", "-k 8 --dither ordered"], 16: ["-k 16"]}

BLUR_SIGMA = 2  # in pixels; the blur stands for looking from a distance
SRGB_TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])

PANEL_SIZE = (800, 480)
PANEL_BATCHES = (1, 20, 100)
# What is written to the file for each of the panel's inks.
DEVICE_COLORS = {"black": "#000", "white": "#fff", "yellow": "#ff0", "red": "#f00", "blue": "#00f", "green": "#0f0"}


def run(folder: Path) -> None:
    sources = [plain_png(path) for path in photographs(folder)]
    if sources:
        _few_colors(sources)
        _panel(sources)


def _few_colors(sources: list[Path]) -> None:
    headings = ["options", "color error from a distance", "SSIMULACRA2", "bytes", "the batch", "pngquant"]
    start_table(f"Few colors, on {len(sources)} photos, against pngquant", *headings)
    with ProcessPoolExecutor() as pool:
        for k, variants in OPTIONS_BY_K.items():
            their_scores, their_color_error = _judge_all(pool, sources, f"pngquant {k}")
            their_seconds = time_command(*pngquant_batch(sources, k))
            for options in variants:
                our_scores, our_color_error = _judge_all(pool, sources, f"quantize {options}")
                our_seconds = time_command(QUANTIZE, *sources, *options.split(), "-f", "-o", "out/")
                comparison = compare(our_scores, their_scores)
                print_row(
                    f"`{options}`",
                    f"{our_color_error / their_color_error:.2f}x",
                    f"{comparison.ssimulacra2_gain:+.1f}",
                    f"{comparison.bytes_ratio:.2f}x",
                    duration(our_seconds),
                    duration(their_seconds),
                )


def _judge_all(pool: Executor, sources: list[Path], command: str) -> tuple[list[Score], float]:
    """Run a command on each source. Return the scores, and the mean color error from a distance."""
    scores, color_errors = zip(*pool.map(partial(_judge, command=command), sources), strict=True)
    return list(scores), fmean(color_errors)


def _judge(source: Path, command: str) -> tuple[Score, float]:
    """Run a command on a source. Return the score, and the mean CIELAB distance between the blurred pictures."""
    result = run_tool(source, command)
    distances = np.linalg.norm(_blurred_lab(source) - _blurred_lab(result), axis=-1)
    return score(source, result), float(distances.mean())


def _blurred_lab(path: Path) -> np.ndarray:
    """Return a picture, blurred in linear light, as (height, width, 3) in CIELAB. The constants are the standard's."""
    linear = to_linear(np.asarray(open_rgb(path)) / 255)
    blurred = gaussian_filter(linear, sigma=(BLUR_SIGMA, BLUR_SIGMA, 0))
    white = SRGB_TO_XYZ.sum(axis=1)
    xyz = blurred @ SRGB_TO_XYZ.T / white
    compressed = np.where(xyz > (6 / 29) ** 3, np.cbrt(xyz), xyz * 841 / 108 + 4 / 29)
    x, y, z = np.unstack(compressed, axis=-1)
    return np.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)], axis=-1)


def _panel(sources: list[Path]) -> None:
    start_table("Six inks, 800 x 480, to BMP", "photos", "quantize", "epaper-dithering, on every core", "speed")
    inks = ",".join(f"#{bytes(ink).hex()}={DEVICE_COLORS[name]}" for name, ink in SPECTRA_7_3_6COLOR.colors.items())
    pictures = [Path(f"panel{number}.png") for number in range(max(PANEL_BATCHES))]
    for number, picture in enumerate(pictures):
        Image.open(sources[number % len(sources)]).resize(PANEL_SIZE).save(picture)

    for count in PANEL_BATCHES:
        batch = pictures[:count]
        ours = time_command(QUANTIZE, *batch, "--map", inks, "--format", "bmp", "-f", "-o", "out/")
        theirs = time_command(*peer_script("epaper"), *batch)
        print_row(count, duration(ours), duration(theirs), speedup(ours, theirs))
