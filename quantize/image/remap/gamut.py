"""The colors that mixes of a few inks can show."""

from __future__ import annotations

import numpy as np
from PIL import Image

from quantize import parallel
from quantize.image.color import LUMA
from quantize.image.frames import OPAQUE, Packed, pack, unpack
from quantize.image.read.pixels import rgba
from quantize.kernels import mixing

TABLE_SIDE = 18  # a step of 15 levels; the table is interpolated
SHARD_PIXELS = 1 << 17


class Gamut:
    """The convex hull of a palette's opaque entries."""

    def __init__(self, entries: Packed) -> None:
        from PIL.ImageFilter import Color3DLUT

        self._inks = entries[entries >= OPAQUE]
        if len(self._inks):
            levels = np.indices((TABLE_SIDE,) * 3).reshape(3, -1)[::-1].T / (TABLE_SIDE - 1)
            points = (levels @ LUMA.axes.T).astype(np.float32)
            corners = (unpack(self._inks)[:, :3] / 255 @ LUMA.axes.T).astype(np.float32)
            mixing.project(points, corners, np.empty(len(corners), np.float32))
            self._table = Color3DLUT(TABLE_SIDE, (points @ np.linalg.inv(LUMA.axes).T).ravel())

    def clip(self, pixels: Packed) -> Packed:
        """(height, width) pixels, each moved to the nearest color in the hull, so that no error builds up for ever."""
        if not len(self._inks):
            return pixels
        out = np.empty_like(pixels)

        def clip_rows(rows: slice) -> None:
            moved = pack(rgba(Image.fromarray(unpack(pixels[rows])).filter(self._table)))
            out[rows] = np.where(np.isin(pixels[rows], self._inks), pixels[rows], moved)

        parallel.run(clip_rows, parallel.spans(len(pixels), SHARD_PIXELS, pixels.shape[1]))
        return out
