"""What we rely on in other libraries beyond their documents, and what differs by platform."""

import errno
import io
import os
import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from helpers import CASES, MARBLE, TESTS, encoded, small_photo
from PIL import Image

from quantize import QuantizeError, kernels, outputs, reduce_image
from quantize.image.read import pillow_internals


def test_private_names_of_other_libraries_stay_in_one_place():
    private = re.compile(
        r"\b(?!self\b|cls\b)(image|file|Image|np|numpy|PIL)\._[a-z]|\.im\b|\.tile\b(?!\()|start_http_server"
    )
    users = {
        path.name for path in Path(kernels.__file__).parents[1].rglob("*.py") if private.search(path.read_text("utf-8"))
    }
    assert users == {"pillow_internals.py", "dask_executor.py"}


@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
def test_pixels_are_copied_out_of_pillow(mode):
    image = Image.open(MARBLE).convert(mode)
    np.testing.assert_array_equal(pillow_internals.copy_pixels(image)[..., : len(mode)], np.asarray(image))


@pytest.mark.parametrize("form", ["PNG", "JPEG", "GIF", "WEBP", "AVIF", "TIFF", "BMP", "PPM"])
def test_an_unread_image_is_told_and_gives_its_file(form):
    data = encoded(small_photo(), form)
    image = Image.open(io.BytesIO(data))
    assert pillow_internals.is_unread(image) and pillow_internals.file_bytes(image) == data
    assert hasattr(image, "decodermaxblock") and np.asarray(image).any() and not pillow_internals.is_unread(image)


def test_pillows_lzw_decoder_takes_an_interlaced_frame():
    image = small_photo().convert("P")
    data = encoded(image, "GIF", interlace=True, optimize=False)
    start = data.index(b",\0\0\0\0\xa0\0\xa0\0\x40") + 10
    np.testing.assert_array_equal(
        pillow_internals.decode_gif_frame(image.size, data[start + 1 :], data[start], True), image
    )


def test_libtiff_is_silent_only_inside_the_block(capfd):
    data = encoded(small_photo(), "TIFF", compression="tiff_lzw")

    def printed():
        with pytest.raises(OSError):
            Image.open(io.BytesIO(data[:500] + b"\xff" * 4000 + data[4500:])).load()
        return capfd.readouterr().err

    before = printed()
    with pillow_internals.SILENT_LIBTIFF:
        assert printed() == ""
    assert printed() == before


def test_pillows_own_limit_is_named_where_it_holds(monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1)
    with pytest.raises(QuantizeError, match="MAX_IMAGE_PIXELS lifts it"):
        reduce_image(CASES / "rgb16.tif")


@pytest.mark.skipif(not Path("/proc/cpuinfo").exists(), reason="needs Linux's list of features")
def test_numpy_tells_whether_the_cpu_has_avx2():
    assert kernels.has_avx2() == ("avx2" in Path("/proc/cpuinfo").read_text().split())


@pytest.mark.parametrize(
    ("platform", "flags", "twins"),
    [
        ("linux-x86_64", "", True),
        ("macosx-11.0-universal2", "", False),
        ("macosx-11.0-x86_64", "-arch arm64 -arch x86_64", False),
        ("macosx-11.0-universal2", "-arch x86_64", True),
        ("linux-aarch64", "", False),
    ],
)
def test_avx2_is_built_only_for_x86_64_alone(monkeypatch, tmp_path, platform, flags, twins):
    source = (TESTS.parent / "setup.py").read_text()
    (tmp_path / "part.py").write_text(
        "import os, sys, sysconfig\n" + re.search(r"def targets_only.*?\n\n\n", source, re.DOTALL)[0]
    )
    monkeypatch.setenv("ARCHFLAGS", flags)
    monkeypatch.setattr("sysconfig.get_platform", lambda: platform)
    assert runpy.run_path(str(tmp_path / "part.py"))["targets_only_x86_64"]() == twins


def test_windows_reports_a_closed_pipe_as_an_invalid_argument(monkeypatch):
    def closed(*_arguments, **_keywords):
        raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))

    monkeypatch.setattr(outputs, "_write_stream", closed)
    monkeypatch.setattr(outputs, "CLOSED_PIPE_ERRORS", (errno.EINVAL,))
    with pytest.raises(BrokenPipeError):
        outputs.write("-", [b"x"], force=False)
