"""What the engine asks of a set of points, wherever it is kept."""

from typing import Protocol

from quantize.arrays import Floats
from quantize.cluster import sampling
from quantize.cluster.assign import assigners
from quantize.cluster.points import Points
from quantize.cluster.random_state import RandomState
from quantize.cluster.tally import Assigner


class PointSource(Protocol):
    n_samples: int
    n_features: int
    local: Points | None  # all the points, or None when they are not in this process

    def assigner(self, k: int, passes: int) -> Assigner:
        """An assigner over all the points, for k centers and about this many passes."""
        ...

    def sample(self, size: int, random_state: RandomState, rough_centers: Floats | None = None) -> Points:
        """About `size` weighted points that stand for all, stratified by the (k, d) `rough_centers` if given."""
        ...


class LocalPoints:
    def __init__(self, points: Points) -> None:
        self.n_samples, self.n_features = len(points), points.n_features
        self._points = points
        self.local: Points | None = points

    def assigner(self, k: int, passes: int) -> assigners.LocalAssigner:
        return assigners.choose(self._points, k, passes)

    def sample(self, size: int, random_state: RandomState, rough_centers: Floats | None = None) -> Points:
        if rough_centers is None or self.n_samples <= size:
            return sampling.sample(self._points, size, random_state)
        rough = self.assigner(len(rough_centers), 1).label(rough_centers)
        return sampling.sample(self._points, size, random_state, rough)
