"""Soft edges as the colors that they are edges of, so that a table names only colors that one can point to."""

import numpy as np

from quantize.arrays import Mask
from quantize.image.frames import OPAQUE, VISIBLE, Packed, among, level_distances, unpack, without_hidden_color
from quantize.image.palette.histogram import solids_of
from quantize.image.texture import RINGING_LEVELS, Texture

EDGE_LEVELS = 20  # a step this large between neighbors is an edge; a gradient or a shadow has none
SPREAD = 3  # pixels beyond an edge, over which its ringing dies away
REACH = 2  # pixels, within which a translucent edge finds its body
MAX_ENDS = 24  # colors between which blends are looked for: flat ones, and then the commonest
BLEND_LEVELS = 10  # how far a blend may lie from the line between its ends, for rounding and for gamma
OVERSHOOT = 0.2  # of that line, by which ringing passes its ends
LEAST_END_SHARE = 1 / 200  # of the pixels on edges; a rarer color is no end, unless it is flat
STRAY_SHARE = 0.02  # of them too; if so few are neither blends nor ringing, they are corners where three colors meet
MAX_BLENDS = 1 << 15  # with more colors on its edges, a picture is no drawing

_NEIGHBORS = (np.s_[:-1, :], np.s_[1:, :]), (np.s_[:, :-1], np.s_[:, 1:])


def without_soft_edges(pixels: Packed, texture: Texture) -> Packed:
    """(height, width) pixels, where each one on a soft edge has the color of a side."""
    solids, rough = solids_of(texture.flat_colors), _near_edges(pixels)
    rough &= pixels >= VISIBLE
    rough[rough] = ~among(pixels[rough], solids)
    out = pixels.copy()
    rows, columns = np.nonzero(rough & (pixels < OPAQUE))
    bodies = _most_opaque_nearby(pixels, rows, columns)
    out[rows, columns] = np.where(among(bodies, solids), bodies, bodies | OPAQUE)
    if texture.graphic:
        colors, places, counts = np.unique(out[rough], return_inverse=True, return_counts=True)
        if 0 < len(colors) <= MAX_BLENDS:
            least = LEAST_END_SHARE * counts.sum()
            squares = _commonest(*np.unique(_squares(pixels, rough), return_counts=True), least)
            squares = squares[~among(_nearest_ends(squares, solids, BLEND_LEVELS // 2), solids)]
            ends = _ends(np.concatenate([solids, squares]), _commonest(colors, counts, least))
            hardened = _nearer_ends(colors, ends)
            if counts[~among(hardened, ends)].sum() < STRAY_SHARE * counts.sum():
                hardened = _nearest_ends(hardened, ends, 255)
            out[rough] = hardened[places]
    return out


def _squares(pixels: Packed, marked: Mask) -> Packed:
    """The color of each square of 2 x 2 equal pixels that begins at a marked one. A soft edge has none."""
    corner = pixels[:-1, :-1]
    is_square = (corner == pixels[1:, :-1]) & (corner == pixels[:-1, 1:]) & (corner == pixels[1:, 1:])
    return np.asarray(corner[marked[:-1, :-1] & is_square])


def _commonest(colors: Packed, counts: np.ndarray, least: float) -> Packed:
    return np.asarray(colors[np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= least)]])


def _near_edges(pixels: Packed) -> Mask:
    """The pixels on either side of a large step, and those around them."""
    levels, marked = unpack(without_hidden_color(pixels)), np.zeros(pixels.shape, bool)
    for one, other in _NEIGHBORS:
        steps = np.maximum(levels[one], levels[other]) - np.minimum(levels[one], levels[other])
        is_large = (steps >= EDGE_LEVELS).view(np.uint32)[..., 0] != 0
        marked[one] |= is_large
        marked[other] |= is_large
    for one, other in _NEIGHBORS * SPREAD:
        marked[one] |= marked[other]
        marked[other] |= marked[one]
    return marked


def _most_opaque_nearby(pixels: Packed, rows: np.ndarray, columns: np.ndarray) -> Packed:
    """For each of these places, the nearest of the most opaque pixels around it."""
    best, span = pixels[rows, columns], range(-REACH, REACH + 1)
    for down, right in sorted(((down, right) for down in span for right in span), key=lambda step: np.hypot(*step)):
        other = pixels[(rows + down).clip(0, len(pixels) - 1), (columns + right).clip(0, pixels.shape[1] - 1)]
        best = np.where(other >> 24 > best >> 24, other, best)
    return np.asarray(best)


def _ends(certain: Packed, common: Packed) -> Packed:
    """The certain colors, and those common ones that are neither a blend of two others nor the ringing of one."""
    certain, others = certain[certain >= OPAQUE][:MAX_ENDS], common[(common >= OPAQUE) & ~among(common, certain)]
    ends = np.concatenate([certain, others[:MAX_ENDS]])
    for at in range(len(ends) - 1, len(certain) - 1, -1):  # the rarest first
        rest = np.delete(ends, at)
        if _nearer_ends(ends[at : at + 1], rest)[0] != ends[at]:
            ends = rest
    return ends


def _nearer_ends(colors: Packed, ends: Packed) -> Packed:
    """Each opaque color that is a blend of two ends, or rings about one, as the nearer end; the others as they are."""
    levels, corners = (unpack(some)[:, :3].astype(np.float32) for some in (colors, ends))
    least, out = np.full(len(colors), float(BLEND_LEVELS) ** 2), colors.copy()
    for at, start in enumerate(corners[:-1]):
        spans, offsets = corners[at + 1 :] - start, levels - start
        lengths, along = np.square(spans).sum(axis=1), np.einsum("nc,ec->ne", offsets, spans)
        shares = (along / lengths).clip(-OVERSHOOT, 1 + OVERSHOOT)
        misses = np.square(offsets).sum(axis=1)[:, None] - shares * (2 * along - shares * lengths)
        other = misses.argmin(axis=1)
        miss, share = (values[np.arange(len(colors)), other] for values in (misses, shares))
        closer = (miss < least - 1) & (colors >= OPAQUE)  # on a tie, the earlier and so the larger end wins
        least, out = (
            np.where(closer, miss, least),
            np.where(closer, np.where(share > 0.5, ends[at + 1 + other], ends[at]), out),
        )
    ringing = _nearest_ends(colors, ends, RINGING_LEVELS)
    return np.where(among(ringing, ends), ringing, out)


def _nearest_ends(colors: Packed, ends: Packed, limit: int) -> Packed:
    """Each opaque color as its nearest end, if that is within so many levels."""
    if not len(ends):
        return colors
    steps = level_distances(colors, ends)
    return np.where((steps.min(axis=1) <= limit) & (colors >= OPAQUE), ends[steps.argmin(axis=1)], colors)
