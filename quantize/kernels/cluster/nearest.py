"""Exact nearest centers at float32 speed.

The squared distance from a point x to a center c is |x|² + |c|² - 2x·c, and the first term is the same for every c. So
centers are ranked by the score |c|² - 2x·c, in float32, on shifted and scaled coordinates. Where the two best scores
are closer than their rounding error, float64 distances decide, so the labels never depend on that rounding.

`assign` computes the products -2x·c itself, and `assign_from_products` takes them from BLAS.
"""

from typing import NamedTuple

import cython
import numpy as np
from cython.cimports.libc.math import INFINITY, sqrt
from cython.cimports.quantize.kernels.arrays import (
    F32,
    F64,
    I32,
    F64x2,
    InF32,
    InF32x2,
    InF64,
    InF64x2,
    InI32,
    Row,
    Rows,
    Size,
)
from cython.cimports.quantize.kernels.cluster.exact import count_point, distance, tally_width
from cython.cimports.quantize.kernels.cluster.nearest import (
    MAX_BLOCK_POINTS,
    MAX_TILE_CELLS,
    Block,
    Match,
    Ranking,
    Scan,
)
from cython.cimports.quantize.kernels.cluster.tiles import TILE_AXES, TILE_POINTS, select

from quantize.arrays import Float32s, Floats, Labels

FLOAT32_ROUNDING = cython.declare(cython.double, 2.0**-24)
NORM_FLOOR = cython.declare(cython.double, 1e-30)  # added to |c|², so that a center at the origin has a margin too


class Candidates(NamedTuple):
    """The centers that points may take. They are scored after a shift by `origin` and a multiplication by `scale`."""

    centers: Floats  # (k, n_features): all of them, as they are
    labels: Labels  # (n_candidates,): which of them are candidates, ascending
    factors: Float32s  # (n_candidates, n_features padded to a multiple of four): -2c
    norms: Float32s  # (n_candidates,): |c|²
    origin: Floats
    scale: float


class Assignment(NamedTuple):
    """What is known of each point, in (n_samples,) arrays. Either `errors` is empty, or both bounds are.

    With errors, every point that is assigned is added to the tally. With bounds, a point is moved in the tally from its
    present label, where -1 is none.
    """

    weights: Floats  # empty when every weight is 1
    labels: Labels
    errors: Floats  # the squared distance to its center
    upper: Floats  # an upper bound on the distance to its center
    lower: Floats  # a lower bound on the distance to any other


def assign(points: Rows, rows: InI32, candidates: Candidates, assignment: Assignment, tally: F64x2) -> None:
    """Give the points at `rows` their nearest candidates, and add the change to `tally`, unless that is empty.

    The points have up to 32 features.
    """
    scan: Scan = _new_scan(candidates, assignment, tally)
    scratch: F32 = np.empty(scan.n_candidates * TILE_POINTS, np.float32)
    products = cython.address(scratch[0])
    coordinates = cython.address(points[0, 0])
    first_row = cython.address(rows[0])
    n_rows: Size = rows.shape[0]
    n_features: Size = points.shape[1]
    with cython.nogil:
        # A constant number of features lets the compiler unroll the loops over axes.
        if n_features == 2:
            _assign_by_tiles(cython.address(scan), coordinates, 2, first_row, n_rows, products)
        elif n_features == 3:
            _assign_by_tiles(cython.address(scan), coordinates, 3, first_row, n_rows, products)
        elif n_features == 4:
            _assign_by_tiles(cython.address(scan), coordinates, 4, first_row, n_rows, products)
        else:
            _assign_by_tiles(cython.address(scan), coordinates, n_features, first_row, n_rows, products)


def assign_from_products(
    points: Rows,
    places: InI32,
    rows: InI32,
    products: InF32x2,
    *,
    candidates: Candidates,
    assignment: Assignment,
    tally: F64x2,
) -> None:
    """Do as `assign` does, given the (n_candidates, n_rows) products of the candidates' factors with the points.

    The points lie at `places` in `points`, and at `rows` in the assignment.
    """
    scan: Scan = _new_scan(candidates, assignment, tally)
    n_rows: Size = rows.shape[0]
    start: Size = 0
    with cython.nogil:
        while start < n_rows:
            block: Block = Block(
                size=min(n_rows - start, MAX_BLOCK_POINTS),
                rows=cython.address(rows[start]),
                places=cython.address(places[start]),
                products=cython.address(products[0, start]),
                stride=n_rows,
            )
            _assign_block(cython.address(scan), cython.address(points[0, 0]), points.shape[1], block)
            start += MAX_BLOCK_POINTS


