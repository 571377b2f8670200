"""The parameters of a fit, which are all that the engine knows of a run's options."""

import math
from typing import Literal, NamedTuple

Method = Literal["kmeans", "wu", "octree"]
Effort = Literal["fast", "default", "best"]

MAX_K = 65_536


class Sizes(NamedTuple):
    """Bounds on each cluster's summed weight, which for points without weights is their number."""

    low: float = 0.0
    high: float = math.inf
    are_equal: bool = False  # in place of bounds: no two clusters differ by more than the heaviest point


class Params(NamedTuple):
    """How to cluster a set of points. Distances are in the points' own units."""

    k: int | None = None  # the most clusters; None leaves that to the initial centers, `max_error` or `radius`
    method: Method = "kmeans"
    effort: Effort = "default"
    seed: int = 0
    restarts: int = 1
    tol: float | None = None  # stop once a pass lowers the error by less than this fraction; None goes by the effort
    max_iter: int | None = None  # the most passes in one run of Lloyd; None goes by the effort
    merge: float = 0.0  # centers that are closer than this are joined
    max_error: float | None = None  # use as few clusters as give this RMS error
    sizes: Sizes | None = None
    radius: float | None = None  # use as few clusters as leave no point farther than this from its center
    centers_are_points: bool = False  # under a radius, each center must be one of the points
    needs_nearest: bool = False  # each point must end at its nearest center; else a fast fit may miss 1% of them

    @property
    def is_tuned(self) -> bool:
        """Whether the restarts or a rule for stopping were given, and not left to the effort."""
        return self.restarts > 1 or self.tol is not None or self.max_iter is not None
