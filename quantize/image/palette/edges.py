"""Giving soft edges the colors of their sides, so that a table names only colors that one can point to.

Anti-aliasing and scaling leave a drawing with many colors that nobody chose. Along an edge they are blends of the
two sides, or ringing about one of them. So this finds the drawing's pure colors, which are its flat colors and a few
common ones, and moves each blend to the nearer of its two. At the rim of a cutout, a translucent pixel takes the color
of the body beside it.
"""

import math
from itertools import product

import numpy as np

from quantize.arrays import Float32s, Mask
from quantize.image.frames import OPAQUE, VISIBLE, Packed, among, level_distances, unpack, without_hidden_color
from quantize.image.palette.flat_colors import flat_area_colors, starts_square
from quantize.image.texture import RINGING_LEVELS, Texture

EDGE_LEVELS = 20  # a step this large between neighbors is an edge; a gradient or a shadow has none
RINGING_REACH = 3  # pixels beyond an edge, over which its ringing dies away
BODY_REACH = 2  # pixels, within which a translucent edge finds its body
MAX_EDGE_COLORS = 1 << 15  # with more colors on its edges, a picture is no drawing

MAX_PURE_COLORS = 24  # of each kind, certain and common, between which blends are looked for
BLEND_LEVELS = 10  # how far a blend may lie from the line between two pure colors, for rounding and for gamma
OVERSHOOT = 0.2  # the share of that line by which ringing passes its ends
TIE_ERROR = 1  # squared levels; a line that is nearer by no more than this is as near
SAME_COLOR_LEVELS = BLEND_LEVELS // 2  # a color this close to a flat one is no pure color of its own

# These two are shares of the pixels on edges.
COMMON_SHARE = 1 / 200  # a rarer color is not pure, unless it is flat
STRAY_SHARE = 0.02  # if so few are neither blends nor ringing, they are corners where three colors meet

ALPHA_SHIFT = 24  # in a packed color

# Each pair of slices sets every pixel against one neighbor.
_ABOVE_AND_BELOW = np.s_[:-1, :], np.s_[1:, :]
_LEFT_AND_RIGHT = np.s_[:, :-1], np.s_[:, 1:]
_NEIGHBORS = _ABOVE_AND_BELOW, _LEFT_AND_RIGHT


def without_soft_edges(pixels: Packed, texture: Texture) -> Packed:
    """Return a copy of (height, width) pixels, in which each one on a soft edge has the color of a side."""
    flat_colors = flat_area_colors(texture.block_colors)
    is_soft = _near_edges(pixels)
    is_soft &= pixels >= VISIBLE
    is_soft[is_soft] = ~among(pixels[is_soft], flat_colors)

    hardened = pixels.copy()
    rows, columns = np.nonzero(is_soft & (pixels < OPAQUE))
    bodies = _most_opaque_nearby(pixels, rows, columns)
    # A body is taken to be opaque, unless it is a flat area that is translucent itself.
    hardened[rows, columns] = np.where(among(bodies, flat_colors), bodies, bodies | OPAQUE)
    if not texture.graphic:
        return hardened

    colors, places, counts = np.unique(hardened[is_soft], return_inverse=True, return_counts=True)
    if not 0 < len(colors) <= MAX_EDGE_COLORS:
        return hardened
    least_count = COMMON_SHARE * counts.sum()
    crisp_colors = _crisp_colors(pixels, is_soft, flat_colors, least_count)
    pure_colors = _pure_colors(
        certain=np.concatenate([flat_colors, crisp_colors]),
        common=_commonest(colors, counts, least_count),
    )
    new_colors = _unblended(colors, pure_colors)
    n_strays = counts[~among(new_colors, pure_colors)].sum()
    if n_strays < STRAY_SHARE * counts.sum():
        new_colors = _snapped(new_colors, pure_colors, max_levels=255)
    hardened[is_soft] = new_colors[places]
    return hardened


def _near_edges(pixels: Packed) -> Mask:
    """Return the pixels on either side of a large step, and those within reach of its ringing."""
    levels = unpack(without_hidden_color(pixels))
    is_near = np.zeros(pixels.shape, bool)
    for one, other in _NEIGHBORS:
        steps = np.maximum(levels[one], levels[other])
        steps -= np.minimum(levels[one], levels[other])
        is_large = steps >= EDGE_LEVELS
        is_edge = is_large.view(np.uint32)[..., 0] != 0  # in any of the four channels
        is_near[one] |= is_edge
        is_near[other] |= is_edge
    for _ in range(RINGING_REACH):
        for one, other in _NEIGHBORS:
            is_near[one] |= is_near[other]
            is_near[other] |= is_near[one]
    return is_near


