"""Finding the stills in a stream of one after another."""

import numpy as np
import pytest
from helpers import encoded, small_photo
from image_read_helpers import gray

from quantize import QuantizeError, reduce_image
from quantize.image.read import splitting


@pytest.fixture(scope="module", params=["PNG", "JPEG", "PPM", "BMP", "WEBP", "GIF"])
def form(request):
    return request.param


@pytest.fixture(scope="module")
def pictures(form):
    photo = small_photo()
    return [encoded(photo.rotate(angle), form) for angle in (0, 90, 180)]


@pytest.fixture
def short_reads(monkeypatch):
    """Make the first read shorter than a picture, so that it must be tried again."""
    monkeypatch.setattr(splitting, "FIRST_READ_BYTES", 100)


def test_a_stream_of_any_format_is_split(pictures, short_reads):
    assert reduce_image(b"".join(pictures), fps=5).data == reduce_image(pictures, fps=5).data


def test_a_stream_that_is_cut_short_is_refused(pictures, short_reads):
    first, second, third = pictures
    with pytest.raises(QuantizeError, match="frame 3"):
        reduce_image(first + second + third[: len(third) // 2], fps=5)


def test_a_stream_that_changes_size_is_refused(pictures, form, short_reads):
    first, second, _ = pictures
    with pytest.raises(QuantizeError, match="frame 3"):
        reduce_image(first + second + encoded(gray(0), form), fps=5)


def test_a_damaged_stream_gives_frames_or_one_line():
    generator = np.random.default_rng(0)
    forms = ["PNG", "PPM", "JPEG", "BMP", "GIF", "PNG"]
    stream = b"".join(encoded(gray(level), form) for level, form in enumerate(forms))
    for _ in range(100):
        start = generator.integers(len(stream))
        inserted = generator.bytes(generator.integers(4))
        end = start + generator.integers(40)
        broken = stream[:start] + inserted + stream[end:]
        try:
            assert reduce_image(broken, fps=5, max_pixels=10**4).n_frames
        except QuantizeError as error:
            assert "\n" not in str(error)