@cython.cfunc
def _new_scan(candidates: Candidates, assignment: Assignment, tally: F64x2) -> Scan:
    """Return pointers into the arrays, which the caller keeps alive."""
    centers: InF64x2 = candidates.centers
    candidate_labels: InI32 = candidates.labels
    factors: InF32x2 = candidates.factors
    norms: InF32 = candidates.norms
    origin: InF64 = candidates.origin
    scale: cython.double = candidates.scale
    weights: InF64 = assignment.weights
    labels: I32 = assignment.labels
    weights_start: cython.p_const_double = cython.address(weights[0]) if weights.shape[0] else cython.NULL
    tally_start: cython.p_double = cython.address(tally[0, 0]) if tally.shape[0] else cython.NULL
    return Scan(
        centers=cython.address(centers[0, 0]),
        candidates=cython.address(candidate_labels[0]),
        n_candidates=candidate_labels.shape[0],
        factors=cython.address(factors[0, 0]),
        norms=cython.address(norms[0]),
        origin=cython.address(origin[0]),
        scale=scale,
        is_partial=candidate_labels.shape[0] < centers.shape[0],
        score_unit=1 / (scale * scale),
        score_rounding=_score_rounding(centers.shape[1]),
        weights=weights_start,
        labels=cython.address(labels[0]),
        errors=_start_or_null(assignment.errors),
        upper=_start_or_null(assignment.upper),
        lower=_start_or_null(assignment.lower),
        tally=tally_start,
    )


@cython.cfunc
def _score_rounding(n_features: Size) -> cython.double:
    """Return the share of a score that is allowed for its rounding, which grows as the root of the number of terms."""
    return 12 * (sqrt(n_features) + 8) * FLOAT32_ROUNDING


