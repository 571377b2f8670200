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

# A subspace has the fewest axes that hold this share of the variance. Fewer would cost error, and more would cost time.
VARIANCE_SHARE = 0.4
WIDTHS = (48, 64, 80, 96)

# Two steps of subspace iteration on a sample find the principal axes well enough.
POINTS_PER_SAMPLED = 20
MIN_SAMPLE = 3072
MAX_SAMPLE = 12_288


class Subspace(NamedTuple):
    """Orthonormal axes through the origin of a frame."""

    frame: Frame
    axes: Float32s  # (d, width)

    def project(self, points: Points) -> Float32s:
        """Return the points' (n, width) coordinates, in the frame's scale. Those that overflow are not finite."""
        projected = np.empty((len(points), self.axes.shape[1]), np.float32)

        def fill(span: slice) -> None:
            block = _in_frame(points, np.arange(span.start, span.stop, dtype=np.int32), self.frame)
            np.matmul(block, self.axes, out=projected[span])

        with ONE_BLAS_THREAD, np.errstate(all="ignore"):
            parallel.run(fill, parallel.spans(len(points), width=points.n_features))
        return projected


def find_subspace(points: Points, random_state: RandomState) -> Subspace | None:
    """Return the subspace of the points, or None if most are the same or float32 cannot hold them."""
    origin = points.rough_median()
    first_rows = random_state.stratified_rows(WIDTHS[-1], len(points))
    offsets = points[first_rows].finite().rows[:] - origin
    spread = float(np.median(np.abs(offsets).max(axis=1)))
    if not spread > 0:
        return None
    frame = Frame(origin, scale=1 / spread)

    sample_size = min(max(len(points) // POINTS_PER_SAMPLED, MIN_SAMPLE), MAX_SAMPLE)
    sample_rows = random_state.stratified_rows(sample_size, len(points)).astype(np.int32)
    with ONE_BLAS_THREAD, np.errstate(all="ignore"):
        rough_axes, _ = _stretch(offsets.T / spread, points, sample_rows, frame)
        stretched, total_variance = _stretch(np.linalg.qr(rough_axes).Q, points, sample_rows, frame)
        if not np.isfinite(stretched).all():
            return None
        return Subspace(frame, _leading_axes(stretched, total_variance))


def _stretch(axes: Floats, points: Points, rows: Labels, frame: Frame) -> tuple[Floats, float]:
    """Return (d, width) axes multiplied by the scatter matrix of the points at `rows`, and that matrix's trace."""
    narrow_axes = axes.astype(np.float32)

    def multiply(span: slice) -> tuple[Float32s, float]:
        block = _in_frame(points, rows[span], frame)
        return block.T @ (block @ narrow_axes), float(np.vdot(block, block))

    stretched = np.zeros(axes.shape)
    trace = 0.0
    for product, square in parallel.stream(multiply, parallel.spans(len(rows), width=points.n_features)):
        stretched += product
        trace += square
    return stretched, trace


def _leading_axes(stretched: Floats, total_variance: float) -> Float32s:
    """Return enough orthonormal axes, from orthonormal ones that the scatter matrix has stretched."""
    squared_variances, rotation = np.linalg.eigh(stretched.T @ stretched)  # in ascending order
    variances: Floats = abs(squared_variances) ** 0.5
    held_variances = variances[::-1].cumsum()
    enough = [width for width in WIDTHS if held_variances[width - 1] >= VARIANCE_SHARE * total_variance]
    width = min(enough, default=WIDTHS[-1])
    leading: Floats = stretched @ rotation[:, -width:]
    axes: Floats = np.linalg.qr(leading).Q
    return axes.astype(np.float32)


def _in_frame(points: Points, rows: Labels, frame: Frame) -> Float32s:
    block = np.empty((len(rows), points.n_features), np.float32)
    to_float32.gather(*points.block(rows), frame.origin, frame.scale, block)
    return block
