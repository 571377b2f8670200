"""Gamut mapping: bringing a picture's colors among those that mixes of a few inks can show.

Those are the convex hull of the inks. Dithering can never reach a color outside it, so its error would build up for
ever. The mapping is worked out for a lattice of colors, and Pillow interpolates that table for the pixels.

Colors here are (n, 3) sRGB levels from 0 to 1, unless they are packed.
"""

from functools import lru_cache, reduce

import numpy as np
from PIL import Image
lazy from PIL.ImageFilter import Color3DLUT

from quantize import parallel
from quantize.arrays import Float32s, Floats, Mask, Uint8s
from quantize.image.color import LUMA
from quantize.image.frames import OPAQUE, Packed, pack, unpack
from quantize.image.read.pixels import rgba
from quantize.kernels.image import convex_hull

TABLE_SIDE = 18  # a step of 15 levels
CACHED_TABLES = 4  # a batch has one palette
SHARD_PIXELS = 1 << 17
SHARD_COLORS = 1000
INSIDE_DISTANCE = 0.7  # a color that the search moves by less, where black to white is 100, was in the hull already
MAX_GRAY_SPREAD = 3  # a color whose channels are within so many 8-bit levels is a gray

# On a device, a color goes from how it should look towards the mix that its hue calls for.
SATURATION_POWER = 3  # first by this power of its saturation,
FITTING_STEPS = 2  # and then further, in so many steps, until the inks can show it
MIN_DISTANCE = 1e-9  # so that a color that has arrived causes no division by 0

_LUMA_WEIGHTS = LUMA.axes[0]
_CHROMA_AXES = LUMA.axes[1:]


class GamutMapping:
    """The `Filter` that moves each pixel into the convex hull of a palette's opaque entries."""

    def __init__(self, inks: Uint8s, file_colors: Uint8s | None = None) -> None:
        """Both are (entries, 4) RGBA.

        On a device, `file_colors` stand for the inks. Pictures are in those terms, and are fitted to the inks' range.
        """
        is_opaque = pack(inks) >= OPAQUE
        self._inks = pack(inks)[is_opaque]
        self._file_colors = self._inks if file_colors is None else pack(file_colors)[is_opaque]
        self._table = None
        if is_opaque.any():
            self._table = _table(self._inks.tobytes(), None if file_colors is None else self._file_colors.tobytes())

    def apply(self, pixels: Packed) -> Packed:
        """Return (height, width) pixels, each moved into the hull. With no opaque ink, they stay as they are."""
        table = self._table
        if table is None:
            return pixels
        mapped = np.empty_like(pixels)

        def map_rows(rows: slice) -> None:
            picture = Image.fromarray(unpack(pixels[rows]))
            mapped[rows] = pack(rgba(picture.filter(table)))
            # An ink's own color becomes exactly that ink. Going backwards lets the first of two equal colors win.
            for file_color, ink in zip(self._file_colors[::-1], self._inks[::-1], strict=True):
                is_exact = pixels[rows] == file_color
                if is_exact.any():
                    mapped[rows][is_exact] = ink

        height, width = pixels.shape
        parallel.run(map_rows, parallel.spans(height, SHARD_PIXELS, width))
        return mapped


def is_gray(levels: Uint8s | Floats) -> Mask:
    """Return whether each of (..., 3 or 4) colors, with levels from 0 to 255, is about gray."""
    red = levels[..., 0]
    green = levels[..., 1]
    blue = levels[..., 2]
    highest = reduce(np.maximum, (red, green, blue))
    lowest = reduce(np.minimum, (red, green, blue))
    return np.asarray(highest - lowest <= MAX_GRAY_SPREAD)


@lru_cache(CACHED_TABLES)
def _table(inks: bytes, file_colors: bytes | None) -> Color3DLUT:
    """Return the mapping as a table for Pillow. The colors come as RGBA bytes, so that they can be a cache's key."""
    blue, green, red = np.indices((TABLE_SIDE, TABLE_SIDE, TABLE_SIDE)).reshape(3, -1)  # red changes fastest
    lattice = np.array([red, green, blue]).T / (TABLE_SIDE - 1)
    if file_colors is None:
        mapped = _nearest_in_hull(lattice, _from_bytes(inks))
    else:
        mapped = _fit_to_device(lattice, _from_bytes(inks), _from_bytes(file_colors))
    return Color3DLUT(TABLE_SIDE, mapped.astype(np.float32).ravel())


