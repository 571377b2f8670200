"""Palettes for the frames of a GIF, each of which may have its own.

A frame's own palette costs bytes, and the file's is free. So the file's is used wherever it serves about as well. It
begins as the source's palette or as the first frame's, and grows by the colors of exact frames while it has room.
"""

import math
from typing import NamedTuple

import numpy as np

from quantize.arrays import Mask, Uint8s
from quantize.image.animation.changes import DeltaFrame
from quantize.image.animation.chooser import PaletteChooser, with_keep_entry
from quantize.image.animation.needed_pixels import NeededPixels
from quantize.image.animation.settings import AnimationSettings
from quantize.image.animation.tracking import may_track, tracked_palette
from quantize.image.codecs.base import Codec
from quantize.image.color import ColorSpace, nearest_gaps, normalized_error
from quantize.image.constants import MAX_COLORS
from quantize.image.frames import NO_COLORS, TRANSPARENT, Area, Packed, distinct, pack, unpack
from quantize.image.palette.fit import PaletteFitter
from quantize.image.palette.flat_colors import MAX_FLAT_AREAS
from quantize.image.palette.palette import Palette
from quantize.image.palette.points import new_colors
from quantize.image.read.source_image import SourceImage
from quantize.image.remap.choice import remapper_for
from quantize.image.remap.remapper import Remapper

FULL_PALETTE_PIXELS = 5000  # a frame that paints so many pixels gets a full palette
K_POWER = 0.6  # for fewer, a palette's bytes balance its error at this power of their share
MIN_K = 16
ENTRY_BITS = 12  # half an entry's size, since a sample of nearest errors understates what a better palette gains

# A new fit takes as long as painting. So a palette that cannot be tracked serves later frames too, while its error
# stays near what it was.
MAX_USES = 6  # frames
REUSE_ERROR_FACTOR = 1.2
REUSE_SLACK_BITS = 0.12  # the error may grow by so many bits' worth besides

SAMPLE_PIXELS = 2048  # which show at little cost that a frame has too many colors to be exact
MAX_DRAWN_GRAYS = 64  # footage with more levels of gray is a black and white film, and no drawing


class FittedPalette(NamedTuple):
    """A palette that was fitted to one frame, and may serve the next few too."""

    remapper: Remapper
    k: int  # the most entries that it was allowed
    error: float  # by `NeededPixels.error`, on the frame that it was fitted to
    n_uses: int = 1  # the frames that it has served


