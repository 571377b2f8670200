"""The loops that fit a palette to its mixes, for quantize.image.palette.mixes.

Dithering shows a color as a mix of entries. With the shares of each mix held still, the entries that bring the mixes
nearest to their colors are a least-squares problem. `tally_mixes` builds its equations, and `relax` solves them.
"""

import cython
from cython.cimports.libc.string import memset
from cython.cimports.quantize.kernels.arrays import F32, F32x2, InF32, InF32x2, Size
from cython.cimports.quantize.kernels.image.entries import MAX_ENTRIES, Color, minus
from cython.cimports.quantize.kernels.image.mixing import BATCH, MAX_STEPS, WARM_UP_STEPS, Dithering, Mix, Tally
from cython.cimports.quantize.kernels.image.palette import nearest_entry, sort_by_lightness


def tally_mixes(
    points: InF32x2, weights: InF32, entries: InF32x2, strengths: InF32, n_steps: Size, overlaps: F32x2, sums: F32x2
) -> None:
    """Dither an area of each of (n, 4) opaque points with (k, 4) `entries`, and tally the shares of each mix.

    A mix has `n_steps` entries, at most MAX_STEPS, and passes on (3,) `strengths` of each error. For each point:
    - `overlaps[i, j]`, which is (k, k), gains weight * the share of entry i * the share of entry j.
    - `sums[i]`, which is (k, 4), gains weight * the share of entry i * (the point's three axes, and 1).
    """
    dithering = cython.declare(Dithering)
    dithering.colors = cython.cast(cython.pointer[Color], cython.address(entries[0, 0]))
    dithering.strengths = Color(light=strengths[0], a=strengths[1], b=strengths[2], alpha=0)
    dithering.n_steps = n_steps
    tally = cython.declare(Tally)
    tally.overlaps = cython.address(overlaps[0, 0])
    tally.sums = cython.address(sums[0, 0])
    tally.n_entries = entries.shape[0]

    colors: cython.pointer[Color] = cython.cast(cython.pointer[Color], cython.address(points[0, 0]))
    mixes = cython.declare(Mix[BATCH])
    start: Size = 0
    at: Size
    with cython.nogil:
        sort_by_lightness(cython.address(dithering.ranked), dithering.colors, 0, entries.shape[0])
        memset(tally.counts, 0, MAX_ENTRIES)
        while start < points.shape[0]:
            count: Size = min(points.shape[0] - start, BATCH)
            _dither_batch(cython.address(dithering), colors + start, count, mixes)
            for at in range(count):
                _add_mix(cython.address(tally), mixes + at, n_steps, colors[start + at], weights[start + at])
            start += count


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _dither_batch(
    dithering: cython.pointer[Dithering], colors: cython.pointer[Color], count: Size, mixes: cython.pointer[Mix]
) -> cython.void:
    """Write the mix of each of up to BATCH colors, by error diffusion along a line of that color."""
    errors = cython.declare(Color[BATCH])
    memset(errors, 0, cython.sizeof(errors))
    step: Size
    at: Size
    for step in range(-WARM_UP_STEPS, dithering.n_steps):
        for at in range(count):
            target: Color = colors[at]
            target.light += dithering.strengths.light * errors[at].light
            target.a += dithering.strengths.a * errors[at].a
            target.b += dithering.strengths.b * errors[at].b
            entry: cython.int = nearest_entry(cython.address(dithering.ranked), target)
            errors[at] = minus(target, dithering.colors[entry])
            mixes[at].entries[max(step, 0)] = entry  # step 0 overwrites the warm-up


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _add_mix(
    tally: cython.pointer[Tally], mix: cython.pointer[Mix], n_steps: Size, color: Color, weight: cython.float
) -> cython.void:
    """Add one color's mix to the tally."""
    counts: cython.p_uchar = tally.counts
    distinct = cython.declare(cython.uchar[MAX_STEPS])
    n_distinct: Size = 0
    at: Size
    other: Size
    for at in range(n_steps):
        entry: Size = mix.entries[at]
        distinct[n_distinct] = entry  # the next overwrites it unless it is new, so that there is no branch
        n_distinct += counts[entry] == 0
        counts[entry] += 1

    for at in range(n_distinct):
        entry = distinct[at]
        weighted_share: cython.float = weight * counts[entry] / n_steps
        overlaps: cython.p_float = tally.overlaps + entry * tally.n_entries
        for other in range(n_distinct):
            overlaps[distinct[other]] += weighted_share * counts[distinct[other]] / n_steps
        sums: cython.p_float = tally.sums + 4 * entry
        sums[0] += weighted_share * color.light
        sums[1] += weighted_share * color.a
        sums[2] += weighted_share * color.b
        sums[3] += weighted_share

    for at in range(n_distinct):
        counts[distinct[at]] = 0


def relax(overlaps: InF32x2, diagonal: InF32, pulls: F32, n_sweeps: Size, moves: F32) -> None:
    """Solve `matrix @ moves = pulls` for (k,) `moves`, by `n_sweeps` sweeps of the Gauss-Seidel method.

    The matrix is the symmetric (k, k) `overlaps`, with `diagonal` in place of its own. An infinite value there holds
    that move at 0. `moves` must be zeroed, and `pulls` becomes the residual.
    """
    entry: Size
    other: Size
    with cython.nogil:
        for _ in range(n_sweeps):
            for entry in range(moves.shape[0]):
                step: cython.float = pulls[entry] / diagonal[entry]
                for other in range(moves.shape[0]):
                    pulls[other] -= step * overlaps[entry, other]
                pulls[entry] = 0
                moves[entry] += step
