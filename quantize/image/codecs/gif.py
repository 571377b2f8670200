"""GIF. A frame uses the global palette or has a local one, and any of its indices may mean "keep"."""

import io
import math
import struct
from collections.abc import Iterable
from itertools import chain

import numpy as np

from quantize import parallel
from quantize.arrays import Uint8s
from quantize.errors import QuantizeError
from quantize.image.codecs import Codec, Encoded, Hints, with_head
from quantize.image.codecs.png import deflate_costs
from quantize.image.frames import Disposal, IndexedFrame, Metadata, played, unused_index
from quantize.kernels.image import lzw

MAX_FIELD = 65535  # sides, delays and the loop count are 16 bits
HAS_PALETTE, EIGHT_BIT_COLORS = 0x80, 0x70
TICK_MS, SHORTEST_DELAY_MS = 10, 20  # delays are in ticks, and browsers do not play one tick as such
MAX_CODES, MIN_CODE_DEPTH, SUB_BLOCK = 4096, 2, 255
_NONE = np.empty(0, np.uint8)


def encode(frames: Iterable[IndexedFrame], metadata: Metadata, _hints: Hints) -> Encoded:
    first = next(rest := iter(frames))
    (height, width), palette = first.indices.shape, first.palette
    if max(height, width) > MAX_FIELD:
        raise QuantizeError(f"is {width} x {height}, and a GIF's sides end at {MAX_FIELD:,}")
    if not np.isin(palette[:, 3], (0, 255)).all():
        raise QuantizeError("a GIF cannot hold the palette's translucent entries; write a PNG")
    clock = _Clock(as_given=metadata.plays is None or metadata.source_format == "gif")
    body, first_ticks, clears = io.BytesIO(), clock.ticks(first.duration), False
    for frame, picture in parallel.stream(lambda frame: (frame, _picture(frame)), chain([first], rest)):
        palette, clears = palette if frame.local else frame.palette, clears or frame.disposal == Disposal.CLEAR
        if frame is not first:
            body.write(_control(frame.disposal, clock.ticks(frame.duration), _transparent_index(frame)))
        body.write(picture)
    body.write(b";")
    transparent = _transparent_index(first)
    if transparent is None and clears:  # some decoders tell from the first frame whether there is any transparency
        transparent = unused_index(first.indices.ravel(), CODEC.slots(len(first.palette)))
    flags = HAS_PALETTE | EIGHT_BIT_COLORS | _depth(len(palette)) - 1
    head = struct.pack("<6sHHBBx", b"GIF89a", width, height, flags, transparent or 0) + _table(palette)
    if metadata.plays not in (None, 1):  # the field counts repeats
        repeats = min(max((metadata.plays or 0) - 1, 0), MAX_FIELD)
        head += struct.pack("<16sHx", b"!\xff\x0bNETSCAPE2.0\x03\x01", repeats)
    if metadata.plays is not None or transparent is not None:
        head += _control(first.disposal, first_ticks, transparent)
    slower = "a GIF shows a frame for 20 ms at least, so it plays slower; --fps 50, or a PNG, keeps the timing"
    return Encoded(with_head(head, body), (slower,) * clock.slowed)


class _Clock:
    """Gives each frame its delay in ticks, so that browsers play it as they play the input."""

    def __init__(self, as_given: bool) -> None:
        self._as_given, self._elapsed, self.slowed = as_given, 0.0, False

    def ticks(self, duration: float) -> int:
        if self._as_given and not duration % TICK_MS:
            return min(round(duration / TICK_MS), MAX_FIELD)
        self.slowed |= played(duration) < SHORTEST_DELAY_MS
        # Rounding the running time, and not each delay, keeps the animation from drifting.
        start, self._elapsed = self._elapsed, self._elapsed + max(played(duration), SHORTEST_DELAY_MS)
        ticks = math.floor(self._elapsed / TICK_MS + 0.5) - math.floor(start / TICK_MS + 0.5)
        return min(max(ticks, SHORTEST_DELAY_MS // TICK_MS), MAX_FIELD)


def _control(disposal: Disposal, ticks: int, transparent: int | None) -> bytes:
    return struct.pack("<3sBHBx", b"!\xf9\x04", disposal << 2 | (transparent is not None), ticks, transparent or 0)


def _picture(frame: IndexedFrame) -> bytes:
    """A frame's descriptor, local palette and data."""
    indices, palette, depth = frame.indices, frame.palette, _depth(len(frame.palette))
    transparent = _transparent_index(frame) or 0
    if np.count_nonzero(palette[:, 3] == 0) > 1:  # a frame has only one transparent index
        indices = np.where(palette[indices, 3] == 0, np.uint8(transparent), indices)
    breaks = _NONE if frame.breaks is None else frame.breaks.ravel()
    data = None
    if frame.kept is not None and (n_kept := np.count_nonzero(frame.kept)):
        # The choice pixel by pixel is greedy, so it may lose to keeping none of a few, or all of many.
        data = _compress(indices.ravel(), breaks, frame.kept.view(np.uint8).ravel(), transparent, depth)
        indices = np.where(frame.kept, np.uint8(transparent), indices) if 2 * n_kept > indices.size else indices
    plain = _compress(indices.ravel(), breaks, _NONE, transparent, depth)
    flags = HAS_PALETTE | depth - 1 if frame.local else 0
    descriptor = struct.pack("<cHHHHB", b",", *frame.corner[::-1], *indices.shape[::-1], flags)
    return descriptor + _table(palette) * frame.local + min(plain, data or plain, key=len)


def _depth(n_entries: int) -> int:
    return max(1, (n_entries - 1).bit_length())


def dictionary_size(n_entries: int) -> int:
    """How many strings LZW's dictionary takes, beside single indices and its two commands."""
    return MAX_CODES - (1 << max(_depth(n_entries), MIN_CODE_DEPTH)) - 2


def _table(palette: Uint8s) -> bytes:
    return palette[:, :3].tobytes().ljust(3 << _depth(len(palette)), b"\0")


def _transparent_index(frame: IndexedFrame) -> int | None:
    return frame.keep if frame.keep is not None or frame.palette[:, 3].all() else int(frame.palette[:, 3].argmin())


def _compress(indices: Uint8s, breaks: Uint8s, kept: Uint8s, keep: int, depth: int) -> bytes:
    """A frame's image data: its code size, then LZW in sub-blocks. The arguments are the kernel's."""
    depth = max(depth, MIN_CODE_DEPTH)
    out, children = np.empty(indices.size * 3 + 16, np.uint8), np.zeros(MAX_CODES << depth, np.uint16)
    length = lzw.compress(indices, breaks, kept, keep, depth, children, out)
    whole, rest = divmod(length, SUB_BLOCK)
    blocks = np.full((whole, 1 + SUB_BLOCK), SUB_BLOCK, np.uint8)
    blocks[:, 1:] = out[: whole * SUB_BLOCK].reshape(whole, SUB_BLOCK)
    tail = bytes([rest]) + out[length - rest : length].tobytes() if rest else b""
    return bytes([depth]) + blocks.tobytes() + tail + b"\0"


CODEC = Codec(
    "a GIF",
    partial_alpha=False,
    animation=True,
    color_spaces=False,
    costs=lambda n_entries: deflate_costs(n_entries, 1),
    slots=lambda n_entries: 1 << _depth(n_entries),
    encode=encode,
    lzw=True,
    frame_palettes=True,
    disposes=True,
)
