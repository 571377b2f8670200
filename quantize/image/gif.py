"""Writing GIF, still or animated, under one global palette."""

from __future__ import annotations

import struct
from itertools import accumulate, pairwise

import numpy as np

from quantize import parallel
from quantize.errors import QuantizeError
from quantize.image.picture import Bytes, Indexed, Timing, changed_area
from quantize.kernels import lzw

SHORTEST_DELAY = 20  # ms; browsers play anything shorter at 100
_KEEP, _CLEAR = 1, 2


def playable(timing: Timing) -> Timing:
    return Timing(tuple(max(duration, SHORTEST_DELAY) for duration in timing.milliseconds), timing.plays)


def encode(image: Indexed, timing: Timing | None = None) -> bytes:
    frames, palette = image.frames, image.palette
    height, width = frames[0].shape
    if max(height, width) > 65535:
        raise QuantizeError(f"is {width} x {height}, and a GIF's sides end at 65,535")
    if not np.isin(palette[:, 3], (0, 255)).all():
        raise QuantizeError("a GIF cannot hold the palette's translucent entries; write a PNG")
    clear = int(palette[:, 3].argmin()) if not palette[:, 3].all() else None
    # A frame can only draw over the last, so if a pixel ever vanishes, every frame starts from a cleared canvas.
    vanishes = clear is not None and any(
        ((after == clear) & (before != clear)).any() for before, after in pairwise([*frames, frames[0]])
    )
    depth = max(1, (len(palette) - 1).bit_length())
    see_through = clear if clear is not None or len(palette) == 1 << depth else len(palette)
    # Delays are whole hundredths, so round the running time, and nothing drifts.
    ticks = np.diff([round(time / 10) for time in accumulate(timing.milliseconds if timing else [0], initial=0)])

    def block(index: int) -> bytes:
        area, transparent = np.s_[0:height, 0:width], clear
        if index and not vanishes:
            area = changed_area(frames[index - 1], frames[index])
        patch = frames[index][area]
        data = _compress(patch, depth)
        if (
            index
            and not vanishes
            and see_through is not None
            and 8 * (same := patch == frames[index - 1][area]).sum() > patch.size
        ):
            blanked = _compress(np.where(same, np.uint8(see_through), patch), depth)
            if len(blanked) < len(data):
                data, transparent = blanked, see_through
        flags = (_CLEAR if vanishes else _KEEP) << 2 | (transparent is not None)
        control = struct.pack("<3sBHBx", b"!\xf9\x04", flags, min(ticks[index], 65535), transparent or 0)
        descriptor = struct.pack("<cHHHHx", b",", area[1].start, area[0].start, patch.shape[1], patch.shape[0])
        return (control if timing or transparent is not None else b"") + descriptor + data

    head = struct.pack("<6sHHBBx", b"GIF89a", width, height, 0xF0 | depth - 1, clear or 0)
    head += palette[:, :3].tobytes().ljust(3 << depth, b"\0")
    if timing and timing.plays != 1:  # the field counts repeats
        head += struct.pack("<16sHx", b"!\xff\x0bNETSCAPE2.0\x03\x01", min(max(timing.plays - 1, 0), 65535))
    return b"".join([head, *parallel.run(block, range(len(frames))), b";"])


def _compress(indices: Bytes, depth: int) -> bytes:
    """A frame's image data: its code size, then LZW in sub-blocks."""
    depth = max(depth, 2)
    out = np.empty(indices.size * 8 // 5 + 16, np.uint8)
    length = lzw.compress(np.ascontiguousarray(indices).reshape(-1), depth, np.zeros(4096 << depth, np.uint16), out)
    whole, rest = divmod(length, 255)
    blocks = np.full((whole, 256), 255, np.uint8)
    blocks[:, 1:] = out[: whole * 255].reshape(whole, 255)
    tail = bytes([rest]) + out[length - rest : length].tobytes() if rest else b""
    return bytes([depth]) + blocks.tobytes() + tail + b"\0"
