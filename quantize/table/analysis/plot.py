"""The picture that `--plot` draws of a table run: the clusters and their profile first, and then how the fit went."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise, takewhile
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from quantize.arrays import Floats, Labels
from quantize.cluster.assign.kd_tree import KdTree
from quantize.cluster.assign.labeling import label
from quantize.cluster.lloyd import Pass
from quantize.cluster.points import Points
from quantize.cluster.random_state import RandomState
from quantize.cluster.source import PointSource
from quantize.compare import Record
from quantize.plotting import STYLE, figure_bytes
from quantize.table.analysis import profile
from quantize.table.analysis.projection import Projection, projection, shortened
from quantize.table.analysis.traits import rounded
from quantize.table.centroids import Centroids
from quantize.text import plain

PANEL_WIDTH_INCHES = 5.2
PANEL_HEIGHT_INCHES = 4.4
LEGEND_INCHES = 1
LEGEND_DROP = 0.16  # of a panel's height, which clears its ticks and its axis label
PANELS_ACROSS = 3

# More points or passes would only blot the picture. Wide points are limited by their cells too.
SHOWN_POINTS = 20_000
SHOWN_CELLS = 1 << 22
SHOWN_PASSES = 200
# Dots share this area, in square points, within the two bounds. So few points get larger dots.
ALL_DOTS_AREA = 6000
MIN_DOT_AREA = 3
MAX_DOT_AREA = 16
MAX_RINGED_CENTERS = 200  # more rings would hide the points, so such centers are specks

PROFILE_COLUMNS = 12  # the most that the profile shows
PROFILE_NUMBERED_COLUMNS = 6  # with more, its cells have no room for numbers
PROFILE_REACH = 2  # its colors end this many standard deviations from the mean
DARK_CELL = 0.6 * PROFILE_REACH  # from here on a cell is so dark that its number is white
SHORT_DISTANCE = 1e-6  # so short that a chord of the globe is as long as its arc


class Run(NamedTuple):
    """What a fit adds to the picture. It is empty for a table that is only applied."""

    trace: Sequence[Pass] = ()
    deviations: Floats | None = None  # from `profile.profile`
    records: Sequence[Record] = ()
    labels: Labels | None = None  # (points,) where a point's center need not be its nearest


class _Scene(NamedTuple):
    """What the panels that show points have in common."""

    sample: Points
    labels: Labels  # of the sample
    table: Centroids
    view: Projection
    colors: Floats  # (k, 4) RGBA, one for each cluster


def draw(format: str, name: str, points: PointSource, model: Centroids, run: Run) -> bytes:
    """Return a figure of some points and their centroid table, with a panel for each thing that the run can show."""
    n_shown = min(SHOWN_POINTS, SHOWN_CELLS // points.n_features + 2)
    if run.labels is None or points.local is None:
        sample = points.sample(n_shown, RandomState(0))
        labels, _ = label(sample.rows, model.working_centers)
    else:
        shown = RandomState(0).stratified_rows(min(n_shown, points.n_samples), points.n_samples)
        sample = Points(points.local.rows[shown])
        labels = run.labels[shown]
    k = len(model.centers)
    if not run.records:  # the table is being applied, and has yet to count these rows
        model = model.tallied(points.assigner(k, 1).assign(model.working_centers))
    scene = _Scene(sample, labels, model, projection(sample, model), _cluster_colors(k))

    panels: list[Callable[[Axes], None]] = [partial(_draw_clusters, scene, run.trace)]
    if run.deviations is not None and not profile.is_embedding(model):
        panels.append(partial(_draw_profile, model, run.deviations))
    if any("chosen" in record for record in run.records):
        panels.append(partial(_draw_scores_by_k, run.records))
    if sample.n_features == 2 and run.labels is None:
        panels.append(partial(_draw_tree, scene))
    if run.trace:
        panels.append(partial(_draw_errors_by_pass, run.trace, model))

    n_rows = math.ceil(len(panels) / PANELS_ACROSS)
    n_columns = math.ceil(len(panels) / n_rows)
    inches = (PANEL_WIDTH_INCHES * n_columns + LEGEND_INCHES, PANEL_HEIGHT_INCHES * n_rows)
    with STYLE:
        figure = Figure(inches, layout="constrained")
        figure.suptitle(f"{plain(name)}: {k:,} clusters")
        for number, draw_panel in enumerate(panels, start=1):
            draw_panel(figure.add_subplot(n_rows, n_columns, number))
        return figure_bytes(figure, format)


def _cluster_colors(k: int) -> Floats:
    """Return (k, 4) colors: ten strong ones, then their pale twins, and so on round again."""
    clusters = np.arange(k)
    # The color map has each strong color followed by its pale twin.
    hues = clusters % 10
    is_pale = clusters // 10 % 2
    return np.asarray(matplotlib.colormaps["tab20"](2 * hues + is_pale))


def _draw_clusters(scene: _Scene, trace: Sequence[Pass], axes: Axes) -> None:
    """Draw the points in their clusters' colors, with the centers and the paths by which those got there."""
    sample = scene.sample
    centers = scene.table.working_centers
    dots = scene.view.place(sample.rows)
    if sample.n_features == 1:  # spread them out, or they would hide one another
        dots[:, 1] = np.random.default_rng(0).uniform(-1, 1, len(dots))
        axes.set_yticks([])
    dot_area = float(np.clip(ALL_DOTS_AREA / len(sample), MIN_DOT_AREA, MAX_DOT_AREA))
    axes.scatter(dots[:, 0], dots[:, 1], s=dot_area, c=scene.colors[scene.labels], linewidths=0, rasterized=True)

    moves = _moves_of_centers(scene, trace)
    if moves:
        axes.add_collection(LineCollection(moves, colors="black", linewidths=0.6, alpha=0.5), autolim=False)
    marks = scene.view.place(centers)
    if len(centers) > MAX_RINGED_CENTERS:
        axes.scatter(marks[:, 0], marks[:, 1], s=2, c="black", linewidths=0, zorder=3, rasterized=True)
    elif len(centers) > profile.MAX_CLUSTERS:
        axes.scatter(marks[:, 0], marks[:, 1], s=20, c="white", edgecolors="black", zorder=3)
    else:
        _name_centers(scene, marks, axes)
    axes.set_title("clusters; lines show how the centers moved" if moves else "clusters")
    scene.view.label_axes(axes)


