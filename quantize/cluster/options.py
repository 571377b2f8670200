"""What a caller may ask of a fit."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from quantize.errors import QuantizeError

Floats = NDArray[np.float64]
Labels = NDArray[np.int32]
Method = Literal["kmeans", "wu", "octree"]
Effort = Literal["fast", "default", "best"]
Metric = Literal["euclidean", "cosine"]

MAX_K = 65_536


@dataclass(frozen=True)
class Options:
    """Distances and centers are in the units of the points."""

    k: int | None = None  # at most this many clusters, locked ones included
    method: Method = "kmeans"
    metric: Metric = "euclidean"
    effort: Effort = "default"
    seed: int = 0
    restarts: int = 1
    tol: float | None = None  # None leaves it to the effort, as for max_iter
    max_iter: int | None = None
    merge: float = 0.0
    max_error: float | None = None  # the fewest clusters with at most this RMS error
    init: Floats | None = None  # plain Lloyd over all points from these centers
    lock: Floats | None = None  # centers that come first and never move
    observer: Callable[[Floats, float], None] | None = None  # told the centers and the error of every pass

    def __post_init__(self) -> None:
        for name, choices in (("method", Method), ("metric", Metric), ("effort", Effort)):
            check_choice(name, getattr(self, name), get_args(choices))
        check_range("k", self.k, 1, MAX_K, whole=True)
        for name, least in (("seed", 0), ("restarts", 1), ("max_iter", 1)):
            check_range(name, getattr(self, name), least, whole=True)
        for name in ("tol", "merge", "max_error"):
            check_range(name, getattr(self, name), 0)
        if self.init is not None and (self.method != "kmeans" or self.max_error is not None):
            raise QuantizeError("init starts plain k-means: it goes with no other method, nor with max_error")


def check_choice(name: str, value: object, choices: tuple[object, ...]) -> None:
    if value not in choices:
        raise QuantizeError(f"{name} must be one of {', '.join(map(str, choices))}, not {value!r}")


def check_range(name: str, value: float | None, least: float, most: float = math.inf, *, whole: bool = False) -> None:
    """Refuse a number outside least..most. None passes."""
    if value is None:
        return
    if not isinstance(value, Integral if whole else Real) or not least <= value <= most or value == math.inf:
        span = f"of at least {least:,}" if most == math.inf else f"from {least:,} to {most:,}"
        raise QuantizeError(f"{name} must be a {'whole ' if whole else ''}number {span}, not {value!r}")
