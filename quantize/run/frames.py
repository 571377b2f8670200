"""Gathering stills into animations, which `fps` asks for."""

import os
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

from quantize.errors import QuantizeError
from quantize.formats import FRAMES
from quantize.image.options import ImageOptions
from quantize.inputs import Input
from quantize.run.find import Found
lazy from quantize.image.read.splitting import stills_in
lazy from quantize.run.frame_order import playing_order


class _StillFile(NamedTuple):
    """A file of one still, or of several in a row."""

    found: Found
    stills: list[Any]


def frame_options(keywords: dict[str, Any]) -> ImageOptions:
    """Return the two options that gathering needs. The others can be checked only once the inputs are known."""
    return ImageOptions.parse({name: keywords.get(name) for name in ("fps", "max_pixels")})


def gather_frames(found: list[Found], max_pixels: int, output: str | None = None) -> list[Found]:
    """Return the inputs with their stills made animations: one of the named files, and one for each folder.

    Videos, animations and tables stay as they are. A file in a folder that is the run's `output` is left out.
    """
    inputs = []
    by_folder: defaultdict[Path | None, list[_StillFile]] = defaultdict(list)
    for place in playing_order([entry.input.name for entry in found]):
        entry = found[place]
        if entry.folder and output and os.path.realpath(entry.input.name) == os.path.realpath(output):
            continue
        file = _read_stills(entry, max_pixels)
        if file.stills or file.found.fault:
            by_folder[entry.folder].append(file)
        else:
            inputs.append(entry)
    return inputs + [_animation(files, folder) for folder, files in by_folder.items()]


def _read_stills(entry: Found, max_pixels: int) -> _StillFile:
    if entry.kind is None:
        return _StillFile(entry, [])
    try:
        return _StillFile(entry, stills_in(entry.input, max_pixels))
    except QuantizeError as error:
        return _StillFile(entry._replace(fault=str(error)), [])


def _animation(files: list[_StillFile], folder: Path | None) -> Found:
    """Return one input for the files' stills. A file with a fault fails it, since a gap would go unnoticed."""
    for file in files:
        if file.found.fault:
            # The other files go with it, so that the run still knows them as inputs that it must not write over.
            every_file = [other.found.input for other in files]
            return file.found._replace(input=Input(file.found.input.name, value=every_file, format=FRAMES))

    first = files[0].found
    stills = [still for file in files for still in file.stills]
    if folder is None or first.relative is None:
        name = first.input.name
        if len(files) > 1:
            name += f" ... {files[-1].found.input.name}"
        beside = Path(first.input.name) if first.input.path else None
        return Found(Input(name, value=stills, format=FRAMES), first.relative, beside=beside)

    # A folder's animation is named after the folder, and stands beside it.
    named_folder = folder.resolve() if folder.name in ("", "..") else folder
    beside = named_folder.with_name(f"{named_folder.name}.gif")
    relative = first.relative.parent.parent / beside.name
    return Found(Input(str(folder), value=stills, format=FRAMES), relative, beside=beside)
