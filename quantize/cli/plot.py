"""Pictures of a run, by matplotlib."""

from __future__ import annotations

import io
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

import matplotlib
import numpy as np
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from quantize.cluster.api import label
from quantize.cluster.assigners import KdTree
from quantize.cluster.options import Floats
from quantize.cluster.points import NOTHING, Points
from quantize.text import plain

if TYPE_CHECKING:
    from quantize.image.picture import Bytes
    from quantize.image.pipeline import Result
    from quantize.table.centroids import Centroids

matplotlib.rcParams.update(
    {"text.parse_math": False, "text.usetex": False, "axes.formatter.use_mathtext": False, "font.size": 9}
)
CROP = 96


def draw_image(path: str, name: str, original: Bytes, results: dict[str, Result]) -> bytes:
    """The original and each method's result, over a zoomed crop and the palette."""
    height, width = original.shape[:2]
    shape = min(max(height / width, 0.3), 1.6)
    figure = Figure((3.2 * (1 + len(results)), 3.2 * (shape + 1.2) + 0.7), layout="constrained")
    axes = figure.subplots(3, 1 + len(results), height_ratios=[shape, 1, 0.16])
    figure.suptitle(plain(name))
    first = next(iter(results.values())).image
    crop = _worst_crop(original, first.palette, first.frames[0])
    step = max(1, max(height, width) // 1200)

    def show(column: int, title: str, colored: Any) -> None:
        axes[0, column].set_title(title)
        axes[0, column].imshow(colored(np.s_[::step, ::step]), extent=(0, width, height, 0))
        box = (crop[1].start, crop[0].start), crop[1].stop - crop[1].start, crop[0].stop - crop[0].start
        axes[0, column].add_patch(Rectangle(*box, fill=False, color="red", linewidth=0.8))
        axes[1, column].imshow(colored(crop), interpolation="nearest")

    show(0, "original", original.__getitem__)
    for column, (method, result) in enumerate(results.items(), 1):
        palette, indices = result.image.palette, result.image.frames[0]
        quality = f"{result.psnr:.1f} dB" if result.mse else "lossless"
        show(column, f"{method}: {len(palette)} colors, {quality}", lambda area: palette[indices[area]])  # noqa: B023
        across = min(len(palette), 32)
        padded = np.pad(palette, ((0, -len(palette) % across), (0, 0)))
        axes[2, column].imshow(padded.reshape(-1, across, 4), interpolation="nearest", aspect="auto")
    for panel in axes.flat:
        panel.set_axis_off()
    return _saved(figure, path)


def _worst_crop(original: Bytes, palette: Bytes, indices: Bytes) -> tuple[slice, slice]:
    """The tile with the most error."""
    height, width = indices.shape
    tall, wide = min(CROP, height), min(CROP, width)
    tiles = [
        np.s_[top : top + tall, left : left + wide]
        for top in range(0, height - tall + 1, max(tall, height // 12))
        for left in range(0, width - wide + 1, max(wide, width // 12))
    ]
    return max(
        tiles,
        key=lambda tile: (np.abs(original[tile].astype(int) - palette[indices[tile]]) * original[tile][..., 3:]).sum(),
    )


def draw_table(path: str, name: str, sample: Points, model: Centroids, trace: list[tuple[Floats, float]]) -> bytes:
    """The points by cluster with the centers' paths, the error by pass and, in 2-D, the boxes that one center owns."""
    centers, width = model.working_centers, sample.width
    labels = label(sample.rows, NOTHING, centers, "euclidean")[0]
    hues = matplotlib.colormaps["tab20"](np.arange(len(centers)) * 2 % 20 + np.arange(len(centers)) // 10 % 2)
    figure = Figure((4.4 * (1 + (width == 2) + bool(trace)), 4.4), layout="constrained")
    panels = list(figure.subplots(1, 1 + (width == 2) + bool(trace), squeeze=False)[0])
    figure.suptitle(f"{plain(name)}: {len(centers):,} clusters")

    project, axis_names = _projection(sample, model)
    spots = project(sample.rows)
    if width == 1:
        spots[:, 1] = np.random.default_rng(0).uniform(-1, 1, len(spots))
    panels[0].scatter(*spots.T, s=3, c=hues[labels], linewidths=0, rasterized=True)
    steps = [
        np.stack([project(one), project(other)], axis=1)
        for (one, _), (other, _) in pairwise(trace[:200])
        if len(one) == len(other) == len(centers)
    ]
    if steps:
        panels[0].add_collection(
            LineCollection(list(np.concatenate(steps)), colors="black", linewidths=0.7), autolim=False
        )
    panels[0].scatter(*project(centers).T, s=28, c="white", edgecolors="black", zorder=3)
    panels[0].set(
        title="points, and the centers' paths" if steps else "points and centers",
        xlabel=axis_names[0],
        ylabel=axis_names[1],
    )
    if width == 2:
        boxes, owners = KdTree(sample).owned_boxes(centers)
        corners = np.stack([boxes[:, [0, 1, 1, 0], 0], boxes[:, [0, 0, 1, 1], 1]], axis=2)
        outlines = list(project(corners.reshape(-1, 2)).reshape(corners.shape))
        panels[1].scatter(*spots.T, s=1, c="0.7", linewidths=0, rasterized=True)
        panels[1].add_collection(
            PolyCollection(outlines, facecolors=hues[owners], edgecolors="black", alpha=0.55, linewidths=0.4)
        )
        panels[1].set(title="kd-tree boxes that one center owns", xlabel=axis_names[0])
    if trace:
        panels[-1].plot(range(1, len(trace) + 1), [error for _, error in trace], marker=".", markersize=3, linewidth=1)
        panels[-1].set(title="error by pass", xlabel="pass", ylabel="SSE")
    return _saved(figure, path)


def _projection(sample: Points, model: Centroids) -> tuple[Any, list[str]]:
    """From the working space to the page: the input's own units, or the two principal components."""
    if sample.width <= 2:
        scales = model.distance.scales or 1
        return (lambda rows: np.pad(rows * scales, ((0, 0), (0, 2 - sample.width)))), [*model.names, ""]
    some = sample.rows[:: max(1, sample.rows.size // 400_000)].astype(np.float64)
    mean = some.mean(axis=0)
    directions = np.linalg.svd(np.vstack([some - mean, 0 * mean]), full_matrices=False)[2][:2]
    return (lambda rows: (rows - mean) @ directions.T), ["first principal component", "second principal component"]


def _saved(figure: Figure, path: str) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=Path(path).suffix.lower()[1:] or "png", dpi=100)
    return buffer.getvalue()
