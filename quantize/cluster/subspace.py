"""The few directions along which wide points vary most, and the points' coordinates along them.

No distance in such a subspace is longer than the real one, and it takes a fraction of the time to compute.
"""

from typing import NamedTuple

import numpy as np

from quantize import parallel
from quantize.arrays import Float32s, Floats, Labels
from quantize.cluster.assign.shortlists import Frame
from quantize.cluster.blas import ONE_BLAS_THREAD
from quantize.cluster.points import Points
from quantize.cluster.random_state import RandomState
from quantize.kernels.cluster import to_float32

N_AXES = 80  # fewer cost error, and more cost time

# The axes come from subspace iteration on a sample. They need only be roughly the principal ones.
SAMPLE_POINTS = 3072
ITERATIONS = 3


class Subspace(NamedTuple):
    """Orthonormal axes through the origin of a frame."""

    frame: Frame
    axes: Float32s  # (d, N_AXES)

    def project(self, points: Points) -> Float32s:
        """Return the points' (n, N_AXES) coordinates, in the frame's scale. Those that overflow are not finite."""
        projected = np.empty((len(points), N_AXES), np.float32)

        def fill(span: slice) -> None:
            projected[span] = self.project_rows(points, np.arange(span.start, span.stop, dtype=np.int32))

        with ONE_BLAS_THREAD:
            parallel.run(fill, parallel.spans(len(points), width=points.n_features))
        return projected

    def project_rows(self, points: Points, rows: Labels) -> Float32s:
        """Do as `project` does, for the few points at `rows`."""
        with np.errstate(all="ignore"):
            return _in_frame(points, rows, self.frame) @ self.axes


def find_subspace(points: Points, random_state: RandomState) -> Subspace | None:
    """Return the subspace of at least N_AXES points, or None if most are the same or float32 cannot hold them."""
    origin = points.rough_median()
    first_rows = random_state.stratified_rows(N_AXES, len(points))
    offsets = points[first_rows].finite().rows[:] - origin
    spread = float(np.median(np.abs(offsets).max(axis=1)))
    if not spread > 0:
        return None
    frame = Frame(origin, scale=1 / spread)

    sample_rows = random_state.stratified_rows(min(SAMPLE_POINTS, len(points)), len(points)).astype(np.int32)
    with ONE_BLAS_THREAD, np.errstate(all="ignore"):
        axes = (offsets.T / spread).astype(np.float32)
        for _ in range(ITERATIONS):
            stretched = _stretch(axes, points, sample_rows, frame)
            if not np.isfinite(stretched).all():
                return None
            axes = np.linalg.qr(stretched).Q.astype(np.float32)
    return Subspace(frame, axes)


def _stretch(axes: Float32s, points: Points, rows: Labels, frame: Frame) -> Floats:
    """Return the (d, N_AXES) axes, multiplied by the scatter matrix of the points at `rows`."""

    def multiply(span: slice) -> Float32s:
        block = _in_frame(points, rows[span], frame)
        return block.T @ (block @ axes)

    products = parallel.stream(multiply, parallel.spans(len(rows), width=points.n_features))
    return sum(products, start=np.zeros(axes.shape))


def _in_frame(points: Points, rows: Labels, frame: Frame) -> Float32s:
    block = np.empty((len(rows), points.n_features), np.float32)
    to_float32.gather(*points.block(rows), frame.origin, frame.scale, block)
    return block
