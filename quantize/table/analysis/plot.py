"""A picture of a table run: the clusters and their profile first, and then how the fit went."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise, takewhile
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from quantize.arrays import Floats
from quantize.cluster.assign.assigners import KdTree
from quantize.cluster.assign.labeling import label
from quantize.cluster.lloyd import Pass
from quantize.cluster.points import Points
from quantize.cluster.random_state import RandomState
from quantize.cluster.source import PointSource
from quantize.compare import Record
from quantize.plotting import STYLE, figure_bytes
from quantize.table.analysis import profile
from quantize.table.analysis.projection import Projection, projection, shortened
from quantize.table.centroids import Centroids
from quantize.text import plain

PANEL_INCHES, PANELS_ACROSS = (5.2, 4.4), 3
SHOWN_POINTS, SHOWN_PASSES = 20_000, 200  # more would only blot the picture
MAX_SHOWN_CELLS = 1 << 22  # so fewer points are shown where they are wide
PROFILE_COLUMNS, PROFILE_REACH = 12, 2  # the colors end this many standard deviations from the mean


class Run(NamedTuple):
    """What a fit adds to the picture."""

    trace: Sequence[Pass] = ()
    deviations: Floats | None = None  # from `profile.profile`
    records: Sequence[Record] = ()


def draw(format: str, name: str, points: PointSource, model: Centroids, run: Run) -> bytes:
    sample = points.sample(min(SHOWN_POINTS, MAX_SHOWN_CELLS // points.n_features + 2), RandomState(0))
    view, k = projection(sample, model), len(model.centers)
    if not run.records:  # a table that is being applied, to rows that it has yet to count
        model = model.tallied(points.assigner(k, 1).assign(model.working_centers))
    hues = matplotlib.colormaps["tab20"](np.arange(k) * 2 % 20 + np.arange(k) // 10 % 2)
    panels: list[Callable[[Axes], None]] = [partial(_clusters, sample, model, view, hues, run.trace)]
    if run.deviations is not None:
        panels.append(partial(_profile, model, run.deviations))
    if any("chosen" in record for record in run.records):
        panels.append(partial(_scores_by_k, run.records))
    if sample.n_features == 2:
        panels.append(partial(_tree, sample, model, view, hues))
    if run.trace:
        panels.append(partial(_errors_by_pass, run.trace, model))
    n_rows = math.ceil(len(panels) / PANELS_ACROSS)
    n_columns = math.ceil(len(panels) / n_rows)
    with STYLE:
        figure = Figure((PANEL_INCHES[0] * n_columns + 1, PANEL_INCHES[1] * n_rows), layout="constrained")
        figure.suptitle(f"{plain(name)}: {k:,} clusters")
        for place, panel in enumerate(panels):
            panel(figure.add_subplot(n_rows, n_columns, place + 1))
        return figure_bytes(figure, format)


def _clusters(sample: Points, model: Centroids, view: Projection, hues: Any, trace: Sequence[Pass], axes: Axes) -> None:
    centers, spots = model.working_centers, view.place(sample.rows)
    if sample.n_features == 1:
        spots[:, 1] = np.random.default_rng(0).uniform(-1, 1, len(spots))
        axes.set_yticks([])
    size = float(np.clip(6000 / len(sample), 3, 16))  # few points get larger dots
    axes.scatter(
        spots[:, 0], spots[:, 1], s=size, c=hues[label(sample.rows, centers)[0]], linewidths=0, rasterized=True
    )
    steps = [
        np.stack([view.place(one.centers), view.place(other.centers)], axis=1)
        for one, other in pairwise(takewhile(lambda step: not step.is_trial, trace[:SHOWN_PASSES]))
        if len(one.centers) == len(other.centers) == len(centers)
    ]
    if steps and model.distance.metric != "geo":
        paths = LineCollection(list(np.concatenate(steps)), colors="black", linewidths=0.6, alpha=0.5)
        axes.add_collection(paths, autolim=False)
    marks = view.place(centers)
    if len(centers) > profile.MAX_CLUSTERS:
        axes.scatter(marks[:, 0], marks[:, 1], s=20, c="white", edgecolors="black", zorder=3)
    else:
        names, shares = [shortened(name) for name in model.clusters], model.counts / (model.counts.sum() or 1)
        axes.update_datalim(marks)
        for name, (x, y), hue in zip(names, marks, hues, strict=True):
            ring = {"boxstyle": "round,pad=0.25", "facecolor": "white", "edgecolor": hue, "linewidth": 1.5}
            axes.text(x, y, name, ha="center", va="center", fontweight="bold", bbox=ring)
        entries = [f"{name}: {share:.1%}" for name, share in zip(names, shares, strict=True)]
        patches = [Patch(color=hue) for hue in hues]
        axes.legend(patches, entries, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, labelspacing=0.25)
    axes.set_title("clusters, and the centers' paths" if steps and model.distance.metric != "geo" else "clusters")
    view.label_axes(axes)


def _profile(model: Centroids, deviations: Floats, axes: Axes) -> None:
    shown = np.sort(np.argsort(-np.abs(deviations).max(axis=0), kind="stable")[:PROFILE_COLUMNS])
    cells = deviations[:, shown]
    picture = axes.imshow(cells, cmap="RdBu_r", vmin=-PROFILE_REACH, vmax=PROFILE_REACH, aspect="auto")
    for (row, column), value in np.ndenumerate(cells if len(shown) <= PROFILE_COLUMNS // 2 else cells[:0]):
        ink = "white" if abs(value) > 0.6 * PROFILE_REACH else "black"
        axes.text(
            column, row, profile.rounded(float(model.centers[row, shown[column]])), ha="center", va="center", color=ink
        )
    axes.set_xticks(range(len(shown)), [shortened(model.names[at]) for at in shown], rotation=35, ha="right")
    axes.set_yticks(range(len(cells)), [shortened(name) for name in model.clusters])
    some = f", in the {len(shown)} columns that differ most" * (len(shown) < len(model.names))
    axes.set(title=f"profile{some}", ylabel="cluster")
    axes.figure.colorbar(picture, ax=axes, label="standard deviations from the mean")


def _scores_by_k(records: Sequence[Record], axes: Axes) -> None:
    ks = [record["k"] for record in records]
    for key, name in (("silhouette", "silhouette"), ("explained", "variance explained")):
        axes.plot(ks, np.array([record[key] for record in records], float), marker="o", markersize=4, label=name)
    axes.axvline(
        next(record["k"] for record in records if record["chosen"]), color="0.4", linestyle=":", label="chosen"
    )
    axes.set(title="scores by k", xlabel="k")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(frameon=False)


def _tree(sample: Points, model: Centroids, view: Projection, hues: Any, axes: Axes) -> None:
    boxes, owners = KdTree(sample).owned_boxes(model.working_centers)
    corners = np.stack([boxes[:, [0, 1, 1, 0], 0], boxes[:, [0, 0, 1, 1], 1]], axis=2)
    outlines = list(view.place(corners.reshape(-1, 2)).reshape(corners.shape))
    spots = view.place(sample.rows)
    axes.scatter(spots[:, 0], spots[:, 1], s=1, c="0.7", linewidths=0, rasterized=True)
    axes.add_collection(
        PolyCollection(outlines, facecolors=hues[owners], edgecolors="black", alpha=0.55, linewidths=0.4)
    )
    axes.set_title("kd-tree boxes that one center owns")
    view.label_axes(axes)


def _errors_by_pass(trace: Sequence[Pass], model: Centroids, axes: Axes) -> None:
    unit = float(model.distance.reported(np.array(1e-6))) / 1e-6
    passes, errors = np.arange(1, len(trace) + 1), np.array([step.error for step in trace]) * unit**2
    trials = np.array([step.is_trial for step in trace])
    grown = trials & [len(step.centers) > len(model.centers) for step in trace]
    axes.plot(passes, errors, color="0.75", linewidth=1)
    kinds = {"refining": ~trials, "trial swap: centers added": grown, "trial swap: k centers": trials & ~grown}
    for place, (name, which) in enumerate(kinds.items()):
        if which.any():
            axes.plot(passes[which], errors[which], "ov."[place], color=f"C{place}", markersize=4, label=name)
    axes.set(title="error by pass", xlabel="pass", ylabel="SSE")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(frameon=False)
