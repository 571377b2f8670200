"""The Pillow image that the library returns for an indexed frame."""

import os
from pathlib import Path
from typing import Any, cast

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from quantize.arrays import Uint8s
from quantize.image import png_chunks
from quantize.image.frames import ColorTags, IndexedFrame, Metadata
from quantize.image.read.color_management import choose_transform
from quantize.image.read.pillow_reader import METERS_PER_INCH
from quantize.image.read.pixels import palette_of

HALF_OPAQUE = 128  # in a GIF, an entry with less alpha than this becomes transparent
_COLOR_KEYS = ("cicp", "icc_profile", "gamma", "chromaticity")  # keys of an image's `info`, and fields of ColorTags


class PalettedImage(Image.Image):
    """An image in mode "P". Pillow alone would save it as a PNG without its gamma, or a GIF without transparency."""

    @staticmethod
    def of(frame: IndexedFrame, metadata: Metadata) -> PalettedImage:
        """Return a frame as an image, with its color tags and its resolution in `info`."""
        image = _plain_image(frame.indices, frame.palette)
        for key in _COLOR_KEYS:
            value = getattr(metadata.color, key)
            if value:
                image.info[key] = value
        resolution = metadata.resolution
        if resolution and resolution.metric:
            image.info["dpi"] = (resolution.across * METERS_PER_INCH, resolution.down * METERS_PER_INCH)
        image.__class__ = PalettedImage
        return cast(PalettedImage, image)

    def save(self, fp: Any, format: str | None = None, **params: Any) -> None:
        """Save the image as Pillow does, but with the colors and the transparency that it is meant to show."""
        format_name = (format or _extension(fp)).upper()
        if format_name == "GIF":
            if "append_images" in params:
                params["append_images"] = map(_for_gif, params["append_images"])
            _for_gif(self).save(fp, format, **params)
            return
        if format_name in ("PNG", "APNG") and "pnginfo" not in params:
            params["pnginfo"] = _color_chunks(self)
        super().save(fp, format, **params)


def _extension(target: Any) -> str:
    """Return the extension of a path or of an open file's name, without its dot."""
    if isinstance(target, str | os.PathLike):
        path = target
    else:
        path = getattr(target, "name", "")
    if not isinstance(path, str | os.PathLike):
        return ""
    return Path(path).suffix.removeprefix(".")


def _color_tags(image: Image.Image) -> ColorTags:
    return ColorTags(**{key: image.info[key] for key in _COLOR_KEYS if key in image.info})


def _color_chunks(image: Image.Image) -> PngInfo:
    """Return the PNG chunks for an image's color tags, but for the profile, which Pillow writes itself."""
    tags = _color_tags(image)._replace(icc_profile=None)
    chunks = PngInfo()
    for kind, data in png_chunks.metadata_chunks(Metadata(color=tags)):
        chunks.add(kind, data)
    return chunks


def _plain_image(indices: Uint8s, palette: Uint8s) -> Image.Image:
    """Return an ordinary Pillow image of (height, width) indices into an (entries, 4) palette."""
    image = Image.fromarray(indices)
    alphas = palette[:, 3]
    not_opaque = np.flatnonzero(alphas < 255)
    if len(not_opaque) > 1 or alphas[not_opaque].any():
        image.putpalette(palette.tobytes(), "RGBA")
        return image
    # A lone transparent index is the only form of alpha that Pillow writes to every format.
    image.putpalette(palette[:, :3].tobytes())
    if len(not_opaque):
        image.info["transparency"] = int(not_opaque[0])
    return image


def _for_gif(image: Image.Image) -> Image.Image:
    """Return one of our images as a GIF can hold it: in sRGB, and opaque but for one transparent entry."""
    palette = palette_of(image)
    if not isinstance(image, PalettedImage) or palette is None:
        return image
    transform = choose_transform(_color_tags(image), "P", to_srgb=True)
    palette = transform.apply_to_palette(palette)

    faint_entries = np.flatnonzero(palette[:, 3] < HALF_OPAQUE)
    new_indices = np.arange(256, dtype=np.uint8)
    palette[:, 3] = 255
    if len(faint_entries):
        transparent_index = faint_entries[0]
        palette[transparent_index, 3] = 0
        new_indices[faint_entries] = transparent_index

    plain = _plain_image(new_indices[np.asarray(image)], palette)
    for key, value in image.info.items():
        if key not in (*_COLOR_KEYS, "transparency"):
            plain.info[key] = value
    return plain
