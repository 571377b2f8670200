"""Writing GIF.

A frame uses the global palette or has a local one. Any one of its indices may be transparent, which keeps the pixel
that is on the screen.
"""

import io
import math
from collections.abc import Iterable
from functools import partial

import numpy as np

from quantize.arrays import Uint8s
from quantize.errors import QuantizeError
from quantize.image import gif_blocks
from quantize.image.codecs.animated import compress_each, peek, with_head
from quantize.image.codecs.base import Codec, Encoded, Hints
from quantize.image.codecs.costs import deflate_costs
from quantize.image.codecs.gif_lzw import LzwInput, image_data, index_depth
from quantize.image.frames import Disposal, IndexedFrame, Metadata, has_partial_alpha, played, unused_index
from quantize.image.gif_blocks import TICK_MS, Control

MAX_FIELD = 65535  # sides, delays and the count of repeats have 16 bits
SHORTEST_DELAY_MS = 20  # browsers do not play one tick as such
SLOWED_NOTICE = "plays slower, since a GIF shows each frame for 20 ms at least; --fps 50 or a PNG keeps the timing"


def encode(frames: Iterable[IndexedFrame], metadata: Metadata, _hints: Hints) -> Encoded:
    """Return a still or an animation as a GIF file.

    The global palette may grow from frame to frame, and the first frame's control block depends on later frames. So
    those two are written last, and put in front.
    """
    first, frames = peek(frames)
    _check_fits(first)
    clock = _Clock(keeps_whole_ticks=metadata.plays is None or metadata.source_format == "gif")
    first_ticks = clock.advance(first.duration)

    body = io.BytesIO()
    global_palette = first.palette
    any_frame_clears = False
    for frame, frame_block in compress_each(frames, _frame_block):
        if not frame.local:
            global_palette = frame.palette
        if frame.disposal == Disposal.CLEAR:
            any_frame_clears = True
        if frame is not first:
            control = Control(frame.disposal, clock.advance(frame.duration), _transparent_index(frame))
            body.write(control.as_block())
        body.write(frame_block)
    body.write(gif_blocks.TRAILER)

    transparent_index = _transparent_index(first)
    if transparent_index is None and any_frame_clears:
        # Some decoders tell from the first frame whether there is any transparency.
        transparent_index = unused_index(first.indices.ravel(), _n_slots(len(first.palette)))
    first_control = Control(first.disposal, first_ticks, transparent_index)
    head = _head(first, first_control, global_palette, metadata.plays)
    return Encoded(with_head(head, body), notices=(SLOWED_NOTICE,) if clock.has_slowed else ())


