"""Color management: which of a file's color tags counts, and how to get to sRGB when its space cannot be kept."""

import io
from typing import NamedTuple

import numpy as np
lazy from PIL import Image, ImageCms

from quantize import parallel
from quantize.arrays import Uint8s
from quantize.errors import QuantizeError
from quantize.image.color import from_linear, to_linear
from quantize.image.frames import ColorTags
from quantize.image.read.base import ToRgba
from quantize.image.read.pixels import rgba
lazy from quantize.image.read.color_spaces import (
    CHROMATICITIES,
    GAMMAS,
    HDR_TRANSFERS,
    RGB_MATRIX,
    SRGB_CHROMATICITY,
    SRGB_PRIMARIES,
    Chromaticity,
    Cicp,
    to_srgb_matrix,
)

# A space that is this close to sRGB is taken to be sRGB.
SRGB_GAMMA = 2.2
GAMMA_SLACK = 0.03
CHROMATICITY_SLACK = 2e-3
LEVEL_SLACK = 1  # in 8-bit levels, through a profile
PROBE_LEVELS = range(0, 256, 51)  # a profile is tried on every color whose channels have these

LINEAR_STEPS = 65535  # in the table from linear light back to levels: enough to tell the darkest levels apart
PROFILE_SHARD_PIXELS = 1 << 22
MATRIX_SHARD_PIXELS = 1 << 15

_PROFILE_SPACE_FIELD = slice(16, 20)  # in an ICC profile's header
_MODES_BY_PROFILE_SPACE = {b"RGB ": "RGB", b"GRAY": "L", b"CMYK": "CMYK"}
# The modes of the profiles that suit each mode of image. Any other image is gray, and takes the last.
_PROFILE_MODES = {"CMYK": ("CMYK",), "RGB": ("RGB",), "RGBA": ("RGB", "L"), "P": ("RGB",)}
_PROFILE_MODES_FOR_GRAY = ("L", "RGB")


class ColorTransform(NamedTuple):
    """How one file's frames become RGBA. The default leaves their colors alone, and takes them to be sRGB."""

    to_rgba: ToRgba = rgba
    remaining_tags: ColorTags = ColorTags()  # they describe the colors that `to_rgba` returns
    notices: tuple[str, ...] = ()

    @property
    def changes_colors(self) -> bool:
        return self.to_rgba is not rgba

    def apply_to_palette(self, palette: Uint8s) -> Uint8s:
        """Return (entries, 4) colors, changed as pixels are."""
        one_row = self.to_rgba(Image.fromarray(palette[None]))
        return np.asarray(one_row[0])


def choose_transform(tags: ColorTags, mode: str, *, to_srgb: bool) -> ColorTransform:
    """Return the transform for an image with these tags and this Pillow mode.

    The first usable tag counts, in PNG's order: cICP, the ICC profile, sRGB, and then gamma with chromaticity.
    Without `to_srgb`, an RGB image keeps its samples, and the tag that counts.
    """
    if tags.cicp:
        cicp = Cicp(*tags.cicp)
        if cicp.matrix == RGB_MATRIX:
            return _from_cicp(cicp, to_srgb=to_srgb)
    if mode != "LAB" and not tags.icc_profile:
        return _from_gamma(tags, to_srgb=to_srgb)

    transform = _from_profile(tags.icc_profile or b"", mode, to_srgb=to_srgb)
    if transform is not None:
        return transform
    notice = "its color profile is unreadable or of the wrong kind, so it was ignored"
    return _from_gamma(tags, to_srgb=to_srgb)._replace(notices=(notice,))


def _from_cicp(cicp: Cicp, *, to_srgb: bool) -> ColorTransform:
    is_convertible = cicp.primaries in CHROMATICITIES and cicp.transfer in GAMMAS and cicp.full_range
    if is_convertible and cicp.primaries == SRGB_PRIMARIES and GAMMAS[cicp.transfer] is None:
        return ColorTransform()
    if not to_srgb:
        return ColorTransform(remaining_tags=ColorTags(cicp=bytes(cicp)))
    if not is_convertible:
        problem = "is HDR" if cicp.transfer in HDR_TRANSFERS else "has an unusual color encoding"
        codes = ", ".join(map(str, cicp))
        raise QuantizeError(f"{problem} (cICP {codes}), so it must stay a PNG with a palette of its own")
    return _from_primaries(CHROMATICITIES[cicp.primaries], GAMMAS[cicp.transfer])


