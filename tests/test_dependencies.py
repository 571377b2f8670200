"""What we rely on in other libraries beyond their documents, and what differs by platform."""

import errno
import io
import os
import re
import struct
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest
from helpers import CASES, MARBLE, TESTS, encoded, opened, small_photo
from PIL import Image

import quantize
from quantize import QuantizeError, kernels, outputs, reduce_image
from quantize.image.read import pillow_internals

PACKAGE = Path(quantize.__file__).parent
CPU_INFO = Path("/proc/cpuinfo")

UNDOCUMENTED_NAME = re.compile(
    r"""
    \b(image|file|Image|np|numpy|PIL)\._[a-z]  # a private attribute of Pillow or NumPy
    | \.im\b                                   # Pillow's core image
    | \.tile\b(?!\()                           # Pillow's list of tiles, but not np.tile()
    | start_http_server                        # Dask's status server
    """,
    re.VERBOSE,
)

every_pillow_format = pytest.mark.parametrize("form", ["PNG", "JPEG", "GIF", "WEBP", "AVIF", "TIFF", "BMP", "PPM"])


def test_undocumented_names_are_used_in_one_module_for_each_library():
    users = {path.name for path in PACKAGE.rglob("*.py") if UNDOCUMENTED_NAME.search(path.read_text("utf-8"))}
    assert users == {"pillow_internals.py", "dask_executor.py"}


# Pillow


@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
def test_pixels_are_copied_out_of_pillow(mode):
    image = Image.open(MARBLE).convert(mode)
    copied = pillow_internals.copy_pixels(image)
    np.testing.assert_array_equal(copied[..., : len(mode)], np.asarray(image))


@every_pillow_format
def test_an_image_is_unread_until_its_pixels_are_taken(form):
    image = opened(encoded(small_photo(), form))
    assert pillow_internals.is_unread(image)
    assert np.asarray(image).any()
    assert not pillow_internals.is_unread(image)


@every_pillow_format
def test_an_unread_image_gives_its_file_without_harm(form):
    data = encoded(small_photo(), form)
    image = opened(data)
    assert pillow_internals.file_bytes(image) == data
    np.testing.assert_array_equal(image, opened(data))


@every_pillow_format
def test_an_image_has_a_block_size_to_set(form):
    assert hasattr(opened(encoded(small_photo(), form)), "decodermaxblock")


def test_pillows_lzw_decoder_takes_an_interlaced_frame():
    image = small_photo().convert("P")
    data = encoded(image, "GIF", interlace=True, optimize=False)
    interlace_flag = 0x40
    descriptor = struct.pack("<cHHHHB", b",", 0, 0, *image.size, interlace_flag)
    _, _, frame = data.partition(descriptor)
    indices = pillow_internals.decode_gif_frame(image.size, frame[1:], code_size=frame[0], interlaced=True)
    np.testing.assert_array_equal(indices, image)


def test_libtiff_is_silent_only_inside_the_block(capfd):
    data = encoded(small_photo(), "TIFF", compression="tiff_lzw")
    damaged = data[:500] + b"\xff" * 4000 + data[4500:]

    def printed_by_loading():
        with pytest.raises(OSError):
            Image.open(io.BytesIO(damaged)).load()
        return capfd.readouterr().err

    before = printed_by_loading()
    with pillow_internals.SILENT_LIBTIFF:
        assert printed_by_loading() == ""
    assert printed_by_loading() == before


def test_pillows_own_limit_is_named_where_it_holds(monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1)
    with pytest.raises(QuantizeError, match="MAX_IMAGE_PIXELS lifts it"):
        reduce_image(CASES / "rgb16.tif")


# Platforms


@pytest.mark.skipif(not CPU_INFO.exists(), reason="needs Linux's list of features")
def test_numpy_tells_whether_the_cpu_has_avx2():
    assert kernels.has_avx2() == ("avx2" in CPU_INFO.read_text().split())


def function_in_setup(name):
    """Return one function of setup.py, which cannot be imported without starting a build."""
    source = (TESTS.parent / "setup.py").read_text()
    definition = re.search(rf"def {name}\(.*?\n\n\n", source, re.DOTALL)[0]
    namespace = {"os": os, "sys": sys, "sysconfig": sysconfig}
    exec(definition, namespace)
    return namespace[name]


@pytest.mark.parametrize(
    ("platform", "flags", "builds_avx2"),
    [
        ("linux-x86_64", "", True),
        ("macosx-11.0-universal2", "", False),
        ("macosx-11.0-x86_64", "-arch arm64 -arch x86_64", False),
        ("macosx-11.0-universal2", "-arch x86_64", True),
        ("linux-aarch64", "", False),
    ],
)
def test_avx2_is_built_only_for_x86_64_alone(monkeypatch, platform, flags, builds_avx2):
    monkeypatch.setenv("ARCHFLAGS", flags)
    monkeypatch.setattr(sysconfig, "get_platform", lambda: platform)
    assert function_in_setup("targets_only_x86_64")() == builds_avx2


def test_windows_invalid_argument_is_taken_for_a_closed_pipe(monkeypatch):
    def write_to_closed_pipe(*_arguments, **_keywords):
        raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))

    monkeypatch.setattr(outputs, "_write_stream", write_to_closed_pipe)
    monkeypatch.setattr(outputs, "CLOSED_PIPE_ERRORS", (errno.EINVAL,))
    with pytest.raises(BrokenPipeError):
        outputs.write("-", [b"x"], force=False)
