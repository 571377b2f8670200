"""Exact nearest centers at float32 speed.

Centers are ranked by a float32 score, |c|² - 2x·c, on shifted and scaled coordinates. Where the two best scores
are closer than their rounding error, float64 distances decide, so the labels never depend on that rounding.
"""

import cython
from cython.cimports.libc.math import INFINITY, fabs, sqrt
from cython.cimports.quantize.kernels.arrays import (
    F32,
    F64,
    I32,
    U32,
    F32x2,
    F64x2,
    InF32,
    InF32x2,
    InF64,
    InF64x2,
    InI32,
    InU16,
    Row,
    Rows,
    Size,
)
from cython.cimports.quantize.kernels.cluster.exact import count_point, distance

Scan = cython.struct(
    weights=cython.p_const_double,  # null when every weight is 1
    centers=cython.p_const_double,
    candidates=cython.p_const_int,  # the centers that were scored, ascending
    norms=cython.p_const_float,  # their squared lengths, as scored
    count=Size,
    partial=cython.bint,  # each point's own center is not among the candidates
    unit=cython.double,  # a score of 1, as a squared distance
    slack=cython.double,  # the relative rounding error of a score
    labels=cython.p_int,
    upper=cython.p_double,
    lower=cython.p_double,  # null when no bounds are kept
    tally=cython.p_double,  # null when the caller counts the moves
)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _rank(
    scan: cython.pointer[Scan],
    products: cython.p_const_float,
    stride: Size,
    size: Size,
    best: cython.p_float,
    second: cython.p_float,
    winner: cython.p_int,
) -> cython.void:
    """The two lowest scores of each of `size` points, and the candidate that has the lowest."""
    lane: Size
    slot: cython.int
    for lane in range(size):
        best[lane] = second[lane] = INFINITY
        winner[lane] = 0
    for slot in range(0, scan.count - 1, 2):
        row: cython.p_const_float = products + slot * stride
        norm: cython.float = scan.norms[slot]
        next_norm: cython.float = scan.norms[slot + 1]
        for lane in range(size):
            one: cython.float = row[lane] + norm
            other: cython.float = row[stride + lane] + next_norm
            low: cython.float = min(one, other)
            pick: cython.int = slot + (other < one)
            held: cython.float = best[lane]
            winner[lane] += (pick - winner[lane]) & -cython.cast(cython.int, low < held)
            second[lane] = min(min(second[lane], max(one, other)), max(held, low))
            best[lane] = min(held, low)
    if scan.count & 1:
        slot = scan.count - 1
        norm = scan.norms[slot]
        for lane in range(size):
            low = products[slot * stride + lane] + norm
            held = best[lane]
            winner[lane] += (slot - winner[lane]) & -cython.cast(cython.int, low < held)
            second[lane] = min(second[lane], max(held, low))
            best[lane] = min(held, low)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _label_exactly(
    scan: cython.pointer[Scan],
    points: Row,
    n_features: Size,
    rows: cython.p_const_int,
    places: cython.p_const_int,
    size: Size,
    products: cython.p_const_float,
    stride: Size,
) -> cython.void:
    """Label up to 256 scored points exactly, and bring their bounds and the tally up to date."""
    best = cython.declare(cython.float[256])
    second = cython.declare(cython.float[256])
    winner = cython.declare(cython.int[256])
    lane: Size
    slot: Size
    _rank(scan, products, stride, size, best, second, winner)
    for lane in range(size):
        row: Size = rows[lane]
        point: Row = points + places[lane] * n_features
        label: Size = scan.candidates[winner[lane]]
        error: cython.double = distance(point, scan.centers + label * n_features, n_features)
        gap: cython.double = (cython.cast(cython.double, second[lane]) - best[lane]) * scan.unit
        margin: cython.double = scan.slack * ((scan.norms[winner[lane]] + 1e-30) * scan.unit + 4 * error)
        rival: cython.double = error + gap * (1 - 4 * scan.slack) - margin
        if not rival > error:
            reach: cython.double = best[lane] + 2 * margin / scan.unit
            for slot in range(scan.count):
                if not products[slot * stride + lane] + scan.norms[slot] > reach:
                    other: Size = scan.candidates[slot]
                    other_error: cython.double = distance(point, scan.centers + other * n_features, n_features)
                    if other_error < error or (other_error == error and other < label):
                        label, error = other, other_error
            rival = error
        weight: cython.double = scan.weights[row] if scan.weights else 1
        own: Size = scan.labels[row] if scan.lower else -1
        if own >= 0 and own != label:
            own_error: cython.double = distance(point, scan.centers + own * n_features, n_features)
            if scan.partial:
                rival = min(rival, max(error, own_error), scan.lower[row] * scan.lower[row])
                if own_error < error or (own_error == error and own < label):
                    label, error = own, own_error
            if own != label and scan.tally:
                count_point(
                    scan.tally + own * (n_features + 2),
                    point,
                    scan.centers + own * n_features,
                    n_features,
                    -weight,
                    own_error,
                )
        if own != label and scan.tally:
            count_point(
                scan.tally + label * (n_features + 2),
                point,
                scan.centers + label * n_features,
                n_features,
                weight,
                error,
            )
        scan.labels[row] = label
        scan.upper[row] = sqrt(error) if scan.lower else error
        if scan.lower:
            scan.lower[row] = sqrt(rival)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _score_and_label(
    scan: cython.pointer[Scan],
    points: Row,
    n_features: Size,
    rows: cython.p_const_int,
    total: Size,
    origin: cython.p_const_double,
    scale: cython.double,
    factors: cython.p_const_float,
    products: cython.p_float,
) -> cython.void:
    """Score and label points of up to 32 axes, a tile at a time, with no call to BLAS."""
    tile = cython.declare(cython.float[2048])
    lane: Size
    axis: Size
    slot: Size
    start: Size
    padded: Size = (n_features + 3) & ~3
    for lane in range(padded * 64):
        tile[lane] = 0
    for start in range(0, total, 64):
        size: Size = min(total - start, 64)
        for lane in range(size):
            for axis in range(n_features):
                tile[axis * 64 + lane] = (points[rows[start + lane] * n_features + axis] - origin[axis]) * scale
        for slot in range(scan.count):
            out: cython.p_float = products + slot * 64
            for axis in range(0, padded, 4):
                x: cython.p_float = tile + axis * 64
                a: cython.float = factors[slot * padded + axis]
                b: cython.float = factors[slot * padded + axis + 1]
                c: cython.float = factors[slot * padded + axis + 2]
                d: cython.float = factors[slot * padded + axis + 3]
                for lane in range(64):
                    term: cython.float = x[lane] * a + x[64 + lane] * b
                    if n_features > 2:
                        term += x[128 + lane] * c + x[192 + lane] * d
                    out[lane] = out[lane] + term if axis else term
        _label_exactly(scan, points, n_features, rows + start, rows + start, size, products, 64)


