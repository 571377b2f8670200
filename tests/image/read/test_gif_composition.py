"""A GIF's frames are composed as browsers compose them. The reference paints random GIFs pixel by pixel."""

import itertools
import struct
from typing import NamedTuple

import numpy as np
import pytest
from helpers import decode

from quantize import reduce_image

SIDE = 12  # of the screen
N_COLORS = 4
HAS_TABLE_OF_4 = 0x81  # the flags of a screen or a frame that a table of four colors follows
BACKGROUND_INDEX = 2  # which browsers ignore
DELAY_CENTISECONDS = 5

# Disposal methods. 0 and 1 both leave a frame where it is.
CLEAR_AREA = 2
RESTORE_PREVIOUS = 3

# LZW codes, for indices of two bits.
INDEX_BITS = 2
CLEAR_CODE = 4
END_CODE = 5


class Patch(NamedTuple):
    """One frame as a GIF stores it."""

    left: int
    top: int
    indices: np.ndarray  # (height, width)
    own_colors: np.ndarray | None  # (4, 3)
    has_control: bool  # whether a graphic control extension states the next two
    disposal: int
    transparent_index: int  # one that no color has means none


def random_colors(generator):
    return generator.integers(1, 256, (N_COLORS, 3)).astype(np.uint8)


def random_patch(generator, *, is_first):
    """Return a frame. The first lies within the screen, and later ones may stick out."""
    left, top = generator.integers(0, SIDE - 3, 2)
    width, height = generator.integers(1, 4 if is_first else SIDE, 2)
    indices = generator.integers(N_COLORS, size=(height, width))
    disposal, transparent_index = generator.integers(0, (4, N_COLORS + 2))
    own_colors = random_colors(generator) if generator.random() < 0.3 else None
    has_control = generator.random() < 0.8
    return Patch(
        left=left,
        top=top,
        indices=indices,
        own_colors=own_colors,
        has_control=has_control,
        disposal=disposal if has_control else 0,
        transparent_index=transparent_index if has_control else N_COLORS,
    )


def plain_lzw(indices):
    """Return a frame's image data. The table is cleared before every index, so that each code stays at three bits."""
    codes = [code for index in indices.flat for code in (CLEAR_CODE, int(index))]
    codes.append(END_CODE)
    bits = [code >> place & 1 for code in codes for place in range(INDEX_BITS + 1)]
    data = np.packbits(bits, bitorder="little").tobytes()
    blocks = [bytes([len(block), *block]) for block in itertools.batched(data, 255)]
    return bytes([INDEX_BITS]) + b"".join(blocks) + b"\0"


def encode_patch(patch):
    """Return a frame's blocks."""
    data = b""
    if patch.has_control:
        flags = patch.disposal << 2
        if patch.transparent_index < N_COLORS:
            flags |= 1
        data += struct.pack("<3sBHBx", b"!\xf9\x04", flags, DELAY_CENTISECONDS, patch.transparent_index)
    height, width = patch.indices.shape
    data += struct.pack("<cHHHH", b",", patch.left, patch.top, width, height)
    if patch.own_colors is None:
        data += b"\0"
    else:
        data += bytes([HAS_TABLE_OF_4]) + patch.own_colors.tobytes()
    return data + plain_lzw(patch.indices)


def as_browsers_show(patches, global_colors):
    """Return the (frames, height, width, 4) pixels on the screen after each patch."""
    screen = np.zeros((SIDE, SIDE, 4), int)
    shown = []
    for patch in patches:
        colors = global_colors if patch.own_colors is None else patch.own_colors
        previous = screen.copy()
        for (y, x), index in np.ndenumerate(patch.indices):
            is_on_screen = patch.top + y < SIDE and patch.left + x < SIDE
            if is_on_screen and index != patch.transparent_index:
                screen[patch.top + y, patch.left + x] = [*colors[index], 255]
        shown.append(screen.copy())
        if patch.disposal == CLEAR_AREA:
            height, width = patch.indices.shape
            screen[patch.top : patch.top + height, patch.left : patch.left + width] = 0
        elif patch.disposal == RESTORE_PREVIOUS:
            screen = previous
    return np.array(shown)


def random_gif(seed):
    """Return a GIF of one to six random patches, and the frames that a browser shows for it."""
    generator = np.random.default_rng(seed)
    colors = random_colors(generator)
    patches = [random_patch(generator, is_first=number == 0) for number in range(generator.integers(1, 7))]
    header = struct.pack("<6sHHBBx", b"GIF89a", SIDE, SIDE, HAS_TABLE_OF_4, BACKGROUND_INDEX)
    data = header + colors.tobytes() + b"".join(map(encode_patch, patches)) + b";"
    return data, as_browsers_show(patches, colors)


@pytest.mark.parametrize("seed", range(60))
def test_frames_are_read_as_browsers_show_them(seed):
    data, shown = random_gif(seed)
    np.testing.assert_array_equal(decode(data), shown)


@pytest.mark.parametrize("form", ["gif", "png"])
@pytest.mark.parametrize("seed", range(60))
def test_written_frames_show_the_same(seed, form):
    data, shown = random_gif(seed)
    written = decode(reduce_image(data, format=form).data)
    written[written[..., 3] == 0] = 0  # a transparent pixel may have any color
    np.testing.assert_array_equal(written, shown)
