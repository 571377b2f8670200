"""Draw the pictures in docs/images: the curves of quality against bytes, and two sheets of results side by side."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageDraw

from benchmarks.common.picture_data import REPOSITORY, SAMPLE_PHOTO, open_rgb, photographs, plain_png
from benchmarks.common.picture_scores import compare, mean_ssimulacra2, run_tool, score_tool

IMAGES = REPOSITORY / "docs/images"

# These are in pixels.
PANEL_HEIGHT = 300  # a crop is enlarged by a whole factor, up to this
PANEL_GAP = 8
TITLE_HEIGHT = 40


class Curve(NamedTuple):
    """One line of the chart: a tool at several settings."""

    label: str
    command: str  # each of the settings is added to its end
    settings: tuple[int, ...]


CURVES = (
    Curve("quantize --lossy", "quantize --lossy", (0, 20, 40, 60)),
    Curve("quantize --effort best --lossy", "quantize --effort best --lossy", (0, 20, 50, 65)),
    Curve("pngquant, by colors", "pngquant", (256, 160, 96)),
    Curve("pngquant --nofs, by colors", "pngquant --nofs", (256, 160, 96)),
)
BASELINE = "pngquant 256"  # which is one of the points on those curves


def run(folder: Path) -> None:
    _draw_curves([plain_png(path) for path in photographs(folder)[::2]])
    source = plain_png(SAMPLE_PHOTO)
    _draw_sheet(
        "crops.png",
        source,
        commands=["pngquant 256", "quantize", "quantize --lossy 50 --effort best"],
        area=np.s_[50:198, 170:318],
    )
    _draw_sheet("eight.png", source, commands=["pngquant 8", "quantize -k 8"], area=np.s_[20:420, 0:320])


def _draw_curves(sources: list[Path]) -> None:
    commands = [f"{curve.command} {setting}" for curve in CURVES for setting in curve.settings]
    scores = {command: score_tool(sources, command) for command in commands}

    figure = Figure((7, 4.2), layout="constrained")
    axes = figure.subplots()
    for curve in CURVES:
        results = [scores[f"{curve.command} {setting}"] for setting in curve.settings]
        sizes = [compare(result, scores[BASELINE]).bytes_ratio for result in results]
        qualities = [mean_ssimulacra2(result) for result in results]
        axes.plot(sizes, qualities, marker="o", label=curve.label)
        for setting, size, quality in zip(curve.settings, sizes, qualities, strict=True):
            axes.annotate(str(setting), (size, quality), xytext=(4, -11), textcoords="offset points", fontsize=8)
    axes.set(
        xlabel="bytes, against pngquant's defaults",
        ylabel="SSIMULACRA2 (higher is better)",
        title=f"{len(sources)} photos",
    )
    axes.grid(alpha=0.3)
    axes.legend(loc="lower left", fontsize=8)
    figure.savefig(IMAGES / "curve.png", dpi=100)


def _draw_sheet(name: str, source: Path, *, commands: list[str], area: tuple[slice, slice]) -> None:
    """Draw an area of the original and of each command's result side by side, with their pixels whole."""
    files = {"original": source} | {command: run_tool(source, command) for command in commands}
    panels = [_enlarged_crop(path, area) for path in files.values()]
    width, height = panels[0].size
    pitch = width + PANEL_GAP

    sheet = Image.new("RGB", (pitch * len(panels) - PANEL_GAP, height + TITLE_HEIGHT), "white")
    for at, (label, path) in enumerate(files.items()):
        sheet.paste(panels[at], (at * pitch, TITLE_HEIGHT))
        title = f"{label}\n{path.stat().st_size:,} bytes"
        ImageDraw.Draw(sheet).text((at * pitch, 2), title, "black", font_size=14)
    sheet.save(IMAGES / name, optimize=True)


def _enlarged_crop(path: Path, area: tuple[slice, slice]) -> Image.Image:
    crop = np.asarray(open_rgb(path))[area]
    zoom = max(1, PANEL_HEIGHT // len(crop))
    return Image.fromarray(crop.repeat(zoom, axis=0).repeat(zoom, axis=1))
