"""What the writer of an image format must provide."""

from collections.abc import Callable, Iterable
from importlib import import_module
from typing import NamedTuple

from quantize.arrays import Uint8s
from quantize.cluster.params import Effort
from quantize.image.codecs.costs import BitCosts
from quantize.image.frames import IndexedFrame, Metadata, TrueColorFrame


class Hints(NamedTuple):
    """What tells a codec how hard to compress."""

    effort: Effort = "default"
    graphic: bool = False  # the picture repeats itself, as a screenshot does
    thorough: bool = False  # the smallest file was asked for, so `graphic` makes no difference
    n_pixels: int = 0  # in all frames
    has_rounded_residuals: bool = False  # the true colors were chosen to suit PNG's Average filter


class Encoded(NamedTuple):
    """A whole file, with what the user should be told about it."""

    data: bytes
    notices: tuple[str, ...] = ()


class Codec(NamedTuple):
    """An output format: its encoder, and what the stages before it need to know about it."""

    name: str  # as messages call it, such as "a PNG"
    # The first frame is the whole canvas, and later ones are rectangles. It should hold only a few at a time.
    encode: Callable[[Iterable[IndexedFrame], Metadata, Hints], Encoded]
    # Both of these take the number of entries in a palette.
    costs: Callable[[int], BitCosts] | None  # what compression spends on its indices; None if there is no compression
    slots: Callable[[int], int]  # how many entries its indices could tell apart, at the bit depth that it takes

    partial_alpha: bool  # if not, alpha is all or nothing
    animation: bool
    color_spaces: bool  # it can name a color space other than sRGB
    transparency: bool = True
    lzw: bool = False  # it compresses by LZW, so a remap can count its real codes, and `costs` is only a guide
    frame_palettes: bool = False  # a frame may have a palette of its own, and the file's palette fills all its slots
    disposes: bool = False  # a frame cannot make a pixel transparent; only the disposal of the frame before it can
    alignment: int = 1  # a frame's top and left must be multiples of this

    # Both of these return a still without a palette, for (height, width, 3 or 4) samples.
    encode_true_color: Callable[[Uint8s, Metadata, Hints], bytes] | None = None  # it keeps every sample
    encode_lossy: Callable[[Uint8s, float, Hints], bytes] | None = None  # at a quality from 0 to 100
    # This returns an animation without a palette, with every sample. It should hold only a few frames at a time.
    encode_true_color_frames: Callable[[Iterable[TrueColorFrame], Metadata, Hints], bytes] | None = None

    def has_room(self, n_entries: int, limit: int) -> bool:
        """Return whether a palette can take one more entry, where `limit` is the most colors that were asked for."""
        has_free_slot = n_entries < self.slots(n_entries)
        is_under_limit = n_entries < limit
        if self.frame_palettes:  # a free slot is written anyway
            return has_free_slot or is_under_limit
        return has_free_slot and is_under_limit  # so that no index gets wider


def codec_for(format_name: str) -> Codec:
    """Return the codec of an output format. Its module is imported only now."""
    codec: Codec = import_module(f"quantize.image.codecs.{format_name}").CODEC
    return codec
