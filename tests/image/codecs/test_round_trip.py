"""What holds for every codec: Pillow reads back the very pixels that it was given."""

import numpy as np
import pytest
from helpers import frames, png_chunks, rgba
from PIL import Image

from quantize import reduce_image
from quantize.image.codecs.base import Hints, codec_for
from quantize.image.frames import IndexedFrame, Metadata

PALETTE_SIZES = [1, 2, 3, 4, 5, 16, 17, 255, 256]  # on both sides of each change of bit depth
SHAPE = (97, 131)  # so that rows do not end on whole bytes


def random_frame(generator, n_entries, *, transparent=False):
    """Return random indices into random colors. These are opaque but, with `transparent`, for one."""
    palette = np.full((n_entries, 4), 255, np.uint8)
    palette[:, :3] = generator.integers(0, 256, (n_entries, 3))
    if transparent:
        palette[n_entries // 2] = 0
    return IndexedFrame(generator.integers(n_entries, size=SHAPE, dtype=np.uint8), palette)


@pytest.mark.parametrize("form", ["png", "gif", "webp"])
@pytest.mark.parametrize("n_entries", PALETTE_SIZES[1:])
@pytest.mark.parametrize("transparent", [False, True])
def test_an_animation_comes_back_from_pillow(form, n_entries, transparent):
    generator = np.random.default_rng(n_entries)
    first = random_frame(generator, n_entries, transparent=transparent)
    stills = [first.palette[first.indices]]
    for changed_share in (0.02, 0, 0.9):
        changes = generator.random(SHAPE) < changed_share
        stills.append(np.where(changes[..., None], stills[-1][::-1], stills[-1]))
    images = [Image.fromarray(still) for still in stills]
    for image, duration in zip(images, (20, 30, 1000, 70), strict=True):
        image.info["duration"] = duration

    pixels, durations = frames(reduce_image(images, format=form).data)
    # The third frame changes nothing, and so is joined to the second.
    np.testing.assert_array_equal(pixels, [stills[0], stills[1], stills[3]])
    assert durations == (20, 1030, 70)


@pytest.mark.parametrize("form", ["png", "gif", "webp", "bmp"])
@pytest.mark.parametrize("n_entries", PALETTE_SIZES)
def test_a_still_comes_back_from_pillow(form, n_entries):
    frame = random_frame(np.random.default_rng(n_entries), n_entries)
    data = codec_for(form).encode([frame], Metadata(), Hints(effort="fast")).data
    np.testing.assert_array_equal(rgba(data), frame.palette[frame.indices])


@pytest.mark.parametrize("n_entries", PALETTE_SIZES)
@pytest.mark.parametrize("transparent", [False, True])
def test_a_png_has_the_least_bit_depth(n_entries, transparent):
    frame = random_frame(np.random.default_rng(n_entries), n_entries, transparent=transparent)
    data = codec_for("png").encode([frame], Metadata(), Hints()).data
    depth_offset = 8  # after the width and the height
    assert png_chunks(data)["IHDR"][depth_offset] == min(depth for depth in (1, 2, 4, 8) if 2**depth >= n_entries)
