"""The palette stage and the remap stage of one image, which a search runs many times."""

import copy
from functools import cached_property

from quantize.arrays import Float32s
from quantize.image.palette.fit import PaletteFitter
from quantize.image.palette.palette import Palette
from quantize.image.palette.supplied import supplied_palette
from quantize.image.prepared import PreparedImage
from quantize.image.quantized import Quantized, QuantizedAnimation, QuantizedStill
from quantize.image.remap.choice import StillRemapper
from quantize.image.settings import ImageSettings
lazy from quantize.image.animation.pipeline import animate
lazy from quantize.image.animation.settings import AnimationSettings

MIN_SEARCHED_K = 2
MIN_FRAME_K = 4  # for a frame's own palette, which spends one entry on transparency
# With a shorter side, SSIMULACRA2 has fewer scales, and then punishes the fine noise that a fit for mixes makes.
ALL_SCALES_SIDE = 225


class Quantizer:
    """Quantizes one image with any number of colors from `min_k` to `max_k`, and keeps the work that tries share.

    The palette is the `fixed` one if that is given, or the user's `map`, or one that is fitted to the image. In an
    animation that allows it, each frame fits its own.
    """

    def __init__(self, image: PreparedImage, settings: ImageSettings, fixed: Palette | None = None) -> None:
        self.image = image
        self.settings = settings
        self._fixed = fixed
        if fixed is None and settings.palette.map is not None:
            self._fixed = self._supplied_palette()
        self._palettes: dict[int, Palette] = {}  # by k

        self._fitter = None
        self.min_k = self.max_k = settings.palette.k
        if self._fixed is not None:
            return
        if not image.needs_one_palette:
            self.min_k = min(MIN_FRAME_K, self.max_k)
            return
        has_quality = settings.search.quality is not None
        self._fitter = PaletteFitter(
            image.histogram(),
            settings.palette,
            for_mixes=not has_quality or min(image.source.size) >= ALL_SCALES_SIDE,
            holds_flat_areas=has_quality and not image.is_animation,
        )
        self.min_k = self.max_k = self._fitter.max_k
        if settings.palette.init is None:
            self.min_k = min(max(MIN_SEARCHED_K, self._fitter.min_k_with_held_colors), self.max_k)

    @property
    def fits_palette(self) -> bool:
        """Whether one palette is fitted to this image alone."""
        return self._fitter is not None

    def palette(self, k: int) -> Palette | None:
        """Return the palette of at most k entries, or None where each frame gets its own."""
        if self._fitter is None:
            return self._fixed
        if k not in self._palettes:
            self._palettes[k] = self._fitter.fit_k(k)
        return self._palettes[k]

    def with_emphasis(self, emphasis: Float32s) -> Quantizer:
        """Return a quantizer of the same still that takes more care of some blocks; see `Texture`."""
        image = self.image.with_emphasis(emphasis)
        if not self.parses():
            return Quantizer(image, self.settings, self._fixed)
        emphasized = copy.copy(self)  # the parse adjusts the entries itself, so the same palettes serve
        emphasized.image = image
        del emphasized._richest_remapper
        return emphasized

    def parses(self) -> bool:
        """Return whether loss with the largest palette is by the parse, which also drops colors of its own accord."""
        return not self.image.is_animation and self._richest_remapper.parses(self.settings.remap)

    def quantize(self) -> Quantized:
        """Return the image as its settings ask for it."""
        palette = self._fixed if self._fitter is None else self._fitter.fit()
        return self._remap(palette, self.settings)

    def quantize_with(self, k: int, settings: ImageSettings) -> Quantized:
        """Return the image with at most k colors, by settings whose remap may differ from the quantizer's own."""
        if self._fitter is None:
            settings = settings._replace(palette=settings.palette.with_params(k=k))
        if k == self.max_k and not self.image.is_animation:
            return self._remap_still(self._richest_remapper, settings)
        return self._remap(self.palette(k), settings)

    def _supplied_palette(self) -> Palette:
        # The histogram gives the palette's error, which only a remap with loss needs. Every search may try one.
        search = self.settings.search
        may_lose = self.settings.remap.lossy or search.quality is not None or search.max_size is not None
        histogram = self.image.histogram() if may_lose or self.settings.palette.has_catalog else None
        return supplied_palette(
            histogram, has_transparency=self.image.has_transparency(), settings=self.settings.palette
        )

    def _remap(self, palette: Palette | None, settings: ImageSettings) -> Quantized:
        if not self.image.is_animation:
            return self._remap_still(self._still_remapper(palette), settings)
        animation_settings = AnimationSettings(
            palette=settings.palette,
            remap=settings.remap,
            encodes=settings.needs_image_bytes,
            keeps_labels=settings.output.emit == "labels",
            measures_error=settings.reports_rms or settings.palette.params.max_error is not None,
            scores=settings.search.quality is not None or settings.methods.are_compared,
        )
        return QuantizedAnimation(animate(self.image, palette, animation_settings))

    def _remap_still(self, remapper: StillRemapper, settings: ImageSettings) -> Quantized:
        frame, palette = remapper.remap(settings.remap)
        still = QuantizedStill(self.image, frame, palette)
        if not settings.palette.shared:
            still.drop_unused_entries()
        return still

    @cached_property
    def _richest_remapper(self) -> StillRemapper:
        """The remapper for the largest palette, on which a search makes most of its tries."""
        return self._still_remapper(self.palette(self.max_k))

    def _still_remapper(self, palette: Palette | None) -> StillRemapper:
        assert palette is not None
        return StillRemapper(
            self.image.first,
            palette,
            self.image.codec,
            is_map=self.settings.palette.map is not None,
            refits=self.settings.palette.entries_may_move,
        )
