"""Draw docs/images/curve.png and crops.png."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageDraw

from benchmarks.common import geometric_mean, photographs, plain_png
from benchmarks.pictures import run_tool, scores

ROOT = Path(__file__).parents[1]
PANEL_PIXELS, GAP, TITLE_PIXELS = 300, 8, 40
CURVES = {
    "quantize --lossy": ("quantize --lossy {}", (0, 20, 40, 60)),
    "quantize --effort best --lossy": ("quantize --effort best --lossy {}", (0, 20, 50, 65)),
    "pngquant, by colors": ("pngquant {}", (256, 160, 96)),
    "pngquant --nofs, by colors": ("pngquant --nofs {}", (256, 160, 96)),
}


def run(folder: Path) -> None:
    sources = [plain_png(path) for path in photographs(folder)[::2]]
    results = {
        name: [scores(sources, command.format(step)) for step in steps] for name, (command, steps) in CURVES.items()
    }
    base = results["pngquant, by colors"][0][:, 2]
    figure = Figure((7, 4.2), layout="constrained")
    axes = figure.subplots()
    for name, series in results.items():
        spots = [(geometric_mean(result[:, 2] / base), result[:, 0].mean()) for result in series]
        axes.plot(*zip(*spots, strict=True), marker="o", label=name)
        for step, spot in zip(CURVES[name][1], spots, strict=True):
            axes.annotate(str(step), spot, xytext=(4, -11), textcoords="offset points", fontsize=8)
    axes.set(
        xlabel="bytes, against pngquant's defaults",
        ylabel="SSIMULACRA2 (higher is better)",
        title=f"{len(sources)} photos",
    )
    axes.grid(alpha=0.3)
    axes.legend(loc="lower left", fontsize=8)
    figure.savefig(ROOT / "docs/images/curve.png", dpi=100)
    source, commands = (
        plain_png(ROOT / "samples/astronaut.png"),
        ("pngquant 256", "quantize", "quantize --lossy 50 --effort best"),
    )
    _side_by_side(source, commands, np.s_[50:198, 170:318], "crops")
    _side_by_side(source, ("pngquant 8", "quantize -k 8"), np.s_[20:420, 0:320], "eight")


def _side_by_side(source: Path, commands: tuple[str, ...], area: tuple[slice, slice], name: str) -> None:
    """The original and each command's result, with their pixels whole."""
    paths = [source, *(run_tool(source, command) for command in commands)]
    crops = [np.asarray(Image.open(path).convert("RGB"))[area] for path in paths]
    zoom = max(1, PANEL_PIXELS // len(crops[0]))
    height, width = np.multiply(crops[0].shape[:2], zoom).tolist()
    sheet = Image.new("RGB", ((width + GAP) * len(crops) - GAP, height + TITLE_PIXELS), "white")
    for at, (command, path, crop) in enumerate(zip(("original", *commands), paths, crops, strict=True)):
        sheet.paste(Image.fromarray(crop.repeat(zoom, 0).repeat(zoom, 1)), (at * (width + GAP), TITLE_PIXELS))
        title = f"{command}\n{path.stat().st_size:,} bytes"
        ImageDraw.Draw(sheet).text((at * (width + GAP), 2), title, "black", font_size=14)
    sheet.save(ROOT / f"docs/images/{name}.png", optimize=True)
