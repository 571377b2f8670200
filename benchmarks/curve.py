"""Draw docs/images/curve.png and crops.png."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from benchmarks.common import geometric_mean, photographs, plain_png
from benchmarks.pictures import run_tool, scores

ROOT = Path(__file__).parents[1]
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
    _crops(plain_png(ROOT / "samples/astronaut.png"))


def _crops(source: Path) -> None:
    figure = Figure((12.2, 3.6), layout="constrained")
    commands = ("", "pngquant 256", "quantize", "quantize --lossy 50 --effort best")
    for axes, command in zip(figure.subplots(1, 4), commands, strict=True):
        path = run_tool(source, command) if command else source
        axes.imshow(np.asarray(Image.open(path).convert("RGB"))[50:198, 170:318], interpolation="nearest")
        axes.set_title(f"{command or 'original'}\n{path.stat().st_size:,} bytes", fontsize=10)
        axes.set_axis_off()
    figure.savefig(ROOT / "docs/images/crops.png", dpi=100)
