"""The library's functions for images."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from quantize import folders, formats, outputs, parallel
from quantize.arrays import Uint8s
from quantize.errors import OptionError, QuantizeError
from quantize.executor import ThreadExecutor
from quantize.image import batch, pipeline
from quantize.image.options import ImageOptions
from quantize.image.palette import read as palette_reader
from quantize.image.palette.usage import PaletteUsage
from quantize.image.picture import Picture
from quantize.image.pillow_image import PalettedImage
from quantize.image.prepared import PreparedImage
from quantize.image.read.splitting import stills_in
from quantize.image.settings import resolve
from quantize.inputs import Input
from quantize.output_settings import choose_format
from quantize.run.exclusion import Exclusion
from quantize.run.execute import execute
from quantize.run.find import images_in
from quantize.run.folder_sources import with_folders_opened
from quantize.run.frames import frame_options, gather_frames
from quantize.run.listener import Listener
from quantize.run.plan import Job, Task, makes_one_table, plan_in_memory
from quantize.run.writer import SIDE_OUTPUTS

# The options that are about files, and so are not taken by the functions that return no file.
_FILE_OPTIONS = (
    *("emit", "format", *SIDE_OUTPUTS, "compare"),
    *("skip_if_larger", "in_place", "strip", "scheduler", "dry_run", "check", "exclude"),
)
_FRAME_ARRAY_AXES = 4  # frames, rows, columns and channels


def reduce_image(source: Any, k: int | None = None, format: str | None = None, **options: Any) -> Picture:
    """Do what the command does to one image or video: a path, bytes, a Pillow image, an array, or a list of frames.

    The options are the command's, as keywords. Raises `QuantizeError` on input or options that cannot be used.
    """
    Exclusion.of(options).require_folder([source])
    return _reduce_one(_as_input(source, options), {"k": k, "format": format, **options}, destination=None)


def reduce_images(
    sources: Iterable[Any],
    k: int | None = None,
    format: str | None = None,
    **options: Any,
) -> list[Picture]:
    """Do `reduce_image` for a list of images or folders, side by side or, with `shared=True`, on one palette."""
    sources = with_folders_opened(sources, options)
    return _reduce(_as_inputs(sources, options), {"k": k, "format": format, **options})


def palettize(image: Any, k: int | None = None, **options: Any) -> Image.Image:
    """Return one frame, upright, as a Pillow image in mode "P" with at most k colors. No file is encoded.

    `image` is as for `reduce_image`. Of an animation it takes the first frame, or a Pillow image's current one.
    """
    parsed = _parse_without_files({"k": k, **options})
    settings = resolve(parsed)
    with parallel.thread_limit(parsed.threads):
        prepared = PreparedImage(Input.of(image), settings, one_frame=True)
        frame = pipeline.quantize(prepared, settings).quantized.frame
        assert frame is not None
        return PalettedImage.of(prepared.as_written(frame), prepared.source.metadata)


def fit_palette(images: Any, k: int | None = None, **options: Any) -> Uint8s:
    """Return one sRGB palette for an image or a list of them, as (entries, 4) RGBA. It is what `shared` fits."""
    parsed = _parse_without_files({"k": k, **options, "shared": True})
    settings = resolve(parsed)
    inputs = _as_inputs([images] if _is_one_image(images) else images, options)
    # A Pillow image stands for its current frame, as it does in `palettize`.
    one_frame = all(isinstance(source.value, Image.Image) for source in inputs)
    with parallel.thread_limit(parsed.threads):
        no_cache = batch.ImageCache(max_images=0)
        count = batch.count_colors(inputs, settings, ThreadExecutor(), no_cache, one_frame=one_frame)
        if count.errors:
            raise count.errors[min(count.errors)]
        assert count.histogram is not None
        return batch.shared_palette(count.histogram, settings.palette).colors


def as_palette(colors: Any) -> Uint8s:
    """Return (entries, 4) RGBA for a palette's path, `"#rrggbb,..."`, a picture of few colors, or rows of RGB(A)."""
    return palette_reader.as_palette(colors)