@cython.cfunc
def _start_or_null(array: F64) -> cython.p_double:
    return cython.address(array[0]) if array.shape[0] else cython.NULL


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _assign_by_tiles(
    scan: cython.pointer[Scan],
    points: Row,
    n_features: Size,
    rows: cython.p_const_int,
    n_rows: Size,
    products: cython.p_float,
) -> cython.void:
    """Copy each few points into a tile, multiply it by the candidates into `products`, and assign them."""
    tile = cython.declare(cython.float[MAX_TILE_CELLS])
    n_padded: Size = (n_features + TILE_AXES - 1) & ~(TILE_AXES - 1)
    origin: cython.p_const_double = scan.origin
    scale: cython.double = scan.scale
    start: Size = 0
    lane: Size
    axis: Size
    slot: Size
    for lane in range(n_padded * TILE_POINTS):
        tile[lane] = 0
    while start < n_rows:
        size: Size = min(n_rows - start, TILE_POINTS)
        for lane in range(size):
            point: Row = points + rows[start + lane] * n_features
            for axis in range(n_features):
                tile[axis * TILE_POINTS + lane] = (point[axis] - origin[axis]) * scale
        for slot in range(scan.n_candidates):
            _multiply(tile, scan.factors + slot * n_padded, n_features, products + slot * TILE_POINTS)
        block: Block = Block(size=size, rows=rows + start, places=rows + start, products=products, stride=TILE_POINTS)
        _assign_block(scan, points, n_features, block)
        start += TILE_POINTS


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _multiply(
    tile: cython.p_const_float, factors: cython.p_const_float, n_features: Size, out: cython.p_float
) -> cython.void:
    """Write the dot product of each point of a tile with one candidate's factors, four axes at a step."""
    axis: Size
    lane: Size
    for axis in range(0, n_features, 4):
        x: cython.p_const_float = tile + axis * TILE_POINTS
        a: cython.float = factors[axis]
        b: cython.float = factors[axis + 1]
        c: cython.float = factors[axis + 2]
        d: cython.float = factors[axis + 3]
        for lane in range(TILE_POINTS):
            term: cython.float = x[lane] * a + x[TILE_POINTS + lane] * b
            if n_features > 2:
                term += x[2 * TILE_POINTS + lane] * c + x[3 * TILE_POINTS + lane] * d
            out[lane] = out[lane] + term if axis else term


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _assign_block(scan: cython.pointer[Scan], points: Row, n_features: Size, block: Block) -> cython.void:
    """Give each point of a block its nearest candidate: the one with the best score, unless that is a near tie."""
    ranking = cython.declare(Ranking)
    lane: Size
    _rank(scan, block.products, block.stride, block.size, cython.address(ranking))
    for lane in range(block.size):
        point: Row = points + block.places[lane] * n_features
        winner: Size = ranking.winner[lane]
        label: Size = scan.candidates[winner]
        error: cython.double = distance(point, scan.centers + label * n_features, n_features)

        # The second best is farther by the gap between the scores, less all that rounding may have put there.
        gap: cython.double = (cython.cast(cython.double, ranking.second[lane]) - ranking.best[lane]) * scan.score_unit
        margin: cython.double = scan.score_rounding * ((scan.norms[winner] + NORM_FLOOR) * scan.score_unit + 4 * error)
        rival_error: cython.double = error + gap * (1 - 4 * scan.score_rounding) - margin
        match: Match = Match(label=label, error=error, rival_error=rival_error)
        if not rival_error > error:  # also if a score overflowed, and left NaN
            max_score: cython.double = ranking.best[lane] + 2 * margin / scan.score_unit
            match = _settle_tie(scan, point, n_features, block.products + lane, block.stride, max_score, match)

        row: Size = block.rows[lane]
        if scan.lower:
            _record_with_bounds(scan, point, n_features, row, match)
        else:
            _count(scan, point, n_features, match.label, _weight(scan, row), match.error)
            scan.labels[row] = match.label
            scan.errors[row] = match.error


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _rank(
    scan: cython.pointer[Scan],
    products: cython.p_const_float,
    stride: Size,
    size: Size,
    ranking: cython.pointer[Ranking],
) -> cython.void:
    """Find the two lowest scores of each of `size` points. It takes two candidates at a step, and has no branches."""
    lane: Size
    slot: cython.int
    for lane in range(size):
        ranking.best[lane] = INFINITY
        ranking.second[lane] = INFINITY
        ranking.winner[lane] = 0
    for slot in range(0, scan.n_candidates - 1, 2):
        pair: cython.p_const_float = products + slot * stride
        norm: cython.float = scan.norms[slot]
        next_norm: cython.float = scan.norms[slot + 1]
        for lane in range(size):
            score: cython.float = pair[lane] + norm
            next_score: cython.float = pair[stride + lane] + next_norm
            low: cython.float = min(score, next_score)
            low_slot: cython.int = slot + (next_score < score)
            best: cython.float = ranking.best[lane]
            ranking.winner[lane] = select(low < best, low_slot, ranking.winner[lane])
            ranking.second[lane] = min(min(ranking.second[lane], max(score, next_score)), max(best, low))
            ranking.best[lane] = min(best, low)
    if scan.n_candidates & 1:
        slot = scan.n_candidates - 1
        norm = scan.norms[slot]
        for lane in range(size):
            score = products[slot * stride + lane] + norm
            best = ranking.best[lane]
            ranking.winner[lane] = select(score < best, slot, ranking.winner[lane])
            ranking.second[lane] = min(ranking.second[lane], max(best, score))
            ranking.best[lane] = min(best, score)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _settle_tie(
    scan: cython.pointer[Scan],
    point: Row,
    n_features: Size,
    products: cython.p_const_float,
    stride: Size,
    max_score: cython.double,
    match: Match,
) -> Match:
    """Return the nearest, in float64, of the candidates that score up to `max_score`. `products` are the point's."""
    slot: Size
    for slot in range(scan.n_candidates):
        if not products[slot * stride] + scan.norms[slot] > max_score:
            label: Size = scan.candidates[slot]
            match = _nearer(match, label, distance(point, scan.centers + label * n_features, n_features))
    match.rival_error = match.error
    return match


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _nearer(match: Match, label: Size, error: cython.double) -> Match:
    """Return the match with another center in its place, if that is nearer. The lower label wins a tie."""
    if error < match.error or (error == match.error and label < match.label):
        match.label = label
        match.error = error
    return match


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _record_with_bounds(
    scan: cython.pointer[Scan], point: Row, n_features: Size, row: Size, match: Match
) -> cython.void:
    """Move a point from its present cluster to the one that it matched, and set its bounds."""
    own: Size = scan.labels[row]
    if own >= 0 and own != match.label:
        own_error: cython.double = distance(point, scan.centers + own * n_features, n_features)
        if scan.is_partial:
            # Its own center was not scored, and may still win. The old bound holds for the other unscored ones.
            old_bound: cython.double = scan.lower[row] * scan.lower[row]
            match.rival_error = min(match.rival_error, max(match.error, own_error), old_bound)
            match = _nearer(match, own, own_error)
        if own != match.label:
            _count(scan, point, n_features, own, -_weight(scan, row), own_error)
    if own != match.label:
        _count(scan, point, n_features, match.label, _weight(scan, row), match.error)
    scan.labels[row] = match.label
    scan.upper[row] = sqrt(match.error)
    scan.lower[row] = sqrt(match.rival_error)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _count(
    scan: cython.pointer[Scan], point: Row, n_features: Size, label: Size, weight: cython.double, error: cython.double
) -> cython.void:
    """Add a point to a cluster in the tally, if there is a tally."""
    if scan.tally:
        center: cython.p_const_double = scan.centers + label * n_features
        count_point(scan.tally + label * tally_width(n_features), point, center, n_features, weight, error)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _weight(scan: cython.pointer[Scan], row: Size) -> cython.double:
    return scan.weights[row] if scan.weights else 1
