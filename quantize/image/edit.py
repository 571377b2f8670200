"""The changes that are made to a frame between reading it and counting its colors."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
lazy from PIL import Image

from quantize.image.frames import OPAQUE, Frame, Packed, distinct, pack, without_hidden_color
from quantize.image.texture import Texture
lazy from quantize.image.palette.edges import without_soft_edges

HALF_OPAQUE = np.uint32(0x80000000)  # packed colors from here up have an alpha of at least 128


class EditSettings(NamedTuple):
    """What is done to each frame."""

    background: tuple[int, int, int] | None = None  # the color that alpha is flattened onto
    binary_alpha: bool = False  # alpha is rounded to all or nothing
    hard_edges_above: int | None = None  # a drawing with more colors than this loses its soft edges


class PreparedFrame:
    """A frame after its edits."""

    def __init__(self, frame: Frame, settings: EditSettings) -> None:
        self.source = _flattened(frame, settings.background)  # what a result's error is measured against
        self.was_flattened = self.source is not frame
        self.pixels: Packed = pack(self.source.pixels)  # (height, width), as they are to be remapped

        self.alpha_was_rounded = settings.binary_alpha and _has_translucency(self.source)
        if self.alpha_was_rounded:
            self.pixels = np.where(self.pixels >= HALF_OPAQUE, self.pixels | OPAQUE, 0)
        if settings.hard_edges_above is not None:
            self._harden_edges(settings.hard_edges_above)

    @cached_property
    def texture(self) -> Texture:
        return Texture.of(self.pixels)

    def _harden_edges(self, max_colors: int) -> None:
        """Give soft edges the colors of their sides, if this is a drawing or a cutout with more than `max_colors`."""
        is_cutout = self.pixels.min() < OPAQUE
        if not (self.texture.graphic or is_cutout):
            return
        colors = distinct(without_hidden_color(self.pixels).ravel())
        if np.count_nonzero(colors) > max_colors:
            self.pixels = without_soft_edges(self.pixels, self.texture)
            del self.texture  # so that it is measured again, on the new pixels


def _flattened(frame: Frame, background: tuple[int, int, int] | None) -> Frame:
    """Return the frame drawn over a background, or the same frame if that would change nothing."""
    if background is None or pack(frame.pixels).min() >= OPAQUE:
        return frame
    picture = Image.fromarray(frame.pixels)
    ground = Image.new("RGBA", picture.size, background)
    return Frame(np.asarray(Image.alpha_composite(ground, picture)), frame.duration)


def _has_translucency(frame: Frame) -> bool:
    """Return whether any pixel is neither opaque nor fully transparent."""
    if pack(frame.pixels).min() >= OPAQUE:
        return False
    alphas = frame.pixels[..., 3]
    return bool((alphas - np.uint8(1) < 254).any())  # 0 wraps round to 255, so one comparison finds 1 to 254