def save_palette(colors: Any, path: str | os.PathLike[str]) -> None:
    """Write a palette in the format of the path's extension, replacing any file there atomically."""
    loaded = palette_reader.load_palette(colors)
    target = outputs.checked_path(path)
    unused = PaletteUsage(
        colors=loaded.colors,
        n_supplied=len(loaded.colors),
        counts=np.zeros(len(loaded.colors)),
        errors=np.zeros(len(loaded.colors)),
        device=loaded.device_colors,
        names=loaded.names,
    )
    outputs.save(target, unused.to_bytes(choose_format("image", emit="table", path=target).name))


class _Pictures(Listener):
    """Collects a run's pictures."""

    def __init__(self) -> None:
        self.by_input: dict[int, Picture] = {}  # by the input's `id`, since two inputs may be equal

    def picture_done(self, job: Job, task: Task, picture: Picture) -> None:
        self.by_input[id(task.input)] = picture

    def shared_palette_done(self, job: Job, palette: PaletteUsage) -> None:
        if makes_one_table(job):  # the one table is then every picture's result
            for picture in self.by_input.values():
                picture.usage = palette
                picture.data = palette.to_bytes(picture.format)


def _reduce(inputs: list[Input], keywords: dict[str, Any], destination: str | None = None) -> list[Picture]:
    pictures = _Pictures()
    execute(plan_in_memory(inputs, ImageOptions.parse(keywords), destination), pictures)
    return [pictures.by_input[id(source)] for source in inputs]


def _reduce_one(source: Input, keywords: dict[str, Any], destination: str | None) -> Picture:
    (picture,) = _reduce([source], keywords, destination)
    # Saving in another format reduces the source again, which must not write this run's files a second time.
    without_writes = keywords | dict.fromkeys((*SIDE_OUTPUTS, "in_place", "strip"))
    picture.reduce_for = partial(_reduce_one, source, without_writes)
    return picture


def _parse_without_files(keywords: dict[str, Any]) -> ImageOptions:
    for name in _FILE_OPTIONS:
        if keywords.get(name) is not None:
            raise OptionError(name, "is about files, so only reduce_image takes it")
    return ImageOptions.parse({**keywords, "format": "png"})


def _is_one_image(value: Any) -> bool:
    if isinstance(value, str | bytes | os.PathLike | Image.Image):
        return True
    return hasattr(value, "ndim") and value.ndim < _FRAME_ARRAY_AXES


def _as_inputs(sources: Any, keywords: dict[str, Any]) -> list[Input]:
    inputs = []
    if isinstance(sources, Iterable) and not isinstance(sources, str | bytes):
        inputs = [_as_input(source, keywords) for source in sources]
    if not inputs:
        raise QuantizeError("there are no images; give a list of them")
    return inputs


def _as_input(source: Any, keywords: dict[str, Any]) -> Input:
    """Return a source as an input. With `fps`, the stills in a folder, a list or a stream are one animation."""
    options = frame_options(keywords)
    is_path = isinstance(source, str | os.PathLike)
    if folders.names_folder(source):
        if options.fps is None:
            raise QuantizeError(f"{source} is a folder; give fps to play its stills as the frames of one animation")
        return _folder_as_animation(Path(source), options.max_pixels, Exclusion.of(keywords))
    if options.fps is None:
        return Input.of(source)

    whole = Input.of(source)
    stills: list[Any] = []
    if whole.format is not None:
        stills = stills_in(whole, options.max_pixels)
    elif isinstance(source, Sequence | Iterator) or getattr(source, "ndim", None) == _FRAME_ARRAY_AXES:
        stills = list(source)
    if not stills:
        return whole
    return Input(whole.name if is_path else "frames", value=stills, format=formats.FRAMES)


def _folder_as_animation(folder: Path, max_pixels: int, exclusion: Exclusion) -> Input:
    """Return the stills in a folder, but not those below it, as one input."""
    own_files = [file for file in next(folders.walk(folder)) if not exclusion.covers(file, folder)]
    gathered = gather_frames(images_in(own_files, folder), max_pixels)
    if not gathered:
        raise QuantizeError(f"{folder} holds no images")
    first = gathered[0]  # anything that is not a still comes before the animation
    if first.fault:
        raise QuantizeError(f"{first.input.name} {first.fault}")
    if first.input.format != formats.FRAMES:
        raise QuantizeError(f"{first.input.name} is not a still, so it cannot be a frame")
    return first.input
