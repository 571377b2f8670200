"""GIF. The first frame's palette is the global one, and a frame with another gets it as a local one."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from quantize import parallel
from quantize.arrays import Mask, Uint8s
from quantize.errors import QuantizeError
from quantize.image.codecs import Codec, Encoded, Hints
from quantize.image.codecs.png import deflate_costs
from quantize.image.frames import Area, IndexedFrame, Metadata, bounding_area, pack, without_hidden_color
from quantize.kernels import lzw

MAX_FIELD = 65535  # sides, delays and the loop count are 16 bits
DISPOSE_KEEP, DISPOSE_CLEAR = 1, 2
HAS_PALETTE, EIGHT_BIT_COLORS = 0x80, 0x70
# Delays are hundredths of a second. In every format, browsers play one of 10 ms or less at 100 ms.
TICK_MS, IGNORED_DELAY_MS, BROWSER_DELAY_MS, SHORTEST_DELAY_MS = 10, 10, 100, 20
MIN_UNCHANGED_SHARE = 1 / 8  # with fewer unchanged pixels, making them transparent is not worth a second try
MAX_CODES, SUB_BLOCK = 4096, 255


class Placement(NamedTuple):
    area: Area  # that the frame draws
    dispose: int
    cleared: Area | None  # by the frame before


def encode(frames: Sequence[IndexedFrame], metadata: Metadata, _hints: Hints) -> Encoded:
    (height, width), palette = frames[0].indices.shape, frames[0].palette
    if max(height, width) > MAX_FIELD:
        raise QuantizeError(f"is {width} x {height}, and a GIF's sides end at {MAX_FIELD:,}")
    if not all(np.isin(frame.palette[:, 3], (0, 255)).all() for frame in frames):
        raise QuantizeError("a GIF cannot hold the palette's translucent entries; write a PNG")
    ticks, notices = _delays([frame.duration for frame in frames], metadata)
    placements = _place(frames)
    flags = HAS_PALETTE | EIGHT_BIT_COLORS | _depth(palette) - 1
    head = struct.pack("<6sHHBBx", b"GIF89a", width, height, flags, _clear_index(palette) or 0) + _table(palette)
    if metadata.plays not in (None, 1):  # the field counts repeats
        repeats = min(max((metadata.plays or 0) - 1, 0), MAX_FIELD)
        head += struct.pack("<16sHx", b"!\xff\x0bNETSCAPE2.0\x03\x01", repeats)
    blocks = parallel.run(
        lambda index: _frame_block(frames, index, placements[index], ticks[index], metadata.plays is not None),
        range(len(frames)),
    )
    return Encoded(b"".join([head, *blocks, b";"]), notices)


def _delays(durations: list[float], metadata: Metadata) -> tuple[list[int], tuple[str, ...]]:
    """Each frame's delay in ticks, so that browsers play it as they play the input; and a notice if they cannot."""
    if metadata.plays is None:
        return [0], ()
    if metadata.source_format == "gif":
        return [round(duration / TICK_MS) for duration in durations], ()
    played = [BROWSER_DELAY_MS if duration <= IGNORED_DELAY_MS else duration for duration in durations]
    # Rounding the running time, and not each delay, keeps the animation from drifting.
    ends = np.floor(np.cumsum(np.maximum(played, SHORTEST_DELAY_MS)) / TICK_MS + 0.5)
    ticks = np.diff(ends, prepend=0).clip(SHORTEST_DELAY_MS // TICK_MS, MAX_FIELD).astype(int).tolist()
    if min(played) >= SHORTEST_DELAY_MS:
        return ticks, ()
    return ticks, ("a GIF shows a frame for 20 ms at least, so it plays slower; a PNG keeps the timing",)


def _shown(frame: IndexedFrame) -> np.ndarray:
    """The frame's packed colors, (height, width), with 0 where it is transparent."""
    return without_hidden_color(pack(frame.palette)).take(frame.indices)


def _transparent(frame: IndexedFrame) -> Mask:
    return np.asarray((frame.palette[:, 3] == 0).take(frame.indices))


def _changed(frames: Sequence[IndexedFrame], index: int, cleared: Area | None) -> Mask:
    """The pixels of a frame that differ from what is on the screen when its turn comes."""
    frame, before = frames[index], frames[index - 1]
    if not index:
        return ~_transparent(frame)
    if frame.palette is before.palette and frame.palette[:, 3].all():
        return np.asarray(frame.indices != before.indices)
    screen = _shown(before)
    if cleared:
        screen[cleared] = 0
    return np.asarray(_shown(frame) != screen)


def _place(frames: Sequence[IndexedFrame]) -> list[Placement]:
    """The smallest rectangle and the disposal of each frame.

    A frame can only draw over the screen. So where the next one is transparent and this one is not, this one's
    rectangle grows to hold those pixels, and is cleared afterwards.
    """
    whole = np.s_[0 : frames[0].indices.shape[0], 0 : frames[0].indices.shape[1]]
    placements, cleared = [], None
    for index, frame in enumerate(frames):
        following = frames[(index + 1) % len(frames)]
        vanishing = np.False_ if following.palette[:, 3].all() else _transparent(following) & ~_transparent(frame)
        clears = vanishing.any()
        changed = _changed(frames, index, cleared)
        # Some decoders paint the background color where the first frame does not reach.
        area = bounding_area(changed | vanishing if clears else changed) if index else whole
        placements.append(Placement(area, DISPOSE_CLEAR if clears else DISPOSE_KEEP, cleared))
        cleared = area if clears else None
    return placements


def _frame_block(frames: Sequence[IndexedFrame], index: int, placement: Placement, ticks: int, animated: bool) -> bytes:
    """A frame's control block, descriptor, local palette and data."""
    palette, (rows, columns) = frames[index].palette, placement.area
    patch, depth, transparent = frames[index].indices[placement.area], _depth(palette), _clear_index(palette)
    if np.count_nonzero(palette[:, 3] == 0) > 1:  # a frame has only one transparent index
        patch = np.where(palette[patch, 3] == 0, np.uint8(transparent or 0), patch)
    data = _compress(patch, depth)
    if index:
        changed = _changed(frames, index, placement.cleared)[placement.area]
        if changed.size - np.count_nonzero(changed) > MIN_UNCHANGED_SHARE * changed.size:
            keep = transparent if transparent is not None else _unused_index(patch[changed], len(palette), depth)
            blanked = data if keep is None else _compress(np.where(changed, patch, np.uint8(keep)), depth)
            if len(blanked) < len(data):
                data, transparent = blanked, keep
    flags = placement.dispose << 2 | (transparent is not None)
    control = struct.pack("<3sBHBx", b"!\xf9\x04", flags, ticks, transparent or 0)
    local = not np.array_equal(palette, frames[0].palette)
    descriptor = struct.pack(
        "<cHHHHB", b",", columns.start, rows.start, *patch.shape[::-1], HAS_PALETTE | depth - 1 if local else 0
    )
    return control * (animated or transparent is not None) + descriptor + _table(palette) * local + data


def _depth(palette: Uint8s) -> int:
    return max(1, (len(palette) - 1).bit_length())


def _table(palette: Uint8s) -> bytes:
    return palette[:, :3].tobytes().ljust(3 << _depth(palette), b"\0")


def _clear_index(palette: Uint8s) -> int | None:
    return None if palette[:, 3].all() else int(palette[:, 3].argmin())


def _unused_index(indices: Uint8s, n_entries: int, depth: int) -> int | None:
    """An index that can mean "keep" in one frame: a slot past the palette's end, or else one that it does not use."""
    if n_entries < 1 << depth:
        return n_entries
    unused = np.flatnonzero(np.bincount(indices, minlength=n_entries) == 0)
    return int(unused[0]) if len(unused) else None


def _compress(indices: Uint8s, depth: int) -> bytes:
    """A frame's image data: its code size, then LZW in sub-blocks."""
    depth = max(depth, 2)
    out, children = np.empty(indices.size * 8 // 5 + 16, np.uint8), np.zeros(MAX_CODES << depth, np.uint16)
    length = lzw.compress(np.ascontiguousarray(indices).reshape(-1), depth, children, out)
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
    costs=lambda n_entries: deflate_costs(n_entries, 1),  # runs and repeats help LZW about as they help deflate
    encode=encode,
)