class _Clock:
    """Gives each frame its delay in ticks, so that browsers play it as they play the input."""

    def __init__(self, *, keeps_whole_ticks: bool) -> None:
        """With `keeps_whole_ticks`, a delay that a GIF can state is written as it is, however short."""
        self._keeps_whole_ticks = keeps_whole_ticks
        self._elapsed_ms = 0.0
        self.has_slowed = False  # some frame was too short for a GIF

    def advance(self, duration: float) -> int:
        """Return the ticks for the next frame, which lasts so many milliseconds."""
        if self._keeps_whole_ticks and duration % TICK_MS == 0:
            return min(round(duration / TICK_MS), MAX_FIELD)
        shown_ms = played(duration)
        if shown_ms < SHORTEST_DELAY_MS:
            shown_ms = SHORTEST_DELAY_MS
            self.has_slowed = True

        # Rounding the running time, and not each delay, keeps the animation from drifting.
        start_tick = self._nearest_tick()
        self._elapsed_ms += shown_ms
        ticks = max(self._nearest_tick() - start_tick, SHORTEST_DELAY_MS // TICK_MS)
        return min(ticks, MAX_FIELD)

    def _nearest_tick(self) -> int:
        return math.floor(self._elapsed_ms / TICK_MS + 0.5)


def _check_fits(first: IndexedFrame) -> None:
    height, width = first.indices.shape
    if max(height, width) > MAX_FIELD:
        raise QuantizeError(f"is {width} x {height}, and a GIF's sides end at {MAX_FIELD:,}")
    if has_partial_alpha(first.palette):
        raise QuantizeError("a GIF cannot hold the palette's translucent entries; write a PNG")


def _head(first: IndexedFrame, first_control: Control, global_palette: Uint8s, plays: int | None) -> bytes:
    """Return all that comes before the first frame's block."""
    height, width = first.indices.shape
    header = gif_blocks.Header(
        signature=b"GIF89a",
        width=width,
        height=height,
        flags=_palette_flags(global_palette) | gif_blocks.EIGHT_BIT_COLORS,
        background_index=first_control.transparent_index or 0,
    )
    head = header.pack() + _color_table(global_palette)
    if plays == 0:
        head += gif_blocks.loop_block(n_repeats=0)
    elif plays is not None and plays > 1:
        head += gif_blocks.loop_block(n_repeats=min(plays - 1, MAX_FIELD))
    if plays is not None or first_control.transparent_index is not None:
        head += first_control.as_block()
    return head


def _frame_block(frame: IndexedFrame) -> bytes:
    """Return a frame's descriptor, its local palette if it has one, and its pixels."""
    top, left = frame.corner
    height, width = frame.indices.shape
    flags = 0
    color_table = b""
    if frame.local:
        flags = _palette_flags(frame.palette)
        color_table = _color_table(frame.palette)
    descriptor = gif_blocks.Descriptor(left=left, top=top, width=width, height=height, flags=flags)
    return gif_blocks.FRAME + descriptor.pack() + color_table + _smallest_image_data(frame)


def _smallest_image_data(frame: IndexedFrame) -> bytes:
    """Return a frame's compressed pixels, with the transparent index on those kept pixels where that saves bytes."""
    n_entries = len(frame.palette)
    transparent_index = _transparent_index(frame) or 0
    indices = frame.indices.ravel()
    is_transparent_entry = frame.palette[:, 3] == 0
    if np.count_nonzero(is_transparent_entry) > 1:  # a frame has only one transparent index
        indices = np.where(is_transparent_entry[indices], np.uint8(transparent_index), indices)
    pixels = LzwInput(indices)
    if frame.breaks is not None:
        pixels = pixels._replace(breaks=frame.breaks.ravel())
    if frame.kept is None or not frame.kept.any():
        return image_data(pixels, n_entries)

    kept = frame.kept.ravel()
    pixel_by_pixel = image_data(pixels._replace(kept=kept.view(np.uint8), keep=transparent_index), n_entries)
    # That choice is greedy, so it may lose to keeping none of a few such pixels, or all of many.
    if np.count_nonzero(kept) > kept.size / 2:
        pixels = pixels._replace(indices=np.where(kept, np.uint8(transparent_index), indices))
    all_alike = image_data(pixels, n_entries)
    return min(all_alike, pixel_by_pixel, key=len)


def _transparent_index(frame: IndexedFrame) -> int | None:
    """Return the index that means "keep", or else the palette's first transparent entry, if there is either."""
    if frame.keep is not None:
        return frame.keep
    alphas = frame.palette[:, 3]
    return None if alphas.all() else int(alphas.argmin())


def _n_slots(n_entries: int) -> int:
    return 1 << index_depth(n_entries)


def _palette_flags(palette: Uint8s) -> int:
    """Return the flags by which a header or a descriptor announces this palette."""
    return gif_blocks.HAS_PALETTE | (index_depth(len(palette)) - 1)


def _color_table(palette: Uint8s) -> bytes:
    """Return an (entries, 4) palette as RGB, with black in the slots that are left over."""
    return palette[:, :3].tobytes().ljust(3 * _n_slots(len(palette)), b"\0")


CODEC = Codec(
    name="a GIF",
    encode=encode,
    costs=partial(deflate_costs, pixels_per_byte=1),
    slots=_n_slots,
    partial_alpha=False,
    animation=True,
    color_spaces=False,
    lzw=True,
    frame_palettes=True,
    disposes=True,
)
