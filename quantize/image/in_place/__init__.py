"""Shrinking a PNG or a GIF where it is. The rule is: where in doubt, keep.

A file is taken apart into its picture and its metadata. The picture goes through the usual pipeline, with or without
loss, and the metadata is put back around the result.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

import numpy as np

from quantize import replacing
from quantize.arrays import Uint8s
from quantize.compare import Record, run_methods
from quantize.errors import QuantizeError
from quantize.image import pipeline
from quantize.image.in_place import exactness
from quantize.image.in_place.gif import GifFile
from quantize.image.in_place.png import PngFile
from quantize.image.options import MAX_COLORS, ImageOptions
from quantize.image.palette.usage import PaletteUsage
from quantize.image.picture import NO_GAIN, Picture
from quantize.image.prepared import PreparedImage
from quantize.image.read import file_reader, gif, png
from quantize.image.read.sequence import PADDING
from quantize.inputs import Input


class Container(Protocol):
    """A file, taken apart. Under `strip` it has dropped its metadata already. A reason completes "kept, as"."""

    background: Uint8s | None  # (1, 4): a color that the metadata refers to, and so the palette must have
    n_metadata_bytes: int  # that `with_metadata` adds, at most

    def picture(self) -> bytes:
        """The file for the pipeline, without the metadata that `with_metadata` puts back."""
        ...

    def with_metadata(self, picture: bytes) -> bytes | None:
        """A result of the pipeline with this file's metadata; or None if that cannot describe it."""
        ...

    def recompressed(self) -> bytes:
        """The file with its samples stored as they are, in as few bytes as that allows."""
        ...

    def obstacle(self, scaled: bool) -> str | None:
        """Why the file must be left, since it holds something that a change would break."""
        ...

    def reason_for_stored_form(self) -> str | None:
        """Why the samples must stay as they are stored, and cannot be given a new palette."""
        ...


def shrink(source: Input, options: ImageOptions) -> Picture:
    """What is to replace a file, or else the file passed through. It writes nothing; `replace_input` does."""
    assert source.path is not None and source.format is not None
    with source.open() as file:
        original = file.read()  # once, so that every step sees the same file, whatever is saved meanwhile
    with file_reader(Input.of(original, source.name), options.max_pixels) as reader:
        has_tail = bool(original[reader.end or len(original) :].strip(PADDING))
        container: Container
        if isinstance(reader, gif.Reader):
            container = GifFile(original, reader, options)
        else:
            assert isinstance(reader, png.Reader)
            container = PngFile(original, reader, options)
    if container.background is not None:
        options = options.locking(container.background)
    image = PreparedImage(Input.of(container.picture(), source.name), options)

    is_scaled = image.source.size != image.source.stored_size
    obstacle = replacing.obstacle(source.path) or container.obstacle(is_scaled)
    if has_tail and not options.strip:
        obstacle = obstacle or "it has more data after its end, which only --strip drops"
    if options.max_size is not None and container.n_metadata_bytes >= options.max_size:
        raise QuantizeError(f"has {container.n_metadata_bytes:,} bytes of metadata, over --max-size; --strip drops it")
    picture = _without_palette(image, lambda: original) if obstacle else _smallest(image, container)
    picture.input_size, picture.replaces = len(original), original
    if obstacle or picture.passed_through or len(picture.data) >= len(original):
        picture.pass_through(original, source.format.name, obstacle or picture.passed_because or NO_GAIN)
    return picture


def replace_input(source: Input, picture: Picture) -> None:
    """Write a result of `shrink` over its input. If the file has to be left after all, the picture says so."""
    assert source.path is not None and picture.replaces is not None
    if picture.passed_through:
        return
    if reason := replacing.replace(source.path, picture.replaces, picture.data):
        picture.pass_through(picture.replaces, picture.format, reason)


def _smallest(image: PreparedImage, container: Container) -> Picture:
    """The smallest file that loses no more than this one may."""
    if reason := container.reason_for_stored_form():
        return _recompressed(image, container, reason)
    if reason := exactness.reason_for_every_sample(image):
        may_be_indexed = image.source.palette is not None or exactness.has_at_most(image, MAX_COLORS)
        return _exact(image, container, reason) if may_be_indexed else _recompressed(image, container, reason)
    max_size = image.options.max_size
    if exactness.has_few_colors(image):
        picture = _exact(image, container, "")
        size = len(picture.data) + (container.n_metadata_bytes if picture.passed_through else 0)
        if max_size is None or size <= max_size:
            return picture
    if max_size is not None:
        image.options = replace(image.options, max_size=max_size - container.n_metadata_bytes)
    return _finished(pipeline.reduce(image, None), image, container)


def _exact(image: PreparedImage, container: Container, reason: str) -> Picture:
    """A picture of few colors with every sample: indexed if that keeps them, and otherwise stored as they are."""
    was_indexed = image.source.palette is not None
    picture = pipeline.reduce(PreparedImage(image.input, image.options.without_loss()), None)
    palette_costs_more = picture.passed_through and not was_indexed
    if palette_costs_more or not _is_lossless(picture):
        return _recompressed(image, container, reason)
    picture.exact_because = reason
    for record in picture.report:
        record |= _perfect_score(image.options)
    return _finished(picture, image, container)


def _finished(picture: Picture, image: PreparedImage, container: Container) -> Picture:
    """A result of the pipeline as a whole file, with its metadata."""
    if picture.passed_through:
        # Under `strip` the metadata is to go, even from a picture that cannot be bettered.
        return _recompressed(image, container, "") if image.options.strip else picture
    data = container.with_metadata(_settled(picture.data, image))
    if data is None:
        return _recompressed(image, container, "its metadata describes them")
    picture.data = data
    chosen = next(record for record in picture.report if record["method"] == image.options.method)
    chosen["bytes"] = len(data)
    return picture


def _settled(data: bytes, image: PreparedImage) -> bytes:
    """What more runs would make of a GIF or an animation, whose pixels can be written in several ways."""
    if not image.is_animation and image.output.name != "gif":
        return data
    options = replace(image.options.without_loss(), plot=None, compare=False)
    while True:
        again = pipeline.reduce(PreparedImage(Input.of(data), options), None)
        if again.passed_through or not _is_lossless(again):
            return data
        data = again.data


def _is_lossless(picture: Picture) -> bool:
    return all(record["lossless"] for record in picture.report)


def _perfect_score(options: ImageOptions) -> Record:
    return {} if options.quality is None else {"ssimulacra2": 100.0}


def _recompressed(image: PreparedImage, container: Container, reason: str) -> Picture:
    picture = _without_palette(image, container.recompressed)
    picture.exact_because = reason
    return picture


def _without_palette(image: PreparedImage, make_file: Callable[[], bytes]) -> Picture:
    """The picture for a file that has the input's samples as they are stored."""
    options = image.options
    if options.in_use("save_table", "plot", "compare"):
        raise QuantizeError("keeps its samples as they are stored, so there is no palette to save, plot or compare")

    def measure(data: bytes) -> Record:
        errors = {"mse": 0.0, "psnr": None, "lossless": True, "rms": 0.0, "space": options.space}
        return {"k": None, **errors, "bytes": len(data), **_perfect_score(options)}

    files, records, _ = run_methods(image.input.name, options, lambda _options: make_file(), measure)
    return Picture(
        data=files[options.method],
        format=image.output.name,
        frame=None,
        n_frames=image.source.n_frames,
        usage=PaletteUsage(np.empty((0, 4), np.uint8), 0, np.empty(0), np.empty(0)),
        report=records,
        notices=[],
        metadata=image.source.metadata,
        options=options,
    )
