"""The colors that mixes of a few inks can show, and how a picture is brought among them."""

from functools import lru_cache

import numpy as np
from PIL import Image
lazy from PIL.ImageFilter import Color3DLUT

from quantize import parallel
from quantize.arrays import Floats, Mask, Uint8s
from quantize.image.color import LUMA
from quantize.image.frames import Packed, pack, unpack
from quantize.image.read.pixels import rgba
from quantize.kernels.image import mixing

TABLE_SIDE = 18  # a step of 15 levels; the table is interpolated
SHARD_PIXELS, SHARD_COLORS = 1 << 17, 1000
INSIDE = 0.7  # a color that the search moves by less, where black to white is 100, was in the hull already
GRAY_LEVELS = 3  # a color whose channels are this close is a gray
# A color goes from how it should look towards the mix that its hue calls for, by this power of its saturation; and
# then further, in so many steps, until the inks can show it.
SATURATION_POWER, FITTING_STEPS = 3, 2


class Gamut:
    """The convex hull of a palette's opaque entries, which are (entries, 4) `inks`.

    With the `device` colors that stand for them, pictures are in those terms, and are fitted to the inks' range.
    """

    def __init__(self, inks: Uint8s, device: Uint8s | None) -> None:
        opaque = inks[:, 3] == 255
        self._inks, self._names = pack(inks)[opaque], pack(inks if device is None else device)[opaque]
        if len(self._inks):
            self._table = _table(self._inks.tobytes(), None if device is None else self._names.tobytes())

    def clip(self, pixels: Packed) -> Packed:
        """(height, width) pixels, each moved into the hull, so that no error builds up for ever."""
        if not len(self._inks):
            return pixels
        out = np.empty_like(pixels)

        def clip_rows(rows: slice) -> None:
            out[rows] = pack(rgba(Image.fromarray(unpack(pixels[rows])).filter(self._table)))
            for name, ink in zip(self._names[::-1], self._inks[::-1], strict=True):
                if (exact := pixels[rows] == name).any():
                    out[rows][exact] = ink

        parallel.run(clip_rows, parallel.spans(len(pixels), SHARD_PIXELS, pixels.shape[1]))
        return out


def is_gray(levels: np.ndarray) -> Mask:
    """Whether each of (..., 3 or 4) colors, from 0 to 255, is about gray."""
    red, green, blue = (levels[..., channel] for channel in range(3))
    return np.asarray(
        np.maximum(np.maximum(red, green), blue) - np.minimum(np.minimum(red, green), blue) <= GRAY_LEVELS
    )


@lru_cache(4)  # a batch has one palette
def _table(inks: bytes, device: bytes | None) -> Color3DLUT:
    def as_levels(colors: bytes) -> Floats:
        return np.frombuffer(colors, np.uint8).reshape(-1, 4)[:, :3] / 255

    levels = np.indices((TABLE_SIDE,) * 3).reshape(3, -1)[::-1].T / (TABLE_SIDE - 1)
    moved = (
        _into_hull(levels, as_levels(inks)) if device is None else _fitted(levels, as_levels(inks), as_levels(device))
    )
    return Color3DLUT(TABLE_SIDE, moved.astype(np.float32).ravel())


def _into_hull(colors: Floats, corners: Floats) -> Floats:
    """The nearest of all mixes of the corners to each color, by luma above all. Both are (n, 3), from 0 to 1."""
    points, ends = (np.einsum("nc,ac->na", some, LUMA.axes).astype(np.float32, order="C") for some in (colors, corners))
    shards, before = parallel.spans(len(points), SHARD_COLORS), points.copy()
    parallel.run(lambda span: mixing.project(points[span], ends, np.empty(len(ends), np.float32)), shards)
    np.copyto(points, before, where=np.linalg.norm(points - before, axis=1, keepdims=True) < INSIDE)
    return np.asarray(np.einsum("na,ca->nc", points, np.linalg.inv(LUMA.axes)))


def _fitted(colors: Floats, inks: Floats, device: Floats) -> Floats:
    """How each of (n, 3) colors is to look on a device. All are sRGB, from 0 to 1."""
    colored = ~is_gray(np.rint(255 * device))

    def in_range(levels: Floats) -> Floats:
        """With the device's grays, and all between, where its inks have them."""
        grays = np.flatnonzero(~colored)
        grays = grays if len(grays) > 1 else np.argsort(device @ LUMA.axes[0])[[0, -1]]
        grays = grays[np.argsort(device[grays] @ LUMA.axes[0])]
        steps = device[grays] @ LUMA.axes[0] / LUMA.span
        steps[0], steps[-1] = 0, 1
        return np.column_stack(
            [np.interp(channel, steps, ink) for channel, ink in zip(levels.T, inks[grays].T, strict=True)]
        )

    def hue_and_chroma(levels: Floats) -> tuple[Floats, Floats]:
        a, b = np.einsum("nc,ac->an", levels, LUMA.axes[1:])
        return np.arctan2(b, a), np.hypot(a, b)

    # Each colored ink differs from its device color. A mix differs by as much, in proportion to its chroma.
    mixes = _into_hull(colors, device)
    by_hue = in_range(mixes)
    if colored.any():
        (hues, chromas), (ink_hues, ink_chromas) = hue_and_chroma(mixes), hue_and_chroma(device[colored])
        for axis, shifts in enumerate((inks - in_range(device))[colored].T / ink_chromas):
            by_hue[:, axis] += chromas * np.interp(hues, ink_hues, shifts, period=2 * np.pi)
    goal, looks = _into_hull(by_hue, inks), in_range(colors)
    looks += (goal - looks) * np.ptp(colors, axis=1, keepdims=True) ** SATURATION_POWER
    for _ in range(FITTING_STEPS):
        excess, way = (
            np.linalg.norm(np.einsum("nc,ac->na", other - looks, LUMA.axes), axis=1)
            for other in (_into_hull(looks, inks), goal)
        )
        looks += (goal - looks) * (excess / way.clip(1e-9)).clip(0, 1)[:, None]
    return _into_hull(looks, inks)
