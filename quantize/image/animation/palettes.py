"""The palette that each frame is painted with, and what a bit is worth."""

import math
from typing import NamedTuple

import numpy as np

from quantize.arrays import Mask, Uint8s
from quantize.image.animation.demand import Demand
from quantize.image.animation.settings import AnimationSettings
from quantize.image.animation.steps import Step
from quantize.image.codecs import Codec
from quantize.image.color import nearest_gaps, normalized_error
from quantize.image.constants import DEFAULT_LOSSY, MAX_COLORS
from quantize.image.frames import NO_COLORS, TRANSPARENT, Area, Packed, distinct, pack, unpack
from quantize.image.palette.fit import Palette, PaletteFitter
from quantize.image.palette.histogram import MAX_SOLIDS
from quantize.image.palette.points import new_colors
from quantize.image.prepared import PreparedImage
from quantize.image.remap.choice import remapper_for
from quantize.image.remap.lookup import renumber
from quantize.image.remap.remapper import Remapper

# The weighted squared error that a bit is worth at the default `lossy`. It grows in proportion, and besides doubles
# with so many more. A palette whose own error is above the usual hides that much more; a graphic hides less.
DEFAULT_RATE, RATE_DOUBLING, USUAL_ERROR, GRAPHIC_SHARE = 1.3, 160, 1.5, 0.5
# Busy frames and small ones get a lower rate, by these powers. Otherwise they alone would look coarse.
USUAL_WEIGHT, WEIGHT_POWER, USUAL_PIXELS, SIZE_POWER = 0.65, 0.5, 130_000, 0.65
# A frame's own palette is full for so many pixels. For fewer, its bytes balance its error at this power of their share.
FULL_PIXELS, K_POWER, MIN_K = 5000, 0.6, 16
ENTRY_BITS = 12  # half its size, since a sample of nearest errors understates what a better palette gains
# Fitting takes as long as painting. So a palette serves up to so many frames, while its error stays within a factor of
# what it was, and so many bits' worth besides.
MAX_AGE, STALE, SLACK = 6, 1.2, 0.12

COLOR_SAMPLE = 2048  # pixels, which show at little cost that a frame has too many colors to be exact
MAX_DRAWN_GRAYS = 64  # footage with more levels of gray is a black and white film, and no drawing


def _rate(lossy: float, error: float, step: Step) -> float:
    rate = DEFAULT_RATE * lossy / DEFAULT_LOSSY * 2 ** ((lossy - DEFAULT_LOSSY) / RATE_DOUBLING)
    rate *= (float(step.frame.texture.weights.mean()) / USUAL_WEIGHT) ** WEIGHT_POWER
    rate *= min(step.pixels.size / USUAL_PIXELS, 1) ** SIZE_POWER
    return float(rate * max(1, error / USUAL_ERROR) * (GRAPHIC_SHARE if step.frame.texture.graphic else 1))


