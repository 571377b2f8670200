"""An image as weighted colors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quantize import parallel
from quantize.cluster.options import Floats
from quantize.image.picture import Bytes, Words, colors_of, words
from quantize.image.settings import Settings
from quantize.kernels import survey

Blocks = NDArray[np.float32]

_UNWEIGHTED = np.empty((0, 0), np.float32)


class Texture(NamedTuple):
    """A frame in blocks of 4 x 4 pixels."""

    weights: Blocks  # how much error shows: most where the frame is calm
    flats: Words  # the block's color if it has only one, or else 0
    graphic: bool  # much of it is perfectly still and the rest is small, as in an icon or a screenshot

    @staticmethod
    def of(frame: Bytes) -> Texture:
        pixels = words(frame)
        shape = (-(-pixels.shape[0] // 4), -(-pixels.shape[1] // 4))
        calm, flats = np.empty(shape, np.float32), np.empty(shape, np.uint32)
        parallel.run(
            lambda span: survey.texture(pixels, span.start, span.stop, np.empty(8 * shape[1], np.int32), calm, flats),
            parallel.spans(shape[0], 1 << 15, shape[1]),
        )
        still = np.count_nonzero(calm == 1)
        graphic = bool(still > calm.size / 3 and calm.size - still < 200_000)
        calm += np.float32(0.05)
        return Texture(calm, flats, graphic)


@dataclass(frozen=True)
class Histogram:
    """Cells of color, as fine as their number allows. Histograms add."""

    keys: Words
    sums: Floats  # a row a cell; see kernels.survey
    level: int  # 0 when every cell is one color
    hidden: int  # transparent pixels
    flat_colors: Words  # colors that fill blocks of 4 x 4
    flat_areas: Floats  # (colors, 2): their pixels in such blocks, and in patches of 8 x 8

    @property
    def weights(self) -> Floats:
        return np.ascontiguousarray(self.sums[:, 0])

    @property
    def counts(self) -> Floats:
        return np.ascontiguousarray(self.sums[:, 5])

    @property
    def places(self) -> NDArray[np.intp]:
        """Where each cell's first pixel is, counting through the frames."""
        return self.sums[:, 6].astype(np.intp)

    @cached_property
    def colors(self) -> Words:
        """Each cell's mean."""
        if not self.level:
            return self.keys
        means = np.column_stack([self.sums[:, 2:5] / self.sums[:, 1:2], self.sums[:, 1] / self.sums[:, 0]])
        return words(np.rint(means).astype(np.uint8))

    def solids(self) -> tuple[Words, Floats]:
        """The colors of flat areas, largest first, with their areas; but not the bands of a slow gradient."""
        order = np.argsort(-self.flat_areas[:, 0], kind="stable")[:1024]
        colors, (areas, patches) = self.flat_colors[order], self.flat_areas[order].T
        chosen = np.flatnonzero(patches)[:256]
        near = areas * 8 >= areas[chosen, None]
        for levels in colors_of(colors).T.astype(np.int16):
            near &= np.abs(levels - levels[chosen, None]) <= 2
        chosen = chosen[near.sum(axis=1) <= 2]
        return colors[chosen], areas[chosen]


def capacity(settings: Settings) -> int:
    """How many cells to allow. Dithering hides what coarse ones cost; a promise about error needs every color."""
    if settings.clustering.max_error is not None:
        return 1 << 24
    best = settings.clustering.effort == "best"
    return (40_000 if best else 10_000) if settings.dithering != "none" else 250_000 if best else 60_000


def count(frames: Sequence[Bytes], textures: Sequence[Texture], settings: Settings) -> Histogram:
    """The histogram of frames of one size, weighted for the eye if the settings are."""
    height, width = frames[0].shape[:2]
    shards = 1 if height * width < 1 << 16 or len(frames) > 1 else 2 if height * width < 1 << 23 else 8
    thinning = (
        min(8, 1 + int((len(frames) * height * width / 1e5) ** 0.5))
        if settings.perceptual and settings.clustering.effort != "best"
        else 1
    )

    def gather(job: tuple[int, slice]) -> Histogram:
        index, span = job
        slots, keys, sums = _room(min(capacity(settings), (span.stop - span.start) * width))
        weights = textures[index].weights if settings.perceptual else _UNWEIGHTED
        found, level, hidden = survey.count_colors(
            words(frames[index]), span.start, span.stop, weights, thinning, index * height * width, slots, keys, sums
        )
        flats = textures[index].flats[span.start // 4 : (span.stop + 3 * (span.stop == height)) // 4]
        return Histogram(keys[:found], sums[:found], level, hidden, *_flat_areas(flats))

    jobs = [(index, span) for index in range(len(frames)) for span in parallel.spans(height, -(-height // shards))]
    parts: list[Histogram] = []
    for start in range(0, len(jobs), 64):
        parts = [add(parts + parallel.run(gather, jobs[start : start + 64]), settings)]
    return parts[0]


def add(parts: Sequence[Histogram], settings: Settings) -> Histogram:
    if len(parts) == 1:
        return parts[0]
    more_keys, more_sums = (
        np.concatenate([part.keys for part in parts]),
        np.concatenate([part.sums for part in parts]),
    )
    slots, keys, sums = _room(min(capacity(settings), len(more_keys)))
    found, level = survey.merge_cells(more_keys, more_sums, max(part.level for part in parts), slots, keys, sums)
    flat_colors, inverse = np.unique(np.concatenate([part.flat_colors for part in parts]), return_inverse=True)
    flat_areas = np.zeros((len(flat_colors), 2))
    np.add.at(flat_areas, inverse, np.concatenate([part.flat_areas for part in parts]))
    return Histogram(keys[:found], sums[:found], level, sum(part.hidden for part in parts), flat_colors, flat_areas)


def _room(cells: int) -> tuple[NDArray[np.int32], Words, Floats]:
    slots = np.empty(1 << (cells.bit_length() + (2 if cells < 1 << 16 else 1)), np.int32)
    return slots, np.empty(cells + 1, np.uint32), np.empty((cells + 1, 7))


def _flat_areas(flats: Words) -> tuple[Words, Floats]:
    corner = flats[:-1, :-1]
    patches = corner[
        (corner != 0) & (corner == flats[1:, :-1]) & (corner == flats[:-1, 1:]) & (corner == flats[1:, 1:])
    ]
    colors, blocks = np.unique(flats[flats != 0], return_counts=True)
    patch_colors, patch_blocks = np.unique(patches, return_counts=True)
    areas = np.zeros((len(colors), 2))
    areas[:, 0], areas[np.searchsorted(colors, patch_colors), 1] = 16 * blocks, 16 * patch_blocks
    return colors, areas
