"""From frames and a palette to indices."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from quantize import parallel
from quantize.image import color
from quantize.image.cloud import NO_COLORS, working_space
from quantize.image.fit import TRANSPARENT, Palette
from quantize.image.histogram import Texture
from quantize.image.picture import OPAQUE, Bytes, Words, colors_of, words
from quantize.image.pixels import rgba
from quantize.image.png import bit_depth
from quantize.image.settings import Settings
from quantize.kernels import diffusion, mixing
from quantize.kernels.palette import nearest

if TYPE_CHECKING:
    from PIL.ImageFilter import Color3DLUT

STRENGTHS = (0.72, 0.55, 0.55, 0.55)  # of diffusion onto a fitted palette: lightness, two of chroma, and alpha
SMOOTH_STRENGTH = 0.87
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

        self._grid = _grid(self._points[:, :3] if self._dither != "none" or self._loss else self._points[:1, :3])

        flat = NO_COLORS if self._fixed or palette.solids is None else palette.solids
        own = self._entries if not self._loss and (self._fixed or self._dither == "none") else NO_COLORS
        self._solids, self._solid_entries = (
            TRANSPARENT[: int(0 in entries)],
            np.flatnonzero(self._entries == 0).astype(np.uint8),
        )
        solids = np.concatenate([self._solids, flat, own])
        numbers = [self._solid_entries, self._nearest(flat), np.arange(len(own), dtype=np.uint8)]
        self._solids, self._solid_entries = solids, np.concatenate(numbers)

    def _tables(self) -> tuple[object, ...]:
        return (
            self._space.packed,
            self._points,
            int((self._entries < OPAQUE).sum()),
            self._solids,
            self._solid_entries,
            *self._grid,
        )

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
                done.append(
                    self._diffused(
                        self._entries[self._ordered(pixels)] if self._dither == "ordered" else pixels, texture, held
                    )
                )
        elif self._dither == "ordered":
            done = parallel.run(lambda frame: self._ordered(self._reachable(frame)), frames)
        else:
            done = parallel.run(lambda frame: self._nearest(words(frame).reshape(-1)).reshape(frame.shape[:2]), frames)
        if not self._renumbered:
            return done
        table = self._indices.tobytes()
        return [
            np.frombuffer(bytearray(indices.data).translate(table), np.uint8).reshape(indices.shape) for indices in done
        ]

    def _nearest(self, pixels: Words) -> Bytes:
        out, tables = np.empty(len(pixels), np.uint8), self._tables()

        def shard(span: slice) -> None:
            nearest(pixels[span], tables, np.zeros(1 << 16, np.uint32), np.empty(1 << 16, np.uint8), out[span])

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
            mixing.ordered(pixels[span], span.start, tables, strength, bayer.ravel(), *cache, out[span])

        parallel.run(shard, _strips(*pixels.shape))
        return out

    def _diffused(self, pixels: Words, texture: Texture, held: NDArray[np.int16]) -> Bytes:
        settings, (height, width) = self._settings, pixels.shape
        out, tables = np.empty(pixels.shape, np.uint8), self._tables()
        unit = self._space.span / 100
        error = self._palette.error * (100 / working_space(settings).span) ** 2
        # Smooth areas show bands and streaks once the palette's error is visible, unless bytes matter more.
        guard = min(error / 0.45, 1) * min(max((50 - self._loss) / 30, 0), 1)
        strength = settings.dither_strength if self._dither == "diffusion" else 0.0
        if strength is None and not self._fixed:
            strengths = np.array(
                [STRENGTHS, [usual + guard * (SMOOTH_STRENGTH - usual) for usual in STRENGTHS]], np.float32
            )
            strengths *= min(max((85 - self._loss) / 35, 0), 1)  # past 50, dithering costs more bytes than it is worth
        else:
            strengths = np.full((2, 4), 1 if strength is None else strength, np.float32)
        limit = unit * (100 if self._mixing else 12 if self._fixed else 3 * math.sqrt(error) + 1)

        entries = len(self._palette.colors)
        packing = 1 if settings.gif else 8 // bit_depth(entries)
        literal_bits = min(7.5 / packing, max(1, math.log2(entries) - 0.5))
        rate = _rate(self._loss, error) * literal_bits * unit**2 * float(texture.weights.mean())
        # Graphics repeat themselves and take few tokens, so a search further back is cheap there, and pays.
        depth = 0 if not rate else 32 if settings.clustering.effort == "best" else 8 * texture.graphic

        def shard(span: slice) -> None:
            top = max(span.start - WARM_UP * (4 if self._mixing else 1), 0)
            strip = np.empty((span.stop - top, width), np.uint8)
            scratch = (
                np.zeros((13, width + 32), np.float32),
                np.empty(width, np.int32),
                np.zeros(256 + 512 * depth, np.int32),
            )
            diffusion.diffuse(
                pixels[top : span.stop], tables, held[top : span.stop], texture.weights[top // 4 :], strengths, limit,
                rate, literal_bits, packing, depth, 3 * guard**2, *scratch, strip,
            )  # fmt: skip
            out[span] = strip[span.start - top :]

        parallel.run(shard, _strips(height, width))
        return out

    @cached_property
    def _ink_hull(self) -> Color3DLUT:
        """From any color to the nearest that a mix of the opaque entries can show."""
        from PIL.ImageFilter import Color3DLUT

        inks = colors_of(self._entries[self._entries >= OPAQUE])
        size = 18  # a step of 15 levels
        levels = np.indices((size,) * 3).reshape(3, -1)[::-1].T / (size - 1)
        points = (levels @ color.LUMA.axes.T).astype(np.float32)
        corners = (inks[:, :3] / 255 @ color.LUMA.axes.T).astype(np.float32)
        mixing.project(points, corners, np.empty(len(inks), np.float32))
        return Color3DLUT(size, (points @ np.linalg.inv(color.LUMA.axes).T).ravel())

    def _reachable(self, frame: Bytes) -> Words:
        """Pixels moved to where a mix of the inks can reach, so that no error builds up for ever."""
        inks = self._entries[self._entries >= OPAQUE]
        if not self._mixing or not len(inks):
            return words(frame)
        table = self._ink_hull
        out = np.empty(frame.shape[:2], np.uint32)

        def shard(span: slice) -> None:
            moved, pixels = words(rgba(Image.fromarray(frame[span]).filter(table))), words(frame[span])
            out[span] = np.where(np.isin(pixels, inks), pixels, moved)

        parallel.run(shard, parallel.spans(len(frame), 1 << 17, frame.shape[1]))
        return out


def _grid(points: NDArray[np.float32]) -> tuple[NDArray[np.uint16], NDArray[np.float32]]:
    """An empty grid around the entries, a fraction of their usual spacing fine, and its corner and cubes' side."""
    squares = sum((axis[:, None] - axis[None, ::4]) ** 2 for axis in points.T)
    gaps = np.sort(np.where(squares > 0, squares, np.inf).min(axis=0))
    spacing = math.sqrt(gaps[len(gaps) // 2]) if gaps[0] < np.inf else 1.0
    low, size = points.min(axis=0) - 2 * spacing, np.ptp(points, axis=0) + 4 * spacing
    side = max(min(spacing * 0.25, float(size.max()) / 128), (float(size.prod()) / 2e6) ** (1 / 3))
    return np.zeros(np.roll(size // side + 1, -1).astype(int), np.uint16), np.append(low, side).astype(np.float32)


def _rate(lossy: float, error: float) -> float:
    """The squared error that one bit is worth, for each bit of a literal, given the palette's own error."""
    floor = 0.1 * 2 ** (max(lossy - 50, 0) / 8)  # a palette that is nearly exact must give way too, in the end
    return 0.1 * (2 ** (lossy / 25) - 1) * (error + floor)


def _strips(height: int, width: int) -> list[slice]:
    """Bands of whole 4-row blocks, tall enough that warming up costs little."""
    count = 1
    while height >= count * (32 if count == 1 else 128) and height * width >= count * (1 << (15 if count == 1 else 18)):
        count *= 2
    rows = -(-height // (4 * count)) * 4
    return [slice(top, min(top + rows, height)) for top in range(0, height, rows)]