def _most_opaque_nearby(pixels: Packed, rows: np.ndarray, columns: np.ndarray) -> Packed:
    """Return the most opaque pixel around each of these places, and of several such the nearest."""
    height, width = pixels.shape
    reach = range(-BODY_REACH, BODY_REACH + 1)
    nearest_first = sorted(product(reach, reach), key=lambda offset: math.hypot(*offset))
    best: Packed = pixels[rows, columns]
    for down, right in nearest_first:
        other_rows = (rows + down).clip(0, height - 1)
        other_columns = (columns + right).clip(0, width - 1)
        other = pixels[other_rows, other_columns]
        best = np.where(other >> ALPHA_SHIFT > best >> ALPHA_SHIFT, other, best)
    return best


def _crisp_colors(pixels: Packed, is_soft: Mask, flat_colors: Packed, least_count: float) -> Packed:
    """Return the colors near edges that often fill a square of 2 x 2 pixels, which the blends of a soft edge do not."""
    is_corner = is_soft[:-1, :-1] & starts_square(pixels)
    colors, counts = np.unique(pixels[:-1, :-1][is_corner], return_counts=True)
    common = _commonest(colors, counts, least_count)
    snapped = _snapped(common, flat_colors, max_levels=SAME_COLOR_LEVELS)
    return common[~among(snapped, flat_colors)]


def _commonest(colors: Packed, counts: np.ndarray, least_count: float) -> Packed:
    """Return the colors that have at least this count, commonest first."""
    commonest_first = np.argsort(-counts, kind="stable")
    n_common = np.count_nonzero(counts >= least_count)
    return colors[commonest_first[:n_common]]


def _pure_colors(*, certain: Packed, common: Packed) -> Packed:
    """Return the opaque colors that are certain, and the common ones that are neither blends nor ringing of others."""
    is_candidate = (common >= OPAQUE) & ~among(common, certain)
    candidates = common[is_candidate][:MAX_PURE_COLORS]
    certain = certain[certain >= OPAQUE][:MAX_PURE_COLORS]
    pure: Packed = np.concatenate([certain, candidates])
    for at in reversed(range(len(certain), len(pure))):  # the rarest first
        candidate = pure[at : at + 1]
        others = np.delete(pure, at)
        if _unblended(candidate, others) != candidate:
            pure = others
    return pure


def _unblended(colors: Packed, pure_colors: Packed) -> Packed:
    """Return the colors, with each opaque blend of two pure colors, or ringing about one, as the nearer pure color."""
    levels = _rgb(colors)
    pure_levels = _rgb(pure_colors)
    is_opaque = colors >= OPAQUE
    least_errors = np.full(len(colors), float(BLEND_LEVELS) ** 2)
    unblended = colors
    for at in range(len(pure_colors) - 1):
        errors, shares = _project(levels, start=pure_levels[at], ends=pure_levels[at + 1 :])
        best_lines = errors.argmin(axis=1)
        best = np.arange(len(colors)), best_lines
        end_colors = pure_colors[at + 1 + best_lines]
        nearer_colors = np.where(shares[best] > 0.5, end_colors, pure_colors[at])
        # On a tie, the earlier and so the larger pure color wins.
        is_better = is_opaque & (errors[best] < least_errors - TIE_ERROR)
        least_errors = np.where(is_better, errors[best], least_errors)
        unblended = np.where(is_better, nearer_colors, unblended)

    without_ringing = _snapped(colors, pure_colors, max_levels=RINGING_LEVELS)
    return np.where(among(without_ringing, pure_colors), without_ringing, unblended)


def _project(levels: Float32s, *, start: Float32s, ends: Float32s) -> tuple[Float32s, Float32s]:
    """Project (n, 3) colors onto the lines from one color to each of (m, 3) others, which may be overshot a little.

    Returns two (n, m) arrays: the squared distance to each line, and how far along it the color lies, from 0 to 1.
    """
    lines = ends - start
    offsets = levels - start
    squared_lengths = np.square(lines).sum(axis=1)
    dot_products = np.einsum("nc,mc->nm", offsets, lines)
    shares = (dot_products / squared_lengths).clip(-OVERSHOOT, 1 + OVERSHOOT)
    # This is |offset - share * line|², multiplied out.
    squared_offsets = np.square(offsets).sum(axis=1)[:, None]
    explained = shares * (2 * dot_products - shares * squared_lengths)
    return squared_offsets - explained, shares


def _snapped(colors: Packed, targets: Packed, *, max_levels: int) -> Packed:
    """Return the colors, with each opaque one as the nearest of the targets, if that is within `max_levels`."""
    if not len(targets):
        return colors
    distances = level_distances(colors, targets)
    is_close = distances.min(axis=1) <= max_levels
    nearest_targets = targets[distances.argmin(axis=1)]
    return np.where(is_close & (colors >= OPAQUE), nearest_targets, colors)


def _rgb(colors: Packed) -> Float32s:
    return unpack(colors)[:, :3].astype(np.float32)
