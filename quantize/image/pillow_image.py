"""An indexed frame as a Pillow image that saves rightly."""

import os
from pathlib import Path
from typing import Any, cast

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from quantize.image import png_chunks
from quantize.image.frames import ColorTags, IndexedFrame, Metadata
from quantize.image.read.base import METERS_PER_INCH
from quantize.image.read.color_management import choose_transform
from quantize.image.read.pixels import palette_of

_COLOR_KEYS = ("cicp", "icc_profile", "gamma", "chromaticity")  # in `info`, and fields of ColorTags


class PalettedImage(Image.Image):
    """An image in mode "P". Pillow alone would write a PNG without its gamma, and a GIF without its transparency."""

    @staticmethod
    def of(frame: IndexedFrame, metadata: Metadata) -> PalettedImage:
        image = _paletted(frame.indices, frame.palette)
        image.info.update({key: value for key in _COLOR_KEYS if (value := getattr(metadata.color, key))})
        if metadata.resolution and metadata.resolution.metric:
            image.info["dpi"] = tuple(value * METERS_PER_INCH for value in metadata.resolution[:2])
        image.__class__ = PalettedImage
        return cast(PalettedImage, image)

    def save(self, fp: Any, format: str | None = None, **params: Any) -> None:
        name = fp if isinstance(fp, str | bytes | os.PathLike) else getattr(fp, "name", "")
        kind = (format or Path(name if isinstance(name, str | os.PathLike) else "").suffix[1:]).upper()
        if kind == "GIF":
            if "append_images" in params:
                params["append_images"] = map(_for_gif, params["append_images"])
            return _for_gif(self).save(fp, format, **params)
        if kind in ("PNG", "APNG") and "pnginfo" not in params:
            params["pnginfo"] = PngInfo()
            for chunk in png_chunks.metadata_chunks(Metadata(color=_color_tags(self)._replace(icc_profile=None))):
                params["pnginfo"].add(*chunk)
        return super().save(fp, format, **params)


def _color_tags(image: Image.Image) -> ColorTags:
    return ColorTags(**{key: image.info[key] for key in _COLOR_KEYS if key in image.info})


def _paletted(indices: np.ndarray, palette: np.ndarray) -> Image.Image:
    image, alphas = Image.fromarray(indices), palette[:, 3]
    clear = np.flatnonzero(alphas < 255)
    if len(clear) > 1 or alphas[clear].any():
        image.putpalette(palette.tobytes(), "RGBA")
    else:  # a lone transparent index is the only form that Pillow writes to every format
        image.putpalette(palette[:, :3].tobytes())
        image.info.update({"transparency": int(clear[0])} if len(clear) else {})
    return image


def _for_gif(image: Image.Image) -> Image.Image:
    """A plain image in sRGB, whose entries of under half alpha have become one transparent one."""
    palette = palette_of(image)
    if not isinstance(image, PalettedImage) or palette is None:
        return image
    palette = choose_transform(_color_tags(image), "P", to_srgb=True).apply_to_palette(palette)
    clear, table = np.flatnonzero(palette[:, 3] < 128), np.arange(256, dtype=np.uint8)
    palette[:, 3], table[clear] = 255, clear[:1]
    palette[clear[:1], 3] = 0
    plain = _paletted(table[np.asarray(image)], palette)
    plain.info.update({key: value for key, value in image.info.items() if key not in (*_COLOR_KEYS, "transparency")})
    return plain
