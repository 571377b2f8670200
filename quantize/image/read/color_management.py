"""Color management: which of a file's color tags counts, and how to get to sRGB when it cannot be kept."""

import io
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from PIL import Image
lazy from PIL import ImageCms

from quantize import parallel
from quantize.arrays import Floats, Uint8s
from quantize.errors import QuantizeError
from quantize.image.color import from_linear, to_linear
from quantize.image.frames import ColorTags
from quantize.image.read.pixels import rgba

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
_HDR_TRANSFERS = (16, 18)
# A space that is this close to sRGB is sRGB: in gamma, in chromaticity, and in 8-bit levels through a profile.
SRGB_GAMMA, GAMMA_SLACK, CHROMATICITY_SLACK, LEVEL_SLACK = 2.2, 0.03, 2e-3, 1
LINEAR_STEPS = 65535  # of the table back from linear light: enough to tell the darkest levels apart
PROFILE_SHARD_PIXELS, MATRIX_SHARD_PIXELS = 1 << 22, 1 << 15

_PROFILE_MODES = {b"RGB ": "RGB", b"GRAY": "L", b"CMYK": "CMYK"}  # by the color space in a profile's header
_PROFILES_FOR_MODE = {"CMYK": ["CMYK"], "LAB": ["LAB"], "RGB": ["RGB"], "RGBA": ["RGB", "L"], "P": ["RGB"]}


class ColorTransform(NamedTuple):
    """How one file's frames become RGBA, and what then describes their colors."""

    to_rgba: Callable[[Image.Image], Uint8s] = rgba
    kept: ColorTags = ColorTags()
    notices: tuple[str, ...] = ()

    def apply_to_palette(self, palette: Uint8s) -> Uint8s:
        """(entries, 4) colors, changed as pixels are."""
        return self.to_rgba(Image.fromarray(palette[None]))[0]  # type: ignore[no-any-return]


def choose_transform(tags: ColorTags, mode: str, to_srgb: bool) -> ColorTransform:
    """Go by the first usable tag in PNG's order: cICP, the profile, sRGB, then gAMA with cHRM."""
    if tags.cicp and not tags.cicp[2]:  # a matrix would mean that the samples are not RGB
        return _by_cicp(tags.cicp, to_srgb)
    if mode != "LAB" and not tags.icc_profile:
        return _by_gamma(tags, to_srgb)
    return _by_profile(tags.icc_profile or b"", mode, to_srgb) or _by_gamma(tags, to_srgb)._replace(
        notices=("its color profile is unreadable or of the wrong kind, so it was ignored",)
    )


def _by_cicp(code: bytes, to_srgb: bool) -> ColorTransform:
    primaries, transfer, _, full_range = code
    convertible = primaries in _PRIMARIES and transfer in _GAMMAS and full_range
    if convertible and primaries == 1 and _GAMMAS[transfer] is None:
        return ColorTransform()
    if not to_srgb:
        return ColorTransform(kept=ColorTags(cicp=code))
    if not convertible:
        kind = "is HDR" if transfer in _HDR_TRANSFERS else "has an unusual color encoding"
        raise QuantizeError(f"{kind} (cICP {', '.join(map(str, code))}), which only a PNG with its own palette keeps")
    return _by_matrix(_PRIMARIES[primaries], _GAMMAS[transfer])


def _by_gamma(tags: ColorTags, to_srgb: bool) -> ColorTransform:
    gamma = tags.gamma or None
    chromaticity = tags.chromaticity if tags.chromaticity and all(tags.chromaticity[1::2]) else None
    if tags.srgb or not (gamma or chromaticity):
        return ColorTransform()
    if not to_srgb:
        return ColorTransform(kept=ColorTags(gamma=gamma, chromaticity=chromaticity))
    exponent = 1 / gamma if gamma and abs(1 / gamma - SRGB_GAMMA) >= GAMMA_SLACK else None
    return _by_matrix(chromaticity or _PRIMARIES[1], exponent)


def _by_profile(profile: bytes, image_mode: str, to_srgb: bool) -> ColorTransform | None:
    """The transform of an ICC profile, or None if it is unreadable or does not suit the image."""
    mode = "LAB" if image_mode == "LAB" else _PROFILE_MODES.get(profile[16:20])
    if mode is None or mode not in _PROFILES_FOR_MODE.get(image_mode, ["L", "RGB"]):
        return None
    try:
        source = ImageCms.createProfile("LAB") if mode == "LAB" else io.BytesIO(profile)
        transform = ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    except OSError, ImageCms.PyCMSError:
        return None
    if mode == "RGB":
        cube = np.indices((6, 6, 6), np.uint8).reshape(3, 1, -1).transpose(1, 2, 0) * np.uint8(51)
        if np.abs(np.asarray(transform.apply(Image.fromarray(cube)), np.int16) - cube).max() <= LEVEL_SLACK:
            return ColorTransform()
        if not to_srgb:
            return ColorTransform(kept=ColorTags(icc_profile=profile))

    def to_rgba(frame: Image.Image) -> Uint8s:
        if mode in ("CMYK", "LAB"):
            return rgba(transform.apply(frame))
        pixels = rgba(frame)
        for span in parallel.spans(len(pixels), PROFILE_SHARD_PIXELS, pixels.shape[1]):
            pixels[span, :, :3] = np.asarray(transform.apply(Image.fromarray(pixels[span]).convert(mode)))
        return pixels

    return ColorTransform(to_rgba)


def _by_matrix(primaries: tuple[float, ...], gamma: float | None) -> ColorTransform:
    """The transform from these primaries and this exponent, or sRGB's curve for None."""
    if gamma is None and np.allclose(primaries, _PRIMARIES[1], atol=CHROMATICITY_SLACK):
        return ColorTransform()
    levels = np.arange(256) / 255
    curve = (to_linear(levels) if gamma is None else levels**gamma).astype(np.float32)
    matrix = _to_srgb_matrix(primaries).astype(np.float32)
    encoded = np.rint(255 * from_linear(np.arange(LINEAR_STEPS + 1) / LINEAR_STEPS)).astype(np.uint8)

    def to_rgba(frame: Image.Image) -> Uint8s:
        pixels = rgba(frame)
        flat = pixels.reshape(-1, 4)

        def convert(span: slice) -> None:
            linear = (curve[flat[span, :3]] @ matrix.T).clip(0, 1)
            flat[span, :3] = encoded[(linear * LINEAR_STEPS + 0.5).astype(np.uint16)]

        parallel.run(convert, parallel.spans(len(flat), MATRIX_SHARD_PIXELS))
        return pixels

    return ColorTransform(to_rgba)


def to_srgb_light(light: Floats, primaries: int) -> Floats:
    """(n, 3) linear colors in the primaries of an H.273 code, or else BT.2020's, as linear sRGB."""
    matrix = _to_srgb_matrix(_PRIMARIES.get(primaries, _PRIMARIES[9]))
    return np.asarray(light @ matrix.T)


def _to_srgb_matrix(primaries: tuple[float, ...]) -> Floats:
    return np.asarray(np.linalg.solve(_to_cones(_PRIMARIES[1]), _to_cones(primaries)))


def _to_cones(primaries: tuple[float, ...]) -> Floats:
    """From linear RGB to Bradford cone responses, with white at (1, 1, 1)."""
    x, y = np.reshape(primaries, (4, 2)).T
    cones = _BRADFORD @ np.array([x / y, np.ones(4), (1 - x - y) / y])
    return np.asarray(cones[:, 1:] * np.linalg.solve(cones[:, 1:], cones[:, 0]) / cones[:, :1])
