"""Few colors against pngquant, on photos and on pixel art, and an e-ink panel against epaper-dithering."""

from concurrent.futures import Executor, ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np
from epaper_dithering import SPECTRA_7_3_6COLOR
from PIL import Image
from scipy.ndimage import gaussian_filter

from benchmarks.common.picture_data import images_by_group, photographs, plain_png
from benchmarks.common.picture_scores import Score, compare, run_tool, score
from benchmarks.common.report import duration, print_row, speedup, start_table
from benchmarks.common.timing import QUANTIZE, peer_script, pngquant_batch, time_command
from quantize.image.color import to_linear

OPTIONS_BY_K = {4: ["-k 4"], 8: ["-k 8", "-k 8 --dither ordered"], 16: ["-k 16"]}
SPRITE_OPTIONS_BY_K = {k: [f"-k {k}"] for k in (8, 16, 32)}

MAX_GRAY_CHROMA = 4  # in CIELAB; a pixel with less counts as gray
BLUR_SIGMA = 2  # in pixels; the blur stands for looking from a distance
SRGB_TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])

PANEL_SIZE = (800, 480)
PANEL_BATCHES = (1, 20, 100)
# What is written to the file for each of the panel's inks.
DEVICE_COLORS = {"black": "#000", "white": "#fff", "yellow": "#ff0", "red": "#f00", "blue": "#00f", "green": "#0f0"}


class ColorErrors(NamedTuple):
    """Mean distances in CIELAB, over a picture's opaque pixels."""

    from_afar: float  # between the blurred pictures
    by_pixel: float
    tint: float  # the result's chroma where the source is gray; 0 if it is nowhere


def run(folder: Path) -> None:
    photos = [plain_png(path) for path in photographs(folder)]
    sprites = [plain_png(path) for path in images_by_group(folder).get("sprites", [])]
    if photos:
        _few_colors(photos, "photos", OPTIONS_BY_K)
    if sprites:
        _few_colors(sprites, "sprite sheets", SPRITE_OPTIONS_BY_K)
    if photos:
        _panel(photos)


def _few_colors(sources: list[Path], kind: str, options_by_k: dict[int, list[str]]) -> None:
    color_headings = ["color error from a distance", "color error by pixel", "tint on grays"]
    headings = ["options", *color_headings, "SSIMULACRA2", "bytes", "the batch", "pngquant"]
    start_table(f"Few colors, on {len(sources)} {kind}, against pngquant", *headings)
    with ProcessPoolExecutor() as pool:
        for k, variants in options_by_k.items():
            their_scores, their_errors = _judge_all(pool, sources, f"pngquant {k}")
            their_seconds = time_command(*pngquant_batch(sources, k))
            for options in variants:
                our_scores, our_errors = _judge_all(pool, sources, f"quantize {options}")
                our_seconds = time_command(QUANTIZE, *sources, *options.split(), "-f", "-o", "out/")
                comparison = compare(our_scores, their_scores)
                print_row(
                    f"`{options}`",
                    *(f"{ratio:.2f}x" for ratio in np.divide(our_errors, their_errors)),
                    f"{comparison.ssimulacra2_gain:+.1f}",
                    f"{comparison.bytes_ratio:.2f}x",
                    duration(our_seconds),
                    duration(their_seconds),
                )


def _judge_all(pool: Executor, sources: list[Path], command: str) -> tuple[list[Score], ColorErrors]:
    """Run a command on each source. Return the scores, and the means of the color errors."""
    scores, errors = zip(*pool.map(partial(_judge, command=command), sources), strict=True)
    return list(scores), ColorErrors._make(map(fmean, zip(*errors, strict=True)))


def _judge(source: Path, command: str) -> tuple[Score, ColorErrors]:
    """Run a command on a source, and return the result's score and color errors."""
    result = run_tool(source, command)
    return score(source, result), _color_errors(source, result)


def _color_errors(source: Path, result: Path) -> ColorErrors:
    is_opaque = np.asarray(Image.open(source).convert("RGBA"))[..., 3] == 255
    original, reduced = (_lab(path, sigma=0)[is_opaque] for path in (source, result))
    blurred_original, blurred_reduced = (_lab(path, sigma=BLUR_SIGMA)[is_opaque] for path in (source, result))
    is_gray = np.linalg.norm(original[:, 1:], axis=1) < MAX_GRAY_CHROMA
    tints = np.linalg.norm(reduced[is_gray, 1:], axis=1)
    return ColorErrors(
        from_afar=float(np.linalg.norm(blurred_original - blurred_reduced, axis=1).mean()),
        by_pixel=float(np.linalg.norm(original - reduced, axis=1).mean()),
        tint=float(tints.mean()) if len(tints) else 0.0,
    )


def _lab(path: Path, *, sigma: float) -> np.ndarray:
    """Return a picture over black, blurred in linear light, as (height, width, 3) in CIELAB.

    The constants are the standard's.
    """
    levels = np.asarray(Image.open(path).convert("RGBA")) / 255
    linear = to_linear(levels[..., :3]) * levels[..., 3:]
    blurred = gaussian_filter(linear, sigma=(sigma, sigma, 0))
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
