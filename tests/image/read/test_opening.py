"""What holds for every input format: it is told by its content, and its damage gives our own error."""

import numpy as np
import pytest
from helpers import decode, encoded, make_png, mse, opened, small_photo

from quantize import QuantizeError

FORMATS = ["PNG", "JPEG", "GIF", "WEBP", "AVIF", "TIFF", "BMP", "PPM"]


def tiny_file(form):
    return encoded(small_photo().resize((24, 24)), form)


@pytest.mark.parametrize("form", FORMATS)
def test_every_format_is_read_by_content_from_stdin(run, form):
    data = encoded(small_photo(), form)
    result = run(stdin=data).stdout
    assert opened(result).format == ("GIF" if form == "GIF" else "PNG")
    assert mse(data, result) < 100


@pytest.mark.filterwarnings("ignore::UserWarning")  # Pillow warns of some damage that it reads past
@pytest.mark.parametrize("form", FORMATS)
def test_a_file_that_is_cut_short_is_called_damaged(form):
    data = tiny_file(form)
    with pytest.raises(QuantizeError, match="damaged"):
        decode(data[: len(data) * 9 // 10])


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("form", FORMATS)
def test_a_file_with_changed_headers_decodes_or_raises_our_error(form):
    data = tiny_file(form)
    generator = np.random.default_rng(0)
    for _ in range(40):
        new_bytes = generator.integers(256, size=3)
        places = generator.integers(min(len(data), 300), size=3)
        broken = np.frombuffer(data, np.uint8).copy()
        broken[places] = new_bytes
        try:
            assert decode(broken.tobytes(), max_pixels=10**6)[0].shape[2] == 4
        except QuantizeError as error:
            assert str(error)


@pytest.mark.parametrize("form", FORMATS)
def test_two_files_in_a_row_are_refused(form):
    with pytest.raises(QuantizeError, match="several pictures in a row"):
        decode(2 * tiny_file(form))


def test_a_size_past_the_limit_is_refused_from_the_header(refused):
    """The limit is our own `--max-pixels`, and not Pillow's. The file has no pixels, so only its header can tell."""
    assert "256,000,000" in refused(stdin=make_png(100_000, 100_000, 8, 2, b""))