def _from_bytes(colors: bytes) -> Floats:
    return np.frombuffer(colors, np.uint8).reshape(-1, 4)[:, :3] / 255


def _to_luma_space(colors: Floats) -> Floats:
    return np.asarray(np.einsum("nc,ac->na", colors, LUMA.axes))


def _nearest_in_hull(colors: Floats, corners: Floats) -> Floats:
    """Return the mix of the corners that is nearest to each color, by luma above all."""
    points: Float32s = _to_luma_space(colors).astype(np.float32, order="C")
    corner_points = _to_luma_space(corners).astype(np.float32, order="C")
    projected = points.copy()

    def project(span: slice) -> None:
        convex_hull.project(projected[span], corner_points, np.empty(len(corners), np.float32))

    parallel.run(project, parallel.spans(len(points), SHARD_COLORS))
    was_inside = np.linalg.norm(projected - points, axis=1, keepdims=True) < INSIDE_DISTANCE
    np.copyto(projected, points, where=was_inside)
    return np.asarray(np.einsum("na,ca->nc", projected, np.linalg.inv(LUMA.axes)))


def _fit_to_device(colors: Floats, inks: Floats, file_colors: Floats) -> Floats:
    """Return how each color is to look on a device.

    A dull color keeps its look, within the device's range. A vivid one takes the mix of inks that its hue calls for.
    """
    goals = _nearest_in_hull(_mixes_by_hue(colors, inks, file_colors), inks)
    looks = _in_device_range(colors, inks, file_colors)
    saturation = np.ptp(colors, axis=1, keepdims=True)
    looks += (goals - looks) * saturation**SATURATION_POWER
    for _ in range(FITTING_STEPS):
        to_hull = _distances(looks, _nearest_in_hull(looks, inks))
        to_goal = _distances(looks, goals).clip(MIN_DISTANCE)
        share = (to_hull / to_goal).clip(0, 1)
        looks += (goals - looks) * share[:, None]
    return _nearest_in_hull(looks, inks)


def _mixes_by_hue(colors: Floats, inks: Floats, file_colors: Floats) -> Floats:
    """Return how each color would look if it were mixed from the file's colors, and then shown in their inks."""
    mixes = _nearest_in_hull(colors, file_colors)
    looks = _in_device_range(mixes, inks, file_colors)
    is_colored = ~_is_gray_color(file_colors)
    if not is_colored.any():
        return looks

    # Each colored ink differs from its file color. A mix of that hue differs by as much, in proportion to its chroma.
    hues, chromas = _hues_and_chromas(mixes)
    ink_hues, ink_chromas = _hues_and_chromas(file_colors[is_colored])
    ink_shifts = (inks - _in_device_range(file_colors, inks, file_colors))[is_colored]
    for channel in range(3):
        shifts_per_chroma = ink_shifts[:, channel] / ink_chromas
        looks[:, channel] += chromas * np.interp(hues, ink_hues, shifts_per_chroma, period=2 * np.pi)
    return looks


def _in_device_range(colors: Floats, inks: Floats, file_colors: Floats) -> Floats:
    """Return colors with each channel rescaled, so that the file's grays, and all between, look as their inks do."""
    grays = np.flatnonzero(_is_gray_color(file_colors))
    if len(grays) < 2:  # the darkest ink and the lightest stand in for black and white
        grays = np.argsort(file_colors @ _LUMA_WEIGHTS)[[0, -1]]
    grays = grays[np.argsort(file_colors[grays] @ _LUMA_WEIGHTS)]
    gray_levels = file_colors[grays] @ _LUMA_WEIGHTS / LUMA.span
    gray_levels[0] = 0
    gray_levels[-1] = 1
    channels = [np.interp(colors[:, channel], gray_levels, inks[grays, channel]) for channel in range(3)]
    return np.column_stack(channels)


def _is_gray_color(colors: Floats) -> Mask:
    return is_gray(np.rint(255 * colors))


def _hues_and_chromas(colors: Floats) -> tuple[Floats, Floats]:
    """Return each color's angle about the gray axis, in radians, and its distance from that axis."""
    a, b = np.einsum("nc,ac->an", colors, _CHROMA_AXES)
    return np.arctan2(b, a), np.hypot(a, b)


def _distances(colors: Floats, others: Floats) -> Floats:
    """Return the distance from each color to the other in the same row, by luma above all."""
    return np.asarray(np.linalg.norm(_to_luma_space(others - colors), axis=1))
