"""The edits in space: a picture is cropped, turned, scaled and padded, in effect in that order."""

from typing import NamedTuple

import numpy as np
lazy from PIL import Image

from quantize import parallel
from quantize.arrays import Uint8s
from quantize.errors import QuantizeError
from quantize.image.constants import Fit
from quantize.image.frames import OPAQUE, Frame, pack, unpack
from quantize.image.read import orientation
from quantize.image.read.orientation import UPRIGHT, upright_size
lazy from quantize.image.read.pixels import rgba

SHARD_PIXELS = 1 << 21  # counted before scaling

Size = tuple[int, int]  # a width and a height


class Box(NamedTuple):
    """A rectangle of pixels. Its fields are in the order of WxH+X+Y."""

    width: int
    height: int
    left: int = 0
    top: int = 0

    @property
    def size(self) -> Size:
        return self.width, self.height

    def of(self, array: Uint8s) -> Uint8s:
        """Return a view of this part of an array whose first axes are rows and columns."""
        return array[self.top : self.top + self.height, self.left : self.left + self.width]

    def centered(self, size: Size) -> Box:
        """Return the box of another size that has the same center."""
        width, height = size
        return Box(width, height, self.left + (self.width - width) // 2, self.top + (self.height - height) // 2)

    def stretched(self, old_size: Size, new_size: Size) -> Box:
        """Return where this box lies once its picture has been stretched from one size to another."""
        left, width = _stretched_span(self.left, self.width, old_size[0], new_size[0])
        top, height = _stretched_span(self.top, self.height, old_size[1], new_size[1])
        return Box(width, height, left, top)


class Framing(NamedTuple):
    """The edits in space that were asked for. The defaults change nothing."""

    crop: Box | Size | None = None  # of the picture as it is shown; a size alone is centered
    rotation: int = 0  # clockwise, in degrees
    width: int | None = None
    height: int | None = None
    fit: Fit = "contain"  # the other two need both the width and the height
    max_side: int | None = None  # the limit of the long side, where neither the width nor the height is given

    @property
    def has_size(self) -> bool:
        """Whether the user gave a width or a height."""
        return self.width is not None or self.height is not None


class Layout(NamedTuple):
    """What a framing comes to for one input. It scales before it turns, since there are then fewer pixels to turn."""

    stored_size: Size
    box: Box  # the stored pixels that are used
    scaled_size: Size  # of that box, before it is turned
    orientation: int  # as in EXIF: the file's own, and then the user's rotation
    size: Size  # of the result, with any padding

    @staticmethod
    def of(framing: Framing, stored_size: Size, stored_orientation: int = UPRIGHT, pixel_aspect: float = 1) -> Layout:
        """Return the layout for stored pixels that are `pixel_aspect` times as wide as high. Raises QuantizeError."""
        stored_width, stored_height = stored_size
        square_size = (max(1, round(stored_width * pixel_aspect)), stored_height)
        shown_size = upright_size(square_size, stored_orientation)
        box = _as_stored(_checked_crop(framing.crop, shown_size), shown_size, stored_orientation)

        turn = orientation.rotated(stored_orientation, framing.rotation)
        limits = (framing.width, framing.height) if framing.has_size else (framing.max_side, framing.max_side)
        max_width, max_height = upright_size(limits, turn)  # which swaps them to the stored axes, too
        scaled_size = _contained(box.size, max_width, max_height)
        size = scaled_size
        if framing.fit != "contain":
            assert max_width is not None and max_height is not None
            size = (max_width, max_height)
        if framing.fit == "cover":
            scaled_size = size
            box = box.centered(_largest_of_shape(size, within=box.size))
        return Layout(stored_size, box.stretched(square_size, stored_size), scaled_size, turn, upright_size(size, turn))

    @property
    def is_cropped(self) -> bool:
        return self.box.size != self.stored_size

    @property
    def is_scaled(self) -> bool:
        return self.scaled_size != self.box.size

    @property
    def is_enlarged(self) -> bool:
        return all(new > old for new, old in zip(self.scaled_size, self.box.size, strict=True))

    @property
    def is_padded(self) -> bool:
        return self.size != upright_size(self.scaled_size, self.orientation)

    @property
    def keeps_colors(self) -> bool:
        """Whether every pixel of the result is one of the input's, so that a palette and its indices still hold."""
        return not (self.is_scaled or self.is_padded)

    def apply(self, frame: Frame) -> Frame:
        """Return a stored frame with all the edits made."""
        indices = None
        if frame.indices is not None and self.keeps_colors:
            indices = orientation.upright(np.ascontiguousarray(self.box.of(frame.indices)), self.orientation)
        pixels = scaled(np.ascontiguousarray(self.box.of(frame.pixels)), self.scaled_size)
        return Frame(self.turned_and_padded(pixels), frame.duration, indices)

    def turned_and_padded(self, pixels: Uint8s) -> Uint8s:
        """Return the result for (height, width, 4) pixels that have been cropped and scaled. Padding is clear."""
        return padded(orientation.upright(pixels, self.orientation), self.size)


def size_text(size: Size) -> str:
    """Return a size as messages give it."""
    width, height = size
    return f"{width} x {height}"


def padded(pixels: Uint8s, size: Size, color: int = 0) -> Uint8s:
    """Return (height, width, 4) pixels in the middle of a larger picture of one packed color."""
    height, width = pixels.shape[:2]
    if size == (width, height):
        return pixels
    whole = Box(*size)
    canvas = unpack(np.full((whole.height, whole.width), color, np.uint32))
    whole.centered((width, height)).of(canvas)[:] = pixels
    return canvas


def scaled(pixels: Uint8s, size: Size) -> Uint8s:
    """Return (height, width, 4) pixels at another width and height, by the Lanczos filter.

    Colors are weighted by their alpha, so that those of transparent pixels leave no fringe.
    """
    height, width = pixels.shape[:2]
    if size == (width, height):
        return pixels
    new_width, new_height = size

    is_opaque = pack(pixels).min() >= OPAQUE
    mode = "RGBX" if is_opaque else "RGBA"
    image = Image.frombuffer(mode, (width, height), pixels, "raw", mode, 0, 1)
    if not is_opaque:
        image = image.convert("RGBa")  # premultiplied

    def scale_strip(new_rows: slice) -> Uint8s:
        top = new_rows.start * height / new_height
        bottom = new_rows.stop * height / new_height
        strip_size = (new_width, new_rows.stop - new_rows.start)
        return rgba(image.resize(strip_size, Image.Resampling.LANCZOS, box=(0, top, width, bottom)))

    pixels_per_new_row = width * height // new_height
    strips = parallel.spans(new_height, SHARD_PIXELS, pixels_per_new_row)
    return np.concatenate(parallel.run(scale_strip, strips))


def _checked_crop(crop: Box | Size | None, shown_size: Size) -> Box:
    """Return the crop, or the whole picture if there is none."""
    whole = Box(*shown_size)
    if crop is None:
        return whole
    box = crop if isinstance(crop, Box) else whole.centered(crop)
    if min(box.left, box.top) < 0 or box.left + box.width > whole.width or box.top + box.height > whole.height:
        corner = f"+{box.left}+{box.top}" if isinstance(crop, Box) else ""
        geometry = f"{box.width}x{box.height}{corner}"
        raise QuantizeError(f"is {size_text(shown_size)}, so --crop {geometry} reaches outside it")
    return box


def _as_stored(box: Box, shown_size: Size, stored_orientation: int) -> Box:
    """Return where a box of the upright picture lies before that is turned upright."""
    shown_width, shown_height = shown_size
    if stored_orientation in orientation.MIRRORED_ACROSS:
        box = box._replace(left=shown_width - box.left - box.width)
    if stored_orientation in orientation.MIRRORED_DOWN:
        box = box._replace(top=shown_height - box.top - box.height)
    if stored_orientation in orientation.SIDEWAYS:
        box = Box(width=box.height, height=box.width, left=box.top, top=box.left)
    return box


def _contained(size: Size, max_width: int | None, max_height: int | None) -> Size:
    """Return a size scaled down until it is within the limits. It is never scaled up."""
    width, height = size
    bounds = (min(width, max_width or width), min(height, max_height or height))
    return _largest_of_shape(size, within=bounds)


def _largest_of_shape(shape: Size, *, within: Size) -> Size:
    """Return the largest size that has the proportions of one, and fits within another."""
    width, height = shape
    scale = min(within[0] / width, within[1] / height)
    return max(1, round(width * scale)), max(1, round(height * scale))


def _stretched_span(start: int, length: int, old_side: int, new_side: int) -> tuple[int, int]:
    """Return the start and the length of a span, of at least one pixel, on a side that has been stretched."""
    new_start = min(round(start * new_side / old_side), new_side - 1)
    new_stop = round((start + length) * new_side / old_side)
    return new_start, max(1, new_stop - new_start)