class FramePalettes(PaletteChooser):
    """A palette for each frame that gains by one, and the file's for the others."""

    has_one_palette = False
    is_coarse = False

    def __init__(self, source: SourceImage, codec: Codec, settings: AnimationSettings) -> None:
        self._codec = codec
        self._settings = settings
        self._max_k = settings.palette.k
        self._source_is_footage = source.is_footage
        self._source_is_indexed = source.palette is not None
        self._source_error = 0.0  # that was made when the source was indexed
        self.lossy = settings.remap.lossy
        self.file_palette = Palette(unpack(NO_COLORS))
        if source.palette is not None:
            self._source_error = _indexing_error(pack(source.palette), settings.palette.space)
            if len(source.palette) <= self._max_k:
                self.file_palette = Palette(source.palette)

        self._file_remappers: dict[bool, Remapper] = {}  # by whether they are for exact frames
        self._last_fitted: FittedPalette | None = None
        self._full_palette_error = 0.0  # of the last palette that was fitted with all k entries

    def _palette_error(self, frame: DeltaFrame) -> float:
        if frame.prepared.texture.graphic:
            return self._full_palette_error
        return max(self._full_palette_error, self._source_error)

    def exact_colors(self, frame: DeltaFrame) -> Packed | None:
        """Return the colors of a frame's changes, if one palette holds them and no loss was asked for."""
        if self._settings.remap.lossy_for(exact=True):
            return None
        pixels = frame.pixels[frame.area]
        changed = frame.changed[frame.area]
        stride = 1 + int((pixels.size / SAMPLE_PIXELS) ** 0.5)
        sampled = np.s_[::stride, ::stride]
        sample = pixels[sampled][changed[sampled]]
        if len(distinct(sample)) > self._max_k:
            return None

        colors = distinct(pixels[changed])
        if len(colors) > self._max_k:
            return None
        # A full palette has no index to keep pixels with, so it must hold the unchanged ones too.
        if len(colors) == self._max_k and len(distinct(pixels.ravel())) > self._max_k:
            return None
        if self._source_is_footage and _are_many_grays(colors) and not frame.prepared.texture.graphic:
            return None
        return colors

    def choose(self, frame: DeltaFrame, needed: Mask, area: Area) -> tuple[Remapper, bool]:
        exact_colors = frame.exact_colors if needed.any() else NO_COLORS
        if exact_colors is None:
            return self._choose_fitted(frame, needed, area)
        return self._choose_exact(frame, exact_colors)

    def indices(self, screen: Packed) -> Uint8s:
        """Return entry 0 for every color, since the screen mixes the colors of many palettes."""
        return np.zeros(len(screen), np.uint8)

    def _choose_exact(self, frame: DeltaFrame, colors: Packed) -> tuple[Remapper, bool]:
        """Choose the file's palette if it has room for these colors and a way to keep pixels, or else one of them."""
        file_colors = self.file_palette.colors
        missing = new_colors(colors, pack(file_colors))
        # An entry that the frame does not use can be its transparent one, unless it has transparent pixels to show.
        has_unused_entry = len(colors) < len(file_colors)
        can_keep = self.file_palette.has_transparent_entry or (has_unused_entry and frame.pixels[frame.area].all())
        if not can_keep and len(colors) < self._max_k:
            missing = np.append(missing, TRANSPARENT)

        if len(file_colors) + len(missing) > self._max_k:
            own_palette = with_keep_entry(Palette(unpack(colors)), self._codec, self._max_k)
            return self._remapper(own_palette, exact=True), True
        if len(missing):
            grown = np.concatenate([file_colors, unpack(missing)])
            self._set_file_palette(self.file_palette._replace(colors=grown))
        return self._file_remapper(exact=True), False

    def _choose_fitted(self, frame: DeltaFrame, needed: Mask, area: Area) -> tuple[Remapper, bool]:
        """Choose a palette that is fitted to the needed pixels if it is worth its bytes, or else the file's."""
        # The flat areas of a photograph that was indexed are only bands, and deserve no exact entries.
        has_bands = self._source_is_indexed and not frame.prepared.texture.graphic
        pixels = NeededPixels(frame, needed, area, keeps_flat_areas=not has_bands)
        k = self._k_for(pixels.count)
        rate = self.rate(frame)
        palette_cost = rate * ENTRY_BITS * k / pixels.count  # its bytes, as a mean error
        file_error = self._file_error(pixels)

        if file_error > palette_cost:  # otherwise not even a perfect palette would pay
            fitted = self._tracked(pixels, k) or self._reused(pixels, k, rate) or self._fit(pixels, k)
            self._last_fitted = fitted
            if not len(self.file_palette.colors):
                self._set_file_palette(fitted.remapper.palette._replace(fit=None))
            elif file_error > fitted.error + palette_cost:
                return fitted.remapper, True
        self._leave_undithered(pixels.flat_colors)
        return self._file_remapper(exact=False), False

    def _k_for(self, n_pixels: int) -> int:
        """Return how many entries so many pixels are worth."""
        if not self.lossy:
            return self._max_k
        times_too_few = max(FULL_PALETTE_PIXELS / n_pixels, 1)
        n_halvings = round(K_POWER * math.log2(times_too_few))
        return min(self._max_k, max(MAX_COLORS >> n_halvings, MIN_K))

    def _file_error(self, pixels: NeededPixels) -> float:
        """Return the pixels' error with the file's palette, or infinity if that cannot serve them."""
        can_keep = len(self.file_palette.colors) > 1 and self.file_palette.has_transparent_entry
        if not can_keep:
            return math.inf
        lookup = self._file_remapper(exact=False).lookup
        return pixels.error(lookup) if pixels.has_flat_colors_in(lookup) else math.inf

    def _tracked(self, pixels: NeededPixels, k: int) -> FittedPalette | None:
        """Return the last fitted palette with its entries moved to these pixels, if that serves as a new fit would."""
        settings = self._settings.palette
        if self._last_fitted is None or not may_track(settings):
            return None
        palette = tracked_palette(pixels, self._last_fitted.remapper.palette, k, settings)
        return None if palette is None else self._as_fitted(palette, pixels, k)

    def _reused(self, pixels: NeededPixels, k: int, rate: float) -> FittedPalette | None:
        """Return the last fitted palette with one more use, if it serves these pixels about as well as its own."""
        last = self._last_fitted
        if last is None or last.n_uses >= MAX_USES or last.k != k:
            return None
        lookup = last.remapper.lookup
        allowed_error = last.error * REUSE_ERROR_FACTOR + REUSE_SLACK_BITS * rate
        if pixels.has_flat_colors_in(lookup) and pixels.error(lookup) <= allowed_error:
            return last._replace(n_uses=last.n_uses + 1)
        return None

    def _fit(self, pixels: NeededPixels, k: int) -> FittedPalette:
        settings = self._settings.palette
        palette = PaletteFitter(pixels.histogram(settings), settings, for_mixes=False).fit_k(k)
        return self._as_fitted(palette, pixels, k)

    def _as_fitted(self, palette: Palette, pixels: NeededPixels, k: int) -> FittedPalette:
        if k == self._max_k:  # a palette that we made small must not raise the rate
            self._full_palette_error = normalized_error(palette.error, self._settings.palette.space)
        remapper = self._remapper(palette, exact=palette.exact and not self.lossy)
        return FittedPalette(remapper, k=k, error=pixels.error(remapper.lookup))

    def _leave_undithered(self, flat_colors: Packed) -> None:
        """Add these to the colors that the file's palette does not dither. If there are too many, the oldest go."""
        known = self.file_palette.undithered_colors
        unknown = new_colors(flat_colors, known)
        if len(unknown):
            latest = np.append(known, unknown)[-MAX_FLAT_AREAS:]
            self._set_file_palette(self.file_palette._replace(undithered_colors=latest))

    def _set_file_palette(self, palette: Palette) -> None:
        self.file_palette = palette
        self._file_remappers.clear()

    def _file_remapper(self, *, exact: bool) -> Remapper:
        if exact not in self._file_remappers:
            self._file_remappers[exact] = self._remapper(self.file_palette, exact=exact)
        return self._file_remappers[exact]

    def _remapper(self, palette: Palette, *, exact: bool) -> Remapper:
        lossy = 0 if exact else self.lossy
        return remapper_for(palette._replace(exact=exact), self._settings.remap, self._codec, lossy)


def _are_many_grays(colors: Packed) -> bool:
    if len(colors) <= MAX_DRAWN_GRAYS:
        return False
    chromas = np.ptp(unpack(colors)[:, :3], axis=1)
    return not chromas.any()


def _indexing_error(entries: Packed, space: ColorSpace) -> float:
    """Estimate the error that was made in putting a picture on these entries, as half the median squared gap."""
    squared_gaps = np.sort(nearest_gaps(space.points(distinct(entries))))
    if len(squared_gaps) <= 1:
        return 0.0
    median = float(squared_gaps[len(squared_gaps) // 2])
    return normalized_error(median, space) / 2
