"""The parameters of a fit, which are all that the engine knows of a run's options."""

from typing import Literal, NamedTuple

Method = Literal["kmeans", "wu", "octree"]
Effort = Literal["fast", "default", "best"]

MAX_K = 65_536


class Params(NamedTuple):
    """How to cluster a set of points. Distances are in the points' own units."""

    k: int | None = None  # the most clusters; None leaves that to the initial centers or to `max_error`
    method: Method = "kmeans"
    effort: Effort = "default"
    seed: int = 0
    restarts: int = 1
    tol: float | None = None  # stop once a pass lowers the error by less than this fraction; None goes by the effort
    max_iter: int | None = None  # the most passes in one run of Lloyd; None goes by the effort
    merge: float = 0.0  # centers that are closer than this are joined
    max_error: float | None = None  # use as few clusters as give this RMS error
