"""What the engine asks of a set of points, wherever it is kept."""

from typing import Protocol

from quantize.arrays import Floats
from quantize.cluster.assign import assigners
from quantize.cluster.assign.base import LocalAssigner
from quantize.cluster.points import Points
from quantize.cluster.random_state import RandomState
from quantize.cluster.tally import Assigner
lazy from quantize.cluster import sampling


class PointSource(Protocol):
    """Points that can be sampled and passed over. They may be dense, sparse, or on other machines."""

    n_samples: int
    n_features: int
    local: Points | None  # all the points, if they are dense and in this process

    def assigner(self, k: int, passes: int) -> Assigner:
        """Return an assigner over all the points, which suits k centers and about this many passes."""
        ...

    def sample(self, size: int, random_state: RandomState, rough_centers: Floats | None = None) -> Points:
        """Return about `size` weighted points that stand for all, stratified by the (k, d) `rough_centers` if given."""
        ...


class LocalPoints:
    """The `PointSource` for dense points in this process."""

    def __init__(self, points: Points) -> None:
        self._points = points
        self.n_samples = len(points)
        self.n_features = points.n_features
        self.local: Points | None = points

    def assigner(self, k: int, passes: int) -> LocalAssigner:
        return assigners.choose(self._points, k, passes)

    def sample(self, size: int, random_state: RandomState, rough_centers: Floats | None = None) -> Points:
        if rough_centers is None or self.n_samples <= size:
            return sampling.sample(self._points, size, random_state)
        labels_and_errors = self.assigner(len(rough_centers), passes=1).label(rough_centers)
        return sampling.sample(self._points, size, random_state, labels_and_errors)