def assign(
    points: Rows,
    weights: InF64,
    rows: InI32,
    places: InI32,
    centers: InF64x2,
    candidates: InI32,
    factors: InF32x2,
    norms: InF32,
    origin: InF64,
    scale: cython.double,
    products: F32x2,
    scored: cython.bint,
    labels: I32,
    upper: F64,
    lower: F64,
    tally: F64x2,
) -> None:
    """Give each of `rows` its nearest center, and add the change to `tally`, unless that is empty.

    `places` are where the rows lie in `points`, and may differ from `rows` only if `scored`.
    `factors` is -2c for each candidate, padded to a multiple of four axes. If `scored`, `products` holds
    factors · point as (candidates, rows); otherwise it is scratch of (candidates, 64). `weights` may be empty.
    With `lower` empty, every row is added, and `upper` gets its squared error. Otherwise rows are moved from their
    present `labels` (-1 for none), and get bounds on the distance to their own center and to any other.
    """
    n_features: Size = points.shape[1]
    total: Size = rows.shape[0]
    start: Size
    scan = cython.declare(Scan)
    scan.weights = cython.address(weights[0]) if weights.shape[0] else cython.NULL
    scan.centers = cython.address(centers[0, 0])
    scan.candidates = cython.address(candidates[0])
    scan.norms = cython.address(norms[0])
    scan.count = candidates.shape[0]
    scan.partial = candidates.shape[0] < centers.shape[0]
    scan.unit = 1 / (scale * scale)
    scan.slack = 12 * (sqrt(n_features) + 8) / (1 << 24)
    scan.labels = cython.address(labels[0])
    scan.upper = cython.address(upper[0])
    scan.lower = cython.address(lower[0]) if lower.shape[0] else cython.NULL
    scan.tally = cython.address(tally[0, 0]) if tally.shape[0] else cython.NULL
    job = cython.address(scan)
    data = cython.address(points[0, 0])
    chosen = cython.address(rows[0])
    where = cython.address(places[0])
    shift = cython.address(origin[0])
    terms = cython.address(factors[0, 0])
    scores = cython.address(products[0, 0])
    with cython.nogil:
        if scored:
            for start in range(0, total, 256):
                size: Size = min(total - start, 256)
                _label_exactly(job, data, n_features, chosen + start, where + start, size, scores + start, total)
        # A constant number of features lets the compiler unroll the loops over axes.
        elif n_features == 2:
            _score_and_label(job, data, 2, chosen, total, shift, scale, terms, scores)
        elif n_features == 3:
            _score_and_label(job, data, 3, chosen, total, shift, scale, terms, scores)
        elif n_features == 4:
            _score_and_label(job, data, 4, chosen, total, shift, scale, terms, scores)
        else:
            _score_and_label(job, data, n_features, chosen, total, shift, scale, terms, scores)


