"""Reading APNG. Pillow decodes each frame; we compose them, since it blends partial alpha wrongly."""

from __future__ import annotations

import io
import struct
from collections.abc import Callable
from typing import IO

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngImageFile

from quantize.image.chunks import Chunk, read_chunks, write_chunks
from quantize.image.picture import Bytes, Timing

FRAME_CONTROL = struct.Struct(">IIIIIHHBB")  # sequence, width, height, left, top, delay as a fraction, dispose, blend
_CLEAR, _RESTORE = 1, 2


def read_frames(file: IO[bytes], to_rgba: Callable[[Image.Image], Bytes]) -> tuple[list[Bytes], Timing]:
    shared: dict[bytes, bytes] = {}
    parts: list[tuple[bytes, list[Chunk]]] = []
    for kind, data in read_chunks(file):
        if kind == b"fcTL":
            parts.append((data, []))
        elif kind in (b"IDAT", b"fdAT"):
            if parts:  # a picture before the first frame is only a poster
                parts[-1][1].append((b"IDAT", data[4:] if kind == b"fdAT" else data))
        else:
            shared[kind] = data
    count, plays = struct.unpack(">II", shared[b"acTL"])
    if count != len(parts):
        raise OSError(f"it has {len(parts)} of its {count} frames")
    colors = [(kind, shared[kind]) for kind in (b"PLTE", b"tRNS") if kind in shared]

    canvas = np.zeros((*struct.unpack(">II", shared[b"IHDR"][:8])[::-1], 4), np.uint8)
    frames, milliseconds = [], []
    for control, body in parts:
        _, width, height, left, top, ticks, rate, dispose, blend = FRAME_CONTROL.unpack(control)
        area = np.s_[top : top + height, left : left + width]
        if canvas[area].shape[:2] != (height, width):
            raise OSError("a frame lies outside the canvas")
        header = (b"IHDR", control[4:12] + shared[b"IHDR"][8:])
        patch = to_rgba(PngImageFile(io.BytesIO(write_chunks([header, *colors, *body]))))
        frame = canvas.copy()
        frame[area] = Image.alpha_composite(Image.fromarray(canvas[area]), Image.fromarray(patch)) if blend else patch
        frames.append(frame)
        milliseconds.append(1000 * ticks / (rate or 100))
        if dispose != _RESTORE:
            canvas[area] = 0 if dispose == _CLEAR else frame[area]
    return frames, Timing(tuple(milliseconds), plays)
