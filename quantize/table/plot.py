"""A picture of a table run."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import matplotlib
import numpy as np
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure

from quantize.arrays import Floats
from quantize.cluster.assigners import KdTree
from quantize.cluster.labeling import label
from quantize.cluster.points import Points
from quantize.cluster.random_state import RandomState
from quantize.cluster.source import PointSource
from quantize.plotting import STYLE, figure_bytes
from quantize.table.centroids import Centroids
from quantize.text import plain

Trace = list[tuple[Floats, float]]  # the centers and the error of each pass

PANEL_INCHES = 4.4
SHOWN_POINTS, SHOWN_PASSES = 20_000, 200  # more would only blot the picture
PCA_CELLS = 400_000  # numbers that the principal components are taken from


def draw(path: str, name: str, points: PointSource, model: Centroids, trace: Trace) -> bytes:
    """The points by cluster with the centers' paths, the error by pass and, in 2-D, the boxes that one center owns."""
    with STYLE:
        return figure_bytes(_figure(name, points.sample(SHOWN_POINTS, RandomState(0)), model, trace), path)


def _figure(name: str, sample: Points, model: Centroids, trace: Trace) -> Figure:
    centers, n_features = model.working_centers, sample.n_features
    labels = label(sample.rows, centers)[0]
    hues = matplotlib.colormaps["tab20"](np.arange(len(centers)) * 2 % 20 + np.arange(len(centers)) // 10 % 2)
    figure = Figure((PANEL_INCHES * (1 + (n_features == 2) + bool(trace)), PANEL_INCHES), layout="constrained")
    panels = list(figure.subplots(1, 1 + (n_features == 2) + bool(trace), squeeze=False)[0])
    figure.suptitle(f"{plain(name)}: {len(centers):,} clusters")

    project, axis_names = _projection(sample, model)
    spots = project(sample.rows)
    if n_features == 1:
        spots[:, 1] = np.random.default_rng(0).uniform(-1, 1, len(spots))
    panels[0].scatter(*spots.T, s=3, c=hues[labels], linewidths=0, rasterized=True)
    steps = [
        np.stack([project(one), project(other)], axis=1)
        for (one, _), (other, _) in pairwise(trace[:SHOWN_PASSES])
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
    if n_features == 2:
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
    return figure


def _projection(sample: Points, model: Centroids) -> tuple[Any, list[str]]:
    """From the working space to the page: the input's own units, or the two principal components."""
    if sample.n_features <= 2:
        scales = model.distance.scales or 1
        return (lambda rows: np.pad(rows * scales, ((0, 0), (0, 2 - sample.n_features)))), [*model.names, ""]
    some = sample.rows[:: max(1, sample.rows.size // PCA_CELLS)].astype(np.float64)
    mean = some.mean(axis=0)
    directions = np.linalg.svd(np.vstack([some - mean, 0 * mean]), full_matrices=False)[2][:2]
    return (lambda rows: (rows - mean) @ directions.T), ["first principal component", "second principal component"]
