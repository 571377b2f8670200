"""Making points of dense rows.

The engine takes only points that have a weight and, under the cosine metric, a direction. A row without a direction
gets no label. A row without weight has no say in the fit, but it is labeled afterwards.
"""

from typing import NamedTuple

import numpy as np

from quantize.arrays import Mask
from quantize.cluster.points import Points
from quantize.table.clean.complete_rows import CompleteRows, expand
from quantize.table.distance import Distance


class RowPlacement(NamedTuple):
    """Which of a block's rows became points, and what it takes to label the others."""

    n_points: int
    n_zero: int  # complete rows that have no direction
    is_point: Mask | None  # (rows read,); None if every row is one
    is_weightless: Mask | None = None  # (rows read,) which are no points only for lack of weight; None if none
    weightless: Points | None = None  # those rows, in the working space


class PlacedPoints(NamedTuple):
    """The points that a block's rows gave."""

    points: Points  # in the working space
    placement: RowPlacement


def make_points(
    block: CompleteRows, distance: Distance, *, overwrite: bool, keeps_weightless: bool = False
) -> PlacedPoints:
    """Return a block's rows as points in the working space. With `overwrite`, they may take over the rows' memory.

    With `keeps_weightless`, a row without weight is a point too, as a radius needs.
    """
    rows, has_direction = distance.to_working_space(block.points.rows, overwrite=overwrite)
    complete = Points(rows, block.points.weights)
    n_zero = 0 if has_direction is None else len(complete) - int(np.count_nonzero(has_direction))
    if not n_zero and complete.weights.all():
        return PlacedPoints(complete, RowPlacement(n_points=len(complete), n_zero=0, is_point=block.is_kept))

    if has_direction is None:
        has_direction = np.ones(len(complete), bool)
    has_weight = (complete.sample_weight > 0) | keeps_weightless
    is_point = has_direction & has_weight
    is_weightless = has_direction & ~has_weight
    points = complete[is_point]
    placement = RowPlacement(n_points=len(points), n_zero=n_zero, is_point=expand(is_point, block.is_kept, fill=False))
    if is_weightless.any():
        placement = placement._replace(
            is_weightless=expand(is_weightless, block.is_kept, fill=False),
            weightless=complete[is_weightless],
        )
    return PlacedPoints(points, placement)
