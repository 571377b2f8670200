"""The library's functions for images. docs/library.md describes them."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from quantize import folders, formats, outputs
from quantize.arrays import Uint8s
from quantize.errors import OptionError, QuantizeError
from quantize.executor import open_executor
from quantize.image import batch, pipeline
from quantize.image.options import ImageOptions
from quantize.image.palette import files
from quantize.image.palette.usage import PaletteUsage
from quantize.image.picture import Picture
from quantize.image.pillow_image import PalettedImage
from quantize.image.prepared import PreparedImage
from quantize.image.read.sequence import stills_in
from quantize.inputs import Input
from quantize.options import choose_format
lazy from quantize.image import in_place

# Options about files, which the functions that return no file do not take.
_FILE_OPTIONS = (
    "emit",
    "format",
    "save_table",
    "report",
    "plot",
    "compare",
    "skip_if_larger",
    "in_place",
    "strip",
    "scheduler",
)


def reduce_image(source: Any, k: int | None = None, format: str | None = None, **options: Any) -> Picture:
    """Do what the command does to one image or video: a path, bytes, a Pillow image, an array, or a list of frames.

    The options are the command's, as keywords. Raises `QuantizeError` on input or options that cannot be used.
    """
    return _reduce_one(_input(source, options), {"k": k, "format": format, **options}, None)


def reduce_images(
    sources: Iterable[Any], k: int | None = None, format: str | None = None, **options: Any
) -> list[Picture]:
    """`reduce_image` for several images side by side or, with `shared=True`, on one palette."""
    return _reduce(_inputs(sources, options), ImageOptions.parse({"k": k, "format": format, **options}))


def palettize(image: Any, k: int | None = None, **options: Any) -> Image.Image:
    """One frame, upright, as a Pillow image in mode "P" with at most k colors. It encodes no file.

    `image` is as for `reduce_image`. Of an animation it takes the first frame, or a Pillow image's current one.
    """
    parsed = _parse_without_files({"k": k, **options})
    with open_executor(parsed, []):
        prepared = PreparedImage(Input.of(image), parsed, still=True)
        frame = pipeline.quantize(prepared, prepared.options).quantized.frame
        return PalettedImage.of(prepared.as_written(frame), prepared.source.metadata)


def fit_palette(images: Any, k: int | None = None, **options: Any) -> Uint8s:
    """One sRGB palette for an image or a list of them, as (entries, 4) RGBA. It is what `shared` fits."""
    parsed = _parse_without_files({"k": k, **options, "shared": True})
    one = isinstance(images, str | bytes | os.PathLike | Image.Image) or getattr(images, "ndim", 4) < 4
    inputs = _inputs([images] if one else images, options)
    with open_executor(parsed, inputs) as executor:
        # A Pillow image stands for its current frame, as it does in `palettize`.
        still = all(isinstance(entry.value, Image.Image) for entry in inputs)
        palette, errors = batch.fit_shared(inputs, parsed, executor, still=still)
    if errors:
        raise errors[min(errors)]
    assert palette is not None
    return palette.colors


def as_palette(colors: Any) -> Uint8s:
    """(entries, 4) RGBA, from a palette file's path, `"#rrggbb,..."`, a picture of few colors, or rows of RGB(A)."""
    return files.as_palette(colors)


def save_palette(colors: Any, path: str | os.PathLike[str]) -> None:
    """Write a palette in the format of the path's extension, replacing any file there atomically."""
    palette, target = files.load_palette(colors), outputs.checked_path(path)
    nothing, device = np.zeros(len(palette)), palette[:, 4:] if palette.shape[1] > 4 else None
    unused = PaletteUsage(palette[:, :4], len(palette), nothing, nothing, device)
    outputs.write(target, [unused.to_bytes(choose_format("image", "table", None, target, "path").name)], force=True)


def _input(source: Any, keywords: dict[str, Any]) -> Input:
    """With `fps`, stills in a folder, a list or a stream become one input."""
    if keywords.get("fps") is None:
        return Input.of(source)
    max_pixels = ImageOptions.parse({name: keywords.get(name) for name in ("fps", "max_pixels")}).max_pixels
    if isinstance(source, str | os.PathLike) and Path(source).is_dir():
        paths = sorted(folders.images(next(folders.walk(Path(source)))), key=folders.natural_order)
        stills: list[Any] = [Input.of(path) for path in paths]
        if not stills:
            raise QuantizeError(f"{os.fsdecode(source)} holds no images")
    elif (entry := Input.of(source)).format is not None:
        stills = stills_in(entry, max_pixels)
    else:
        stills = list(source) if isinstance(source, Sequence | Iterator) or getattr(source, "ndim", 0) == 4 else []
    name = os.fsdecode(source) if isinstance(source, str | os.PathLike) else "frames"
    return Input(name, value=stills, format=formats.FRAMES) if stills else entry


def _inputs(sources: Any, keywords: dict[str, Any]) -> list[Input]:
    many = isinstance(sources, Iterable) and not isinstance(sources, str | bytes)
    if not many or not (inputs := [_input(source, keywords) for source in sources]):
        raise QuantizeError("there are no images; give a list of them")
    return inputs


def _parse_without_files(keywords: dict[str, Any]) -> ImageOptions:
    if wrong := [name for name in _FILE_OPTIONS if keywords.get(name) is not None]:
        raise OptionError(wrong[0], "is about files, so only reduce_image takes it")
    return ImageOptions.parse({**keywords, "format": "png"})


def _reduce_one(source: Input, keywords: dict[str, Any], destination: str | None) -> Picture:
    picture = _reduce([source], ImageOptions.parse(keywords, destination))[0]
    picture.reduce_for = partial(
        _reduce_one, source, keywords | dict.fromkeys(("save_table", "report", "plot", "in_place", "strip"))
    )
    return picture


def _reduce(inputs: list[Input], options: ImageOptions) -> list[Picture]:
    """The inputs' pictures in order, after writing the files that the options name. Raises the first input's error."""
    options.check_input_count(len(inputs))
    if options.in_place and (wrong := [entry for entry in inputs if not entry.replaceable]):
        raise OptionError("in_place", f"takes the paths of PNG and GIF files, and {wrong[0].name} is not one")
    outputs.Guard(inputs, options, force=True).check_side_outputs()
    outcomes: dict[int, Picture | Exception] = {}
    with open_executor(options, inputs) as executor:
        total = batch.reduce_all(inputs, options, executor, outcomes.__setitem__, full_report=True)
    pictures = []
    for _, outcome in sorted(outcomes.items()):
        if isinstance(outcome, Exception):
            raise outcome
        if total is not None and options.emit == "table":
            outcome.usage, outcome.data = total, total.to_bytes(outcome.format)
        pictures.append(outcome)
    for entry, picture in zip(inputs, pictures, strict=True):
        if options.in_place:
            in_place.replace_input(entry, picture)
    records = [record for picture in pictures for record in picture.report]
    outputs.write_side_outputs(options, (total or pictures[0].table).to_bytes, pictures[0].plot, records, force=True)
    return pictures