def _from_gamma(tags: ColorTags, *, to_srgb: bool) -> ColorTransform:
    """Return the transform for the tags `srgb`, `gamma` and `chromaticity`. A gamma or a y of 0 is ignored."""
    gamma = tags.gamma or None
    chromaticity = tags.chromaticity or None
    if chromaticity and not all(chromaticity[1::2]):
        chromaticity = None
    if tags.srgb or (gamma is None and chromaticity is None):
        return ColorTransform()
    if not to_srgb:
        return ColorTransform(remaining_tags=ColorTags(gamma=gamma, chromaticity=chromaticity))

    exponent = None
    if gamma and abs(1 / gamma - SRGB_GAMMA) >= GAMMA_SLACK:
        exponent = 1 / gamma
    return _from_primaries(chromaticity or SRGB_CHROMATICITY, exponent)


def _from_profile(profile: bytes, image_mode: str, *, to_srgb: bool) -> ColorTransform | None:
    """Return the transform for an ICC profile, or None if it is unreadable or does not suit the image."""
    mode = _profile_mode(profile, image_mode)
    if mode is None:
        return None
    try:
        source = ImageCms.createProfile("LAB") if mode == "LAB" else io.BytesIO(profile)
        conversion = ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    except OSError, ImageCms.PyCMSError:
        return None
    if mode == "RGB":
        if _changes_nothing(conversion):
            return ColorTransform()
        if not to_srgb:
            return ColorTransform(remaining_tags=ColorTags(icc_profile=profile))

    def to_rgba(image: Image.Image) -> Uint8s:
        if mode in ("CMYK", "LAB"):
            return rgba(conversion.apply(image))
        pixels = rgba(image)
        height, width = pixels.shape[:2]
        for rows in parallel.spans(height, PROFILE_SHARD_PIXELS, width):
            pixels[rows, :, :3] = np.asarray(conversion.apply(Image.fromarray(pixels[rows]).convert(mode)))
        return pixels

    return ColorTransform(to_rgba)


def _profile_mode(profile: bytes, image_mode: str) -> str | None:
    """Return the Pillow mode that a profile converts from, or None if that does not suit the image."""
    if image_mode == "LAB":  # which needs no profile of its own
        return "LAB"
    mode = _MODES_BY_PROFILE_SPACE.get(profile[_PROFILE_SPACE_FIELD])
    suitable_modes = _PROFILE_MODES.get(image_mode, _PROFILE_MODES_FOR_GRAY)
    return mode if mode in suitable_modes else None


def _changes_nothing(conversion: ImageCms.ImageCmsTransform) -> bool:
    """Return whether a conversion from RGB leaves a grid of colors very nearly as they are."""
    levels = np.array(PROBE_LEVELS, np.uint8)
    grid = np.stack(np.meshgrid(levels, levels, levels), axis=-1)
    probes = grid.reshape(1, -1, 3)
    converted = np.asarray(conversion.apply(Image.fromarray(probes)), np.int16)
    return bool(np.abs(converted - probes).max() <= LEVEL_SLACK)


def _from_primaries(chromaticity: Chromaticity, exponent: float | None) -> ColorTransform:
    """Return the transform from a space with these primaries and this gamma, or with sRGB's curve if that is None."""
    if exponent is None and np.allclose(chromaticity, SRGB_CHROMATICITY, atol=CHROMATICITY_SLACK):
        return ColorTransform()
    signals = np.arange(256) / 255
    lights = to_linear(signals) if exponent is None else signals**exponent
    light_by_level = lights.astype(np.float32)
    matrix = to_srgb_matrix(chromaticity).astype(np.float32)
    steps = np.arange(LINEAR_STEPS + 1) / LINEAR_STEPS
    level_by_step = np.rint(255 * from_linear(steps)).astype(np.uint8)

    def to_rgba(image: Image.Image) -> Uint8s:
        pixels = rgba(image)
        colors = pixels.reshape(-1, 4)[:, :3]

        def convert(span: slice) -> None:
            light = (light_by_level[colors[span]] @ matrix.T).clip(0, 1)
            nearest_steps = (light * LINEAR_STEPS + 0.5).astype(np.uint16)
            colors[span] = level_by_step[nearest_steps]

        parallel.run(convert, parallel.spans(len(colors), MATRIX_SHARD_PIXELS))
        return pixels

    return ColorTransform(to_rgba)