def _spacing_error(entries: Packed, settings: AnimationSettings) -> float:
    """About the error that was made in putting a picture on these entries, from the usual gap between them."""
    gaps = np.sort(nearest_gaps(settings.palette.space.points(distinct(entries))))
    return normalized_error(float(gaps[len(gaps) // 2]), settings.palette.space) / 2 if len(gaps) > 1 else 0.0


def _with_keep(palette: Palette, limit: int, codec: Codec) -> Palette:
    """The palette with a transparent entry at its end, if it has none and there is room."""
    if not palette.colors[:, 3].all() or not codec.has_room(len(palette.colors), limit):
        return palette
    return palette._replace(colors=np.concatenate([palette.colors, unpack(TRANSPARENT)]))


class ShimmerError(Exception):
    """Pixels that are cleared must be painted again alike, which frames with their own palettes cannot do."""


class OnePalette:
    def __init__(self, image: PreparedImage, palette: Palette, settings: AnimationSettings) -> None:
        self.whole, self.lossy = palette, settings.remap.lossy_for(exact=palette.exact)
        self._error = normalized_error(palette.error, settings.palette.space)
        self.is_coarse = self._error > USUAL_ERROR
        given = palette.n_supplied == len(palette.colors) or settings.palette.shared
        padded = _with_keep(palette, len(palette.colors) if given else settings.palette.k, image.codec)
        self._remapper = remapper_for(padded, settings.remap, image.codec, self.lossy)

    def rate(self, step: Step) -> float:
        return _rate(self.lossy, self._error, step)

    def exact_colors(self, _step: Step) -> Packed | None:
        return None

    def check_repainting(self) -> None:
        pass

    def choose(self, _step: Step, _needed: Mask, _area: Area) -> tuple[Remapper, bool]:
        return self._remapper, False

    def indices(self, screen: Packed) -> Uint8s:
        """The entry of each of (n,) colors on the screen."""
        return renumber(self._remapper.lookup.nearest(screen), self._remapper.lookup.indices)


class FramePalettes:
    """A palette for each frame that gains by one. The others use the file's, which grows while it has room."""

    is_coarse = False

    def __init__(self, image: PreparedImage, settings: AnimationSettings) -> None:
        self._codec, self._settings, self._footage = image.codec, settings, image.source.is_footage
        self.lossy, self._error = settings.remap.lossy, 0.0
        own = image.source.palette
        self._is_indexed = own is not None
        self._source_error = 0.0 if own is None else _spacing_error(pack(own), settings)
        self.whole = Palette(unpack(NO_COLORS) if own is None or len(own) > settings.palette.k else own)
        self._remappers: dict[bool, Remapper] = {}  # for the file's palette, by whether a frame is exact
        self._latest: Fit | None = None

    def rate(self, step: Step) -> float:
        return _rate(self.lossy, max(self._error, self._source_error * (not step.frame.texture.graphic)), step)

    def exact_colors(self, step: Step) -> Packed | None:
        """The colors of a step's changes, if one palette holds them and no loss was asked for."""
        if self._settings.remap.lossy_for(exact=True):
            return None
        pixels, changed, k = step.pixels[step.area], step.changed[step.area], self._settings.palette.k
        stride = 1 + int((pixels.size / COLOR_SAMPLE) ** 0.5)
        if len(distinct(pixels[::stride, ::stride][changed[::stride, ::stride]])) > k:
            return None
        colors = distinct(pixels[changed])
        if len(colors) > k or (len(colors) == k and len(distinct(pixels.ravel())) > k):
            return None
        is_film = self._footage and len(colors) > MAX_DRAWN_GRAYS and not np.ptp(unpack(colors)[:, :3], axis=1).any()
        return None if is_film and not step.frame.texture.graphic else colors

    def check_repainting(self) -> None:
        raise ShimmerError

    def choose(self, step: Step, needed: Mask, area: Area) -> tuple[Remapper, bool]:
        """The remapper for the `needed` pixels, which lie in an area; and whether its palette is this frame's alone."""
        colors = step.colors if needed.any() else NO_COLORS
        own = self._fitted(step, needed, area) if colors is None else self._holding(colors, step)
        return (own, True) if own else (self._of_whole(exact=colors is not None), False)

    def indices(self, screen: Packed) -> Uint8s:
        return np.zeros(len(screen), np.uint8)

    def _remapper(self, palette: Palette, exact: bool) -> Remapper:
        return remapper_for(
            palette._replace(exact=exact), self._settings.remap, self._codec, 0 if exact else self.lossy
        )

    def _set_whole(self, palette: Palette) -> None:
        self.whole, self._remappers = palette, {}

    def _of_whole(self, exact: bool) -> Remapper:
        if exact not in self._remappers:
            self._remappers[exact] = self._remapper(self.whole, exact)
        return self._remappers[exact]

    def _holding(self, colors: Packed, step: Step) -> Remapper | None:
        """A remapper with exactly these colors; or None, once the file's palette has them and a way to say "keep"."""
        whole, k = self.whole.colors, self._settings.palette.k
        more = new_colors(colors, pack(whole))
        can_keep = not whole[:, 3].all() or (len(colors) < len(whole) and step.pixels[step.area].all())
        if not can_keep and len(colors) < k:
            more = np.append(more, TRANSPARENT)
        if len(whole) + len(more) > k:
            return self._remapper(_with_keep(Palette(unpack(colors)), k, self._codec), exact=True)
        if len(more):
            self._set_whole(self.whole._replace(colors=np.concatenate([whole, unpack(more)])))
        return None

    def _fitted(self, step: Step, needed: Mask, area: Area) -> Remapper | None:
        """A remapper for the needed pixels; or None if the file's palette serves as well, given that it is free."""
        has_bands = self._is_indexed and not step.frame.texture.graphic  # so its flat areas are not to be pinned
        demand, k, latest = (
            Demand(step, needed, area, keeps_flats=not has_bands),
            self._settings.palette.k,
            self._latest,
        )
        if self.lossy:
            k = min(k, max(MAX_COLORS >> round(K_POWER * math.log2(max(FULL_PIXELS / demand.n_pixels, 1))), MIN_K))
        saving = self.rate(step) * ENTRY_BITS * k / demand.n_pixels
        has_keep = len(self.whole.colors) > 1 and not self.whole.colors[:, 3].all()
        whole_error = demand.error(self._of_whole(exact=False).lookup) if has_keep else math.inf
        if whole_error > saving:
            is_fresh = latest and latest.age < MAX_AGE and latest.k == k
            if (
                latest
                and is_fresh
                and demand.error(latest.remapper.lookup) <= latest.error * STALE + SLACK * self.rate(step)
            ):
                latest = latest._replace(age=latest.age + 1)
            else:
                palette = PaletteFitter(
                    demand.histogram(self._settings.palette), self._settings.palette, for_mixes=False
                ).fit_k(k)
                remapper = self._remapper(palette, exact=palette.exact and not self.lossy)
                latest = Fit(remapper, k, demand.error(remapper.lookup, fitted=True))
                if k == self._settings.palette.k:  # a palette that we made small must not raise the rate
                    self._error = normalized_error(palette.error, self._settings.palette.space)
            self._latest = latest
            if not len(self.whole.colors):
                self._set_whole(latest.remapper.palette._replace(fit=None))
            elif whole_error > latest.error + saving:
                return latest.remapper
        if len(unknown := new_colors(demand.solids, self.whole.solids)):
            self._set_whole(self.whole._replace(solids=np.append(self.whole.solids, unknown)[-MAX_SOLIDS:]))
        return None


class Fit(NamedTuple):
    remapper: Remapper
    k: int
    error: float  # by `Demand.error`, on the frame that it was fitted to
    age: int = 1  # the frames that it has served
