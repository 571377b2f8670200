"""Draw docs/images/curve.png: quality against bytes, for quantize and for pngquant."""

from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure

from benchmarks.common.picture_data import REPOSITORY, photographs, plain_png
from benchmarks.common.picture_scores import compare, mean_ssimulacra2, score_tool

IMAGES = REPOSITORY / "docs/images"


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
    sources = [plain_png(path) for path in photographs(folder)[::2]]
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
