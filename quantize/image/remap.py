"""From frames and a palette to indices."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from quantize import parallel
from quantize.image import color
from quantize.image.fit import NO_COLORS, TRANSPARENT, Palette, working_space
from quantize.image.histogram import Texture
from quantize.image.picture import OPAQUE, Bytes, Words, words
from quantize.image.pixels import rgba
from quantize.image.png import bit_depth
from quantize.image.settings import Settings
from quantize.kernels import remap

import os
P=lambda n,v: float(os.environ.get(n,v))
STRENGTHS = (P("SL",0.75), P("SC",0.6), P("SC",0.6), P("SA",0.6))  # of diffusion onto a fitted palette: lightness, two of chroma, alpha
WARM_UP = 4  # rows that a strip dithers above its own and throws away, so that no seam shows
FEW_INKS = 32
NOT_HELD = np.empty((0, 0), np.int16)


class Remapper:
    """A palette made ready for the kernels: its distinct entries, with the opaque ones last."""

    def __init__(self, palette: Palette, settings: Settings) -> None:
        self._palette, self._settings = palette, settings
        given = words(palette.colors)
        entries, first = np.unique(np.where(given >> 24 > 0, given, 0), return_index=True)
        order = np.lexsort((first, entries >= OPAQUE))
        self._entries: Words = entries[order]
        self._indices = np.zeros(256, np.uint8)
        self._indices[: len(order)] = first[order]
        self._renumbered = bool((first[order] != np.arange(len(order))).any())

        self._loss = 0 if palette.exact and settings.lossy is None else settings.loss
        self._dither = "none" if palette.exact or settings.dither_strength == 0 else settings.dithering
        self._fixed = palette.supplied >= len(given) - (0 in given[palette.supplied :])
        # A few fixed inks can only keep the tones by mixing, and mixes are judged by their mean sRGB level.
        self._mixing = self._fixed and self._dither != "none" and len(entries) <= FEW_INKS
        self._space = color.LUMA if self._mixing and settings.space == "oklab" else working_space(settings)
        self._points = self._space.points(self._entries)

        flat = NO_COLORS if self._fixed or palette.solids is None else palette.solids
        own = self._entries if not self._loss and (self._fixed or self._dither == "none") else NO_COLORS
        self._solids, self._solid_entries = TRANSPARENT[: int(0 in entries)], np.flatnonzero(self._entries == 0).astype(np.uint8)
        solids = np.concatenate([self._solids, flat, own])
        numbers = [self._solid_entries, self._nearest(flat), np.arange(len(own), dtype=np.uint8)]
        self._solids, self._solid_entries = solids, np.concatenate(numbers)

    def _tables(self) -> tuple[object, ...]:
        return self._space.packed, self._points, int((self._entries < OPAQUE).sum()), self._solids, self._solid_entries

    def frames(self, frames: Sequence[Bytes], textures: Sequence[Texture]) -> list[Bytes]:
        """Indices into the palette as it was given. A pixel that is as it was keeps its index, so nothing flickers."""
        if self._loss or self._dither == "diffusion":
            done: list[Bytes] = []
            for frame, texture in zip(frames, textures, strict=True):
                held = NOT_HELD
                if done:  # the first frame counts too, since it follows the last
                    held = np.where(words(frame) == words(frames[len(done) - 1]), done[-1], np.int16(-1))
                    np.copyto(held, done[0], where=words(frame) == words(frames[0]))
                pixels = self._reachable(frame)
                done.append(self._diffused(self._entries[self._ordered(pixels)] if self._dither == "ordered" else pixels, texture, held))
        elif self._dither == "ordered":
            done = parallel.run(lambda frame: self._ordered(self._reachable(frame)), frames)
        else:
            done = parallel.run(lambda frame: self._nearest(words(frame).reshape(-1)).reshape(frame.shape[:2]), frames)
        if not self._renumbered:
            return done
        table = self._indices.tobytes()
        return [np.frombuffer(bytearray(indices.data).translate(table), np.uint8).reshape(indices.shape) for indices in done]

    def _nearest(self, pixels: Words) -> Bytes:
        out, tables = np.empty(len(pixels), np.uint8), self._tables()

        def shard(span: slice) -> None:
            remap.nearest(pixels[span], *tables, np.zeros(1 << 16, np.uint32), np.empty(1 << 16, np.uint8), out[span])

        parallel.run(shard, parallel.spans(len(pixels), max(1 << 17, len(pixels) // 8 + 1)))
        return out

    def _ordered(self, pixels: Words) -> Bytes:
        out, tables = np.empty(pixels.shape, np.uint8), self._tables()
        strength = self._settings.dither_strength or (1.0 if self._fixed else 0.9)
        size = 64 if len(self._entries) <= 4 else 32 if self._mixing else 8
        bayer = np.zeros((1, 1), np.uint8)
        for _ in range(3):
            bayer = np.block([[4 * bayer, 4 * bayer + 2], [4 * bayer + 3, 4 * bayer + 1]])

        def shard(span: slice) -> None:
            cache = np.zeros(1 << 16, np.uint32), np.empty((1 << 16, size), np.uint8)
            remap.ordered(pixels[span], span.start, *tables, strength, bayer.ravel(), *cache, out[span])

        parallel.run(shard, _strips(*pixels.shape))
        return out

    def _diffused(self, pixels: Words, texture: Texture, held: NDArray[np.int16]) -> Bytes:
        settings, (height, width) = self._settings, pixels.shape
        out, tables = np.empty(pixels.shape, np.uint8), self._tables()
        strength = settings.dither_strength if self._dither == "diffusion" else 0.0
        strengths = np.array((1.0,) * 4 if strength is None and self._fixed else STRENGTHS if strength is None else (strength,) * 4, np.float32)
        unit = self._space.span / 100
        error = self._palette.error * (self._space.span / working_space(settings).span) ** 2
        limit = 100 * unit if self._mixing else 12 * unit if self._fixed else P("LIM",3) * math.sqrt(error) + unit
        rate = _rate(self._loss) * (error + P("FLOOR",0.1) * unit**2) * float(texture.weights.mean())
        entries = len(self._palette.colors)
        packing = 1 if settings.gif else 8 // bit_depth(entries)
        literal_bits = min(7.5 / packing, max(1, math.log2(entries) - P("LB",0.5)))
        depth = int(P("DEPTH",32)) if settings.clustering.effort == "best" and rate else int(P("D0",0))

        def shard(span: slice) -> None:
            top = max(span.start - WARM_UP * (4 if self._mixing else 1), 0)
            strip = np.empty((span.stop - top, width), np.uint8)
            remap.diffuse(
                pixels[top : span.stop], *tables, held[top : span.stop], texture.weights[top // 4 :], strengths, limit,
                rate, literal_bits, packing, depth,
                np.zeros((12, width + 16), np.float32), np.empty(width, np.int32), np.zeros(256 * (depth + 1), np.int32), strip,
            )  # fmt: skip
            out[span] = strip[span.start - top :]

        parallel.run(shard, _strips(height, width))
        return out

    def _reachable(self, frame: Bytes) -> Words:
        """Pixels moved to the nearest color that a mix of the inks can show, so that no error builds up for ever."""
        inks = self._entries[self._entries >= OPAQUE]
        if not self._mixing or not len(inks):
            return words(frame)
        from PIL import ImageFilter

        size = 18  # a step of 15 levels
        levels = np.indices((size,) * 3).reshape(3, -1)[::-1].T / (size - 1)
        points = (levels @ color.LUMA.axes.T).astype(np.float32)
        corners = (inks[:, None].view(np.uint8)[:, :3] / 255 @ color.LUMA.axes.T).astype(np.float32)
        remap.project(points, corners, np.empty(len(inks), np.float32))
        table = ImageFilter.Color3DLUT(size, (points @ np.linalg.inv(color.LUMA.axes).T).ravel())
        out = np.empty(frame.shape[:2], np.uint32)

        def shard(span: slice) -> None:
            moved, pixels = words(rgba(Image.fromarray(frame[span]).filter(table))), words(frame[span])
            out[span] = np.where(np.isin(pixels, inks), pixels, moved)

        parallel.run(shard, parallel.spans(len(frame), max(1, (1 << 17) // frame.shape[1])))
        return out


def _rate(lossy: float) -> float:
    """The squared error that one bit is worth, as a multiple of the palette's own."""
    return P("RA",0.62) * (2 ** (lossy / 25) - 1)


def _strips(height: int, width: int) -> list[slice]:
    """Bands of whole 4-row blocks, tall enough that warming up costs little."""
    count = 1
    while height >= count * (32 if count == 1 else 128) and height * width >= count * (1 << (15 if count == 1 else 18)):
        count *= 2
    rows = -(-height // (4 * count)) * 4
    return [slice(top, min(top + rows, height)) for top in range(0, height, rows)]