def gather(points: Rows, rows: InI32, origin: InF64, scale: cython.double, out: F32x2) -> None:
    """out = (points[rows] - origin) * scale, for scoring by BLAS."""
    index: Size
    axis: Size
    n_features: Size = points.shape[1]
    plain: cython.bint = scale == 1
    with cython.nogil:
        for axis in range(n_features):
            plain &= origin[axis] == 0
        for index in range(rows.shape[0]):
            row: Size = rows[index]
            for axis in range(n_features if plain else 0):
                out[index, axis] = points[row, axis]
            for axis in range(0 if plain else n_features):
                out[index, axis] = (points[row, axis] - origin[axis]) * scale


def extent(centers: InF64x2, origin: InF64) -> tuple[float, bool]:
    """How far the centers reach from the origin along any axis, and whether zero is about as near as the first is."""
    row: Size
    axis: Size
    reach: cython.double = 0
    excess: cython.double = 0
    with cython.nogil:
        for row in range(centers.shape[0]):
            for axis in range(centers.shape[1]):
                reach = max(reach, fabs(centers[row, axis] - origin[axis]))
        for axis in range(centers.shape[1]):
            excess += fabs(origin[axis]) - 2 * fabs(centers[0, axis] - origin[axis])
    return reach, excess < 0


def factorize(centers: InF64x2, which: InI32, origin: InF64, scale: cython.double, factors: F32x2, norms: F32) -> None:
    """For each chosen center c, shifted and scaled, write -2c to `factors` and |c|² to `norms`."""
    slot: Size
    axis: Size
    with cython.nogil:
        for slot in range(which.shape[0]):
            center: cython.p_const_double = cython.address(centers[which[slot], 0])
            for axis in range(centers.shape[1]):
                factors[slot, axis] = (center[axis] - origin[axis]) * (-2 * scale)
            norms[slot] = distance(center, cython.address(origin[0]), centers.shape[1]) * scale * scale


def select(
    start: Size,
    stop: Size,
    labels: InI32,
    drift: InF64,
    others: InF64,
    split: cython.bint,
    upper: F64,
    lower: F64,
    rows: I32,
) -> tuple[int, int]:
    """Loosen the bounds by how far each center drifted, and list the rows that they leave in doubt.

    `others` is, for each center, the largest drift of any other. Rows that must meet every center fill `rows`
    from the front. If `split`, those whose own center stood still fill it from the back. Returns both counts.
    """
    row: Size
    front: Size = 0
    back: Size = 0
    with cython.nogil:
        for row in range(start, stop):
            own: Size = labels[row]
            upper[row] += drift[own]
            floor: cython.double = lower[row] - others[own]
            doubt: cython.bint = not upper[row] * (1 + 1e-9) < floor
            if split and doubt and drift[own] == 0:
                back += 1
                rows[stop - start - back] = row
            else:
                lower[row] = floor
                rows[front] = row
                front += doubt
    return front, back


def count(points: Rows, places: InI32, labels: InI32, weights: InF64, centers: InF64x2, tally: F64x2) -> None:
    """Add the points at `places` to the clusters that `labels` give them. A negative weight takes one out."""
    at: Size
    n_features: Size = points.shape[1]
    with cython.nogil:
        for at in range(places.shape[0]):
            point = cython.address(points[places[at], 0])
            center = cython.address(centers[labels[at], 0])
            error: cython.double = distance(point, center, n_features)
            count_point(cython.address(tally[labels[at], 0]), point, center, n_features, weights[at], error)


def widen_halves(halves: InU16, bits: U32, out: F32) -> None:
    """float16 to float32, many times faster than NumPy does it. `bits` and `out` are views of the same memory."""
    at: Size
    rebias: cython.float = 5192296858534827628530496329220096.0  # 2 ** 112, from one exponent's bias to the other's
    with cython.nogil:
        for at in range(halves.shape[0]):
            half: cython.uint = halves[at]
            is_finite: cython.uint = (half & 0x7C00) != 0x7C00
            bits[at] = (half & 0x8000) << 16 | (half & 0x7FFF) << 13 | (0x7F800000 & (is_finite - 1))
        for at in range(halves.shape[0]):
            out[at] *= rebias


def errors(points: Rows, centers: InF64x2, labels: InI32, out: F64) -> None:
    """Each point's squared distance to its center."""
    row: Size
    with cython.nogil:
        for row in range(points.shape[0]):
            out[row] = distance(
                cython.address(points[row, 0]), cython.address(centers[labels[row], 0]), points.shape[1]
            )