def _moves_of_centers(scene: _Scene, trace: Sequence[Pass]) -> list[Floats]:
    """Return a (2, 2) line for each center and pass, up to the first trial swap. A map gets none."""
    if scene.table.distance.metric == "geo":
        return []
    moves: list[Floats] = []
    for before, after in pairwise(takewhile(lambda step: not step.is_trial, trace[:SHOWN_PASSES])):
        if len(before.centers) == len(after.centers) == len(scene.table.centers):
            moves.extend(np.stack([scene.view.place(before.centers), scene.view.place(after.centers)], axis=1))
    return moves


def _name_centers(scene: _Scene, marks: Floats, axes: Axes) -> None:
    """Write each cluster's name at its (k, 2) mark, and its share of the rows in a legend."""
    table = scene.table
    names = [shortened(name) for name in table.clusters]
    axes.update_datalim(marks)
    for name, (x, y), color in zip(names, marks, scene.colors, strict=True):
        ring = {"boxstyle": "round,pad=0.25", "facecolor": "white", "edgecolor": color, "linewidth": 1.5}
        axes.text(x, y, name, ha="center", va="center", fontweight="bold", bbox=ring)

    shares = table.counts / (table.counts.sum() or 1)
    entries = [f"{name}: {share:.1%}" for name, share in zip(names, shares, strict=True)]
    patches = [Patch(color=color) for color in scene.colors]
    axes.legend(patches, entries, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, labelspacing=0.25)


