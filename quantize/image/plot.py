"""The picture that `--plot` draws of an image run."""

from collections.abc import Callable
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from quantize.arrays import Uint8s
from quantize.image.frames import Area, IndexedFrame, pack
from quantize.image.measure.ssimulacra2 import Reference
from quantize.image.measure.worst_region import worst_region
from quantize.image.quantized import Quantized
from quantize.plotting import STYLE, figure_bytes
from quantize.text import floor_score, plain

PANEL_INCHES = 3.2
TITLE_INCHES = 0.7
# Heights, as shares of a panel's width.
SWATCH_HEIGHT = 0.16
MIN_PICTURE_HEIGHT = 0.3
MAX_PICTURE_HEIGHT = 1.6

SHOWN_PIXELS = 1200  # on a side; of a larger picture, only every second or later pixel is drawn
SWATCHES_PER_ROW = 32


def draw(format: str, name: str, original: Uint8s, results: dict[str, Quantized]) -> bytes:
    """Return a figure with a column for the (height, width, 4) original, and one for each method's result.

    A column has the whole picture, a zoomed crop of where the first result is worst, and the palette.
    """
    with STYLE:
        return figure_bytes(_figure(name, original, results), format)


def _figure(name: str, original: Uint8s, results: dict[str, Quantized]) -> Figure:
    height, width = original.shape[:2]
    picture_height = min(max(height / width, MIN_PICTURE_HEIGHT), MAX_PICTURE_HEIGHT)
    row_heights = [picture_height, 1, SWATCH_HEIGHT]
    n_columns = 1 + len(results)
    inches = (PANEL_INCHES * n_columns, PANEL_INCHES * (picture_height + 1 + SWATCH_HEIGHT) + TITLE_INCHES)
    figure = Figure(inches, layout="constrained")
    panels = figure.subplots(len(row_heights), n_columns, height_ratios=row_heights)
    whole_panels, crop_panels, palette_panels = panels
    figure.suptitle(plain(name))

    first_frame = next(iter(results.values())).frame
    assert first_frame is not None  # a plot asks for a palette
    crop = _worst_crop(original, first_frame)
    step = max(1, max(height, width) // SHOWN_PIXELS)

    def show(column: int, title: str, colors_in: Callable[[Area], Uint8s]) -> None:
        whole_panels[column].set_title(title)
        whole_panels[column].imshow(colors_in(np.s_[::step, ::step]), extent=(0, width, height, 0))
        whole_panels[column].add_patch(_outline(crop))
        crop_panels[column].imshow(colors_in(crop), interpolation="nearest")

    show(0, "original", lambda area: original[area])
    reference = Reference(pack(original))
    for column, (method, result) in enumerate(results.items(), start=1):
        frame = result.frame
        assert frame is not None
        fidelity = "no error"
        if not result.is_exact:
            score = reference.score(frame.indices, pack(frame.palette))
            fidelity = f"SSIMULACRA2 {floor_score(score)}, {result.psnr:.1f} dB"
        show(column, f"{method}: {len(frame.palette)} colors\n{fidelity}", partial(_colors_in, frame))
        _show_palette(palette_panels[column], frame.palette)
    for panel in panels.flat:
        panel.set_axis_off()
    return figure


def _colors_in(frame: IndexedFrame, area: Area) -> Uint8s:
    return frame.palette[frame.indices[area]]


def _outline(area: Area) -> Rectangle:
    rows, columns = area
    corner = (columns.start, rows.start)
    width = columns.stop - columns.start
    height = rows.stop - rows.start
    return Rectangle(corner, width, height, fill=False, color="red", linewidth=0.8)


def _show_palette(panel: Axes, palette: Uint8s) -> None:
    across = min(len(palette), SWATCHES_PER_ROW)
    n_blanks = -len(palette) % across
    padded = np.pad(palette, ((0, n_blanks), (0, 0)))
    panel.imshow(padded.reshape(-1, across, 4), interpolation="nearest", aspect="auto")


def _worst_crop(original: Uint8s, frame: IndexedFrame) -> Area:
    """Return the crop in which a frame has the most visible error."""
    region = worst_region(original, frame.palette[frame.indices])
    return np.s_[region.top : region.top + region.height, region.left : region.left + region.width]
