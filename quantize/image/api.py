"""`palettize`, for Pillow images."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from quantize import parallel
from quantize.cluster.options import Effort, Method, Options, check_range
from quantize.errors import QuantizeError
from quantize.image import fit, histogram, pixels, profiles
from quantize.image.picture import Bytes, Picture
from quantize.image.pipeline import Job
from quantize.image.settings import Dither, Settings, SpaceName

Colors = str | os.PathLike[str] | Image.Image | Sequence[Sequence[int]] | Sequence[str] | np.ndarray


def palettize(
    image: Image.Image,
    k: int | None = None,
    *,
    method: Method = "kmeans",
    effort: Effort = "default",
    seed: int = 0,
    restarts: int = 1,
    tol: float | None = None,
    max_iter: int | None = None,
    merge: float = 0.0,
    max_error: float | None = None,
    space: SpaceName = "oklab",
    dither: Dither | None = None,
    dither_strength: float | None = None,
    lossy: float | None = None,
    bits: str | int | None = None,
    map: Colors | None = None,
    lock: Colors | None = None,
    init: Colors | None = None,
    threads: int | None = None,
) -> Image.Image:
    """The image's current frame, upright, in mode "P" with at most k colors (256 by default).

    The options are the command's. `map`, `lock` and `init` take a palette file's path, `"#rrggbb,..."`, an indexed
    image, or rows of RGB or RGBA. Raises `QuantizeError`, a `ValueError`, on input that cannot be used.
    """
    check_range("threads", threads, 1, 1024, whole=True)
    options = Options(k, method, "euclidean", effort, seed, restarts, tol, max_iter, merge, max_error)
    map, lock, init = (None if colors is None else as_palette(colors) for colors in (map, lock, init))
    settings = Settings(
        options, space, dither, dither_strength, lossy, None if bits is None else str(bits), map, lock, init
    )
    with parallel.thread_limit(threads):
        picture, profile = _picture(image, srgb=any(colors is not None for colors in (map, lock, init)))
        job = Job(picture, settings)
        result = job.remap(job.palette()).image
    paletted = Image.fromarray(result.frames[0])
    paletted.putpalette(result.palette[:, :3].tobytes())
    alphas = result.palette[:, 3].tobytes().rstrip(b"\xff")
    if alphas:  # a lone transparent index is the only form that Pillow writes to GIF too
        paletted.info["transparency"] = len(alphas) - 1 if alphas.lstrip(b"\xff") == b"\0" else alphas
    paletted.info.update(
        {name: value for name, value in (("icc_profile", profile), ("dpi", image.info.get("dpi"))) if value}
    )
    return paletted


def fit_palette(
    images: Image.Image | Sequence[Image.Image],
    k: int | None = None,
    *,
    method: Method = "kmeans",
    effort: Effort = "default",
    seed: int = 0,
    max_error: float | None = None,
    space: SpaceName = "oklab",
    dither: Dither | None = None,
    bits: str | int | None = None,
    lock: Colors | None = None,
) -> Bytes:
    """One sRGB palette for all the images, as rows of RGBA, for `palettize(map=...)` or `save_palette`."""
    settings = Settings(Options(k, method, effort=effort, seed=seed, max_error=max_error), space, dither)
    settings = replace(
        settings, bits=None if bits is None else str(bits), lock=None if lock is None else as_palette(lock)
    )
    images = [images] if isinstance(images, Image.Image) else list(images)
    if not images:
        raise QuantizeError("there are no images")
    total = histogram.add([Job(_picture(image, srgb=True)[0], settings).histogram for image in images], settings)
    return fit.fit(total, settings).colors


def as_palette(colors: Colors) -> Bytes:
    """Rows of RGBA, from a palette file's path, `"#rrggbb,..."`, an indexed image, or rows of RGB or RGBA."""
    from quantize.image import palette_files

    if isinstance(colors, Image.Image):
        return pixels.palette_of(colors)
    if isinstance(colors, str) and palette_files.is_inline(colors):
        return palette_files.parse_inline(colors)
    if isinstance(colors, str | os.PathLike):
        return palette_files.read(Path(colors).read_bytes())
    if len(colors) and all(isinstance(color, str) for color in colors):
        return palette_files.parse_inline(",".join(str(color) for color in colors))
    try:
        rows = np.array([(*color, 255) if len(color) == 3 else color for color in colors], np.float64)
    except (TypeError, ValueError):
        rows = np.empty(0)
    if rows.shape[1:] != (4,) or len(rows) > 256 or not np.isin(rows, np.arange(256)).all():
        raise QuantizeError("a palette is 1 to 256 rows of RGB or RGBA, in whole numbers from 0 to 255")
    return rows.astype(np.uint8)


def save_palette(colors: Colors, path: str | os.PathLike[str]) -> None:
    """Write a palette in the format of the path's extension: csv, json, gpl, hex, pal or act."""
    from quantize.image import formats, palette_files

    palette, form = as_palette(colors), Path(path).suffix.lower()[1:]
    if form not in formats.PALETTE_FORMATS:
        raise QuantizeError(f"a palette file ends in one of {', '.join(formats.PALETTE_FORMATS)}, not {form!r}")
    Path(path).write_bytes(palette_files.write(palette, np.zeros(len(palette), int), np.zeros(len(palette)), form))


def _picture(image: Image.Image, srgb: bool) -> tuple[Picture, bytes | None]:
    """The pixels, and the profile that still describes them."""
    if not isinstance(image, Image.Image) or not image.width or not image.height:
        raise QuantizeError("the image must be a Pillow image of at least one pixel")
    treatment = profiles.treatment(image, {}, srgb)
    frame = treatment.to_rgba(image)
    return Picture([pixels.upright(frame, pixels.orientation(image))]), treatment.profile