def _draw_profile(table: Centroids, deviations: Floats, axes: Axes) -> None:
    """Draw a heat map of the clusters by the columns in which they differ most."""
    by_difference = np.argsort(-np.abs(deviations).max(axis=0), kind="stable")
    shown = np.sort(by_difference[:PROFILE_COLUMNS])
    cells = deviations[:, shown]
    heat_map = axes.imshow(cells, cmap="RdBu_r", vmin=-PROFILE_REACH, vmax=PROFILE_REACH, aspect="auto")
    if len(shown) <= PROFILE_NUMBERED_COLUMNS:
        for (row, column), deviation in np.ndenumerate(cells):
            value = float(table.centers[row, shown[column]])
            is_share = table.names[shown[column]] not in table.number_names
            number = f"{value:.0%}" if is_share else rounded(value)
            ink = "white" if abs(deviation) > DARK_CELL else "black"
            axes.text(column, row, number, ha="center", va="center", color=ink)

    axes.set_xticks(range(len(shown)), [shortened(table.names[column]) for column in shown], rotation=35, ha="right")
    axes.set_yticks(range(len(cells)), [shortened(name) for name in table.clusters])
    title = "profile"
    if len(shown) < len(table.names):
        title += f", in the {len(shown)} columns that differ most"
    axes.set(title=title, ylabel="cluster")
    axes.figure.colorbar(heat_map, ax=axes, label="standard deviations from the mean")


def _draw_scores_by_k(records: Sequence[Record], axes: Axes) -> None:
    ks = [record["k"] for record in records]
    for key, name in (("silhouette", "silhouette"), ("explained", "variance explained")):
        scores = np.array([record[key] for record in records], float)
        axes.plot(ks, scores, marker="o", markersize=4, label=name)
    chosen_k = next(record["k"] for record in records if record["chosen"])
    axes.axvline(chosen_k, color="0.4", linestyle=":", label="chosen")
    axes.set(title="scores by k", xlabel="k")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    _legend_below(axes)


def _legend_below(axes: Axes) -> None:
    """Put a panel's legend under its axis label, where it hides no point."""
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -LEGEND_DROP), ncols=2, frameon=False)


def _draw_tree(scene: _Scene, axes: Axes) -> None:
    """Draw the boxes of a kd-tree over 2-D points that lie wholly within one cluster."""
    boxes, owners = KdTree(scene.sample).owned_boxes(scene.table.working_centers)
    # A box is its lower and its upper corner. These go round all four.
    corners = np.stack([boxes[:, [0, 1, 1, 0], 0], boxes[:, [0, 0, 1, 1], 1]], axis=2)
    outlines = list(scene.view.place(corners.reshape(-1, 2)).reshape(corners.shape))
    dots = scene.view.place(scene.sample.rows)
    axes.scatter(dots[:, 0], dots[:, 1], s=1, c="0.7", linewidths=0, rasterized=True)
    shapes = PolyCollection(outlines, facecolors=scene.colors[owners], edgecolors="black", alpha=0.55, linewidths=0.4)
    axes.add_collection(shapes)
    axes.set_title("kd-tree boxes that one center owns")
    scene.view.label_axes(axes)


def _draw_errors_by_pass(trace: Sequence[Pass], table: Centroids, axes: Axes) -> None:
    """Draw the error after each pass, with the passes of trial swaps marked apart."""
    unit = float(table.distance.reported(np.array(SHORT_DISTANCE))) / SHORT_DISTANCE
    errors = np.array([step.error for step in trace]) * unit**2
    passes = np.arange(1, len(trace) + 1)
    axes.plot(passes, errors, color="0.75", linewidth=1)

    is_trial = np.array([step.is_trial for step in trace])
    has_more_centers = np.array([len(step.centers) > len(table.centers) for step in trace])
    kinds = [
        ("improving the centers", "o", ~is_trial),
        ("trying extra centers", "v", is_trial & has_more_centers),
        ("trying centers in other places", ".", is_trial & ~has_more_centers),
    ]
    for number, (name, marker, is_of_kind) in enumerate(kinds):
        if is_of_kind.any():
            axes.plot(passes[is_of_kind], errors[is_of_kind], marker, color=f"C{number}", markersize=4, label=name)
    axes.set(title="error by pass", xlabel="pass", ylabel="SSE")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    _legend_below(axes)
