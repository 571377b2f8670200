"""A picture of an image run."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from quantize.arrays import Uint8s
from quantize.image.quantized import Quantized
from quantize.plotting import STYLE, figure_bytes
from quantize.text import plain

PANEL_INCHES, TITLE_INCHES, SWATCH_HEIGHT = 3.2, 0.7, 0.16  # the last as a share of a panel's width
SHAPES = 0.3, 1.6  # the flattest and the tallest panel, as height over width
SHOWN_PIXELS = 1200  # on a side; a larger picture is thinned
CROP, CROPS_PER_SIDE = 96, 12  # the zoomed crop's side in pixels, and how many places are tried for it
SWATCHES_PER_ROW = 32


def draw(format: str, name: str, original: Uint8s, results: dict[str, Quantized]) -> bytes:
    """The (height, width, 4) original and each method's result, over a zoomed crop and the palette."""
    with STYLE:
        return figure_bytes(_figure(name, original, results), format)


def _figure(name: str, original: Uint8s, results: dict[str, Quantized]) -> Figure:
    height, width = original.shape[:2]
    shape = min(max(height / width, SHAPES[0]), SHAPES[1])
    figure = Figure(
        (PANEL_INCHES * (1 + len(results)), PANEL_INCHES * (shape + 1 + SWATCH_HEIGHT) + TITLE_INCHES),
        layout="constrained",
    )
    axes = figure.subplots(3, 1 + len(results), height_ratios=[shape, 1, SWATCH_HEIGHT])
    figure.suptitle(plain(name))
    first = next(iter(results.values())).frame
    crop = _worst_crop(original, first.palette, first.indices)
    step = max(1, max(height, width) // SHOWN_PIXELS)

    def show(column: int, title: str, colored: Any) -> None:
        axes[0, column].set_title(title)
        axes[0, column].imshow(colored(np.s_[::step, ::step]), extent=(0, width, height, 0))
        box = (crop[1].start, crop[0].start), crop[1].stop - crop[1].start, crop[0].stop - crop[0].start
        axes[0, column].add_patch(Rectangle(*box, fill=False, color="red", linewidth=0.8))
        axes[1, column].imshow(colored(crop), interpolation="nearest")

    show(0, "original", original.__getitem__)
    for column, (method, result) in enumerate(results.items(), 1):
        palette, indices = result.frame.palette, result.frame.indices
        quality = f"{result.psnr:.1f} dB" if result.mse else "no error"
        show(column, f"{method}: {len(palette)} colors, {quality}", lambda area: palette[indices[area]])  # noqa: B023
        across = min(len(palette), SWATCHES_PER_ROW)
        padded = np.pad(palette, ((0, -len(palette) % across), (0, 0)))
        axes[2, column].imshow(padded.reshape(-1, across, 4), interpolation="nearest", aspect="auto")
    for panel in axes.flat:
        panel.set_axis_off()
    return figure


def _worst_crop(original: Uint8s, palette: Uint8s, indices: Uint8s) -> tuple[slice, slice]:
    """The tile with the most error."""
    height, width = indices.shape
    tall, wide = min(CROP, height), min(CROP, width)
    tiles = [
        np.s_[top : top + tall, left : left + wide]
        for top in range(0, height - tall + 1, max(tall, height // CROPS_PER_SIDE))
        for left in range(0, width - wide + 1, max(wide, width // CROPS_PER_SIDE))
    ]

    def error(tile: tuple[slice, slice]) -> int:
        differences = original[tile].astype(int) - palette[indices[tile]]
        alphas = original[tile][..., 3:]
        weighted = np.abs(differences) * alphas
        return int(weighted.sum())

    return max(tiles, key=error)
