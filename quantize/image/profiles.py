"""Color management: what to carry into a PNG, and how to get to sRGB when nothing can be carried."""

from __future__ import annotations

import io
import struct
import zlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from PIL import Image

from quantize import parallel
from quantize.cluster.options import Floats
from quantize.errors import QuantizeError
from quantize.image.chunks import Chunk
from quantize.image.color import from_linear, to_linear
from quantize.image.picture import Bytes
from quantize.image.pixels import rgba

# White, red, green and blue, as x and y. The keys are those of ITU-T H.273.
_PRIMARIES = {
    1: (0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06),
    5: (0.3127, 0.329, 0.64, 0.33, 0.29, 0.6, 0.15, 0.06),
    6: (0.3127, 0.329, 0.63, 0.34, 0.31, 0.595, 0.155, 0.07),
    9: (0.3127, 0.329, 0.708, 0.292, 0.17, 0.797, 0.131, 0.046),
    12: (0.3127, 0.329, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06),
}
_GAMMAS = {1: None, 6: None, 13: None, 14: None, 15: None, 4: 2.2, 5: 2.8, 8: 1.0}  # None is sRGB's curve
_BRADFORD = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])


class Treatment(NamedTuple):
    """How one file's frames become RGBA, and what then describes their colors."""

    to_rgba: Callable[[Image.Image], Bytes] = rgba
    chunks: tuple[Chunk, ...] = ()
    profile: bytes | None = None  # the one in `chunks`, if any
    notices: tuple[str, ...] = ()


def treatment(image: Image.Image, tags: dict[bytes, bytes], srgb: bool) -> Treatment:
    """`tags` are PNG color chunks. They rank as the PNG standard says: cICP, the profile, sRGB, cHRM and gAMA."""
    if len(code := tags.get(b"cICP", b"")) == 4 and (code[0], _GAMMAS.get(code[1], 0), code[3]) != (1, None, 1):
        if not srgb:
            return Treatment(chunks=((b"cICP", code),))
        if code[0] not in _PRIMARIES or code[1] not in _GAMMAS or not code[3]:
            kind = "is HDR" if code[1] in (16, 18) else "has an unusual color encoding"
            raise QuantizeError(
                f"{kind} (cICP {', '.join(map(str, code))}), which only a PNG with its own palette keeps"
            )
        return _by_matrix(_PRIMARIES[code[0]], _GAMMAS[code[1]])
    if image.mode == "LAB" or image.info.get("icc_profile"):
        return _by_profile(image, srgb)
    kept = tuple((kind, tags[kind]) for kind, size in ((b"gAMA", 4), (b"cHRM", 32)) if len(tags.get(kind, b"")) == size)
    values = {kind: np.frombuffer(data, ">u4") / 1e5 for kind, data in kept}
    if b"sRGB" in tags or not kept or not all(numbers[1::2].all() and numbers[0] for numbers in values.values()):
        return Treatment()
    if not srgb:
        return Treatment(chunks=kept)
    gamma = 1 / values[b"gAMA"][0] if b"gAMA" in values else 2.2
    return _by_matrix(tuple(values.get(b"cHRM", _PRIMARIES[1])), None if abs(gamma - 2.2) < 0.03 else gamma)


def _by_profile(image: Image.Image, srgb: bool) -> Treatment:
    from PIL import ImageCms

    profile = image.info.get("icc_profile") or b""
    mode = "LAB" if image.mode == "LAB" else {b"RGB ": "RGB", b"GRAY": "L", b"CMYK": "CMYK"}.get(profile[16:20])
    fitting = {"CMYK": ["CMYK"], "LAB": ["LAB"], "RGB": ["RGB"], "RGBA": ["RGB", "L"], "P": ["RGB"]}
    try:
        if mode not in fitting.get(image.mode, ["L", "RGB"]):
            raise OSError
        source = ImageCms.createProfile("LAB") if mode == "LAB" else io.BytesIO(profile)
        transform = ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    except (OSError, ImageCms.PyCMSError):
        return Treatment(notices=("its color profile is unreadable or of the wrong kind, so it was taken as sRGB",))
    if mode == "RGB":
        probe = np.indices((6, 6, 6), np.uint8).reshape(3, 1, -1).transpose(1, 2, 0) * np.uint8(51)
        if np.abs(np.asarray(transform.apply(Image.fromarray(probe)), np.int16) - probe).max() <= 1:
            return Treatment()  # sRGB by another name, which is what no profile means
        if not srgb:
            return Treatment(chunks=((b"iCCP", b"ICC\0\0" + zlib.compress(profile, 9)),), profile=profile)

    def to_rgba(frame: Image.Image) -> Bytes:
        if mode in ("CMYK", "LAB"):
            return rgba(transform.apply(frame))
        pixels = rgba(frame)
        for span in parallel.spans(len(pixels), 1 << 22, pixels.shape[1]):
            pixels[span, :, :3] = np.asarray(transform.apply(Image.fromarray(pixels[span]).convert(mode)))
        return pixels

    return Treatment(to_rgba)


def _by_matrix(primaries: tuple[float, ...], gamma: float | None) -> Treatment:
    if gamma is None and np.allclose(primaries, _PRIMARIES[1], atol=2e-3):
        return Treatment()
    levels = np.arange(256) / 255
    curve = (to_linear(levels) if gamma is None else levels**gamma).astype(np.float32)
    matrix = np.linalg.solve(_to_cones(_PRIMARIES[1]), _to_cones(primaries)).astype(np.float32)
    encoded = np.rint(255 * from_linear(np.arange(65536) / 65535)).astype(np.uint8)

    def to_rgba(frame: Image.Image) -> Bytes:
        pixels = rgba(frame)
        flat = pixels.reshape(-1, 4)

        def convert(span: slice) -> None:
            linear = (curve[flat[span, :3]] @ matrix.T).clip(0, 1)
            flat[span, :3] = encoded[(linear * 65535 + 0.5).astype(np.uint16)]

        parallel.run(convert, parallel.spans(len(flat), 1 << 15))
        return pixels

    return Treatment(to_rgba)


def _to_cones(primaries: tuple[float, ...]) -> Floats:
    """From linear RGB to Bradford cone responses, with white at (1, 1, 1)."""
    x, y = np.reshape(primaries, (4, 2)).T
    cones = _BRADFORD @ np.array([x / y, np.ones(4), (1 - x - y) / y])
    return np.asarray(cones[:, 1:] * np.linalg.solve(cones[:, 1:], cones[:, 0]) / cones[:, :1])


def resolution(image: Image.Image, tags: dict[bytes, bytes], sideways: bool) -> tuple[Chunk, ...]:
    """The pHYs chunk, if the file states a resolution."""
    if len(tags.get(b"pHYs", b"")) == 9:
        across, down, unit = struct.unpack(">IIB", tags[b"pHYs"])
    else:
        dpi = [float(value) for value in image.info.get("dpi", (0, 0))]
        if not all(1 < value < 1e7 for value in dpi):
            return ()
        across, down, unit = round(dpi[0] / 0.0254), round(dpi[1] / 0.0254), 1
    return ((b"pHYs", struct.pack(">IIB", *((down, across) if sideways else (across, down)), unit)),)
