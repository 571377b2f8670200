"""Lossless WebP, through Pillow. Its encoder finds the palette in the pixels, and orders it in its own way."""

from __future__ import annotations

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image, features

from quantize.errors import QuantizeError
from quantize.image.codecs import BitCosts, Codec, Encoded, Hints
from quantize.image.codecs.png import bit_depth, deflate_costs
from quantize.image.frames import IndexedFrame, Metadata

MAX_SIDE, MAX_PLAYS, MAX_DURATION_MS = 16383, 65535, (1 << 24) - 1

# libwebp's method, and its quality, which for a lossless picture is effort too.
EFFORTS = {"fast": (1, 25), "default": (4, 75), "best": (6, 100)}
BEST_PIXELS = 1 << 20  # the best effort takes 5 s a megapixel, so a larger picture gets the default
# Copies reach a million pixels back. Beyond this many they cost too many bits to be worth the search.
WINDOW_BYTES, LONGEST_MATCH = 250_000, 4096


def encode(frames: Sequence[IndexedFrame], metadata: Metadata, hints: Hints) -> Encoded:
    height, width = frames[0].indices.shape
    if not features.check_module("webp"):
        raise QuantizeError("cannot be written as a WebP, since this Pillow was built without libwebp")
    if max(height, width) > MAX_SIDE:
        raise QuantizeError(f"is {width} x {height}, and a WebP's sides end at {MAX_SIDE:,}")
    first, *rest = map(_paletted, frames)
    method, quality = EFFORTS[
        "default" if hints.effort == "best" and height * width * len(frames) > BEST_PIXELS else hints.effort
    ]
    # Rounding the running time, and not each duration, keeps the animation from drifting.
    durations = np.diff(np.rint(np.cumsum([frame.duration for frame in frames])), prepend=0).clip(0, MAX_DURATION_MS)
    file = io.BytesIO()
    first.save(
        file,
        "WEBP",
        lossless=True,
        method=method,
        quality=quality,
        save_all=bool(rest),
        append_images=rest,
        duration=durations.astype(int).tolist(),
        loop=min(metadata.plays or 0, MAX_PLAYS),
        background=(0, 0, 0, 0),
        kmax=0,  # no key frames, which are for seeking
    )
    return Encoded(file.getvalue())


def _paletted(frame: IndexedFrame) -> Image.Image:
    image = Image.fromarray(frame.indices)
    mode = "RGB" if (frame.palette[:, 3] == 255).all() else "RGBA"
    image.putpalette(frame.palette[:, : len(mode)].tobytes(), mode)
    return image


def _costs(n_entries: int) -> BitCosts:
    """WebP packs few colors into bytes as PNG does, and its literals and copies cost about what deflate's do."""
    per_byte = 8 // bit_depth(n_entries)
    return deflate_costs(n_entries, per_byte)._replace(window=WINDOW_BYTES, longest_match=LONGEST_MATCH)


CODEC = Codec("a WebP", partial_alpha=True, animation=True, color_spaces=False, costs=_costs, encode=encode)
