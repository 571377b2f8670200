"""Finding the inputs that the arguments name."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from quantize.errors import QuantizeError, reading
from quantize.folders import images, natural_order, walk
from quantize.formats import FRAMES, IN_PLACE_FORMATS, INPUT_FORMATS, Kind
from quantize.inputs import Input
lazy from quantize.image.read.sequence import stills_in

STDIN = "-"


class Found(NamedTuple):
    input: Input
    relative: Path | None  # its place under an output folder; None for stdin
    fault: str | None = None  # why it cannot be used
    folder: Path | None = None  # that it is in, if it was found by walking one
    place: Path | None = None  # that a default output is put beside, if not the input's name

    @property
    def kind(self) -> Kind | None:
        return None if self.fault or self.input.format is None else self.input.format.kind


def find(arguments: Sequence[str], output_folder: Path | None) -> list[Found]:
    """Each file once, and each folder's images. Hidden files, and what an earlier run wrote, are passed over."""
    found: dict[Path, Found] = {}
    for argument in arguments:
        path = Path(argument)
        if argument == STDIN:
            if path not in found:
                found[path] = _identified("stdin", None)
        elif os.path.isdir(argument):  # noqa: PTH112 (which, unlike Path's, never raises)
            files = [file for listed in walk(path, output_folder) for file in images(listed)]
            for file in files:
                if file.absolute() not in found:
                    found[file.absolute()] = _identified(str(file), file.relative_to(path))._replace(folder=file.parent)
            if not files:
                found[path.absolute()] = Found(Input(argument), path, "holds no images")
        elif path.absolute() not in found:
            found[path.absolute()] = _identified(argument, Path(path.name))
    return list(found.values())


def as_frames(found: list[Found], max_pixels: int, output: str | None) -> list[Found]:
    """The inputs with their stills gathered into animations: those that were named, and those of each folder."""
    others: list[Found] = []
    groups: defaultdict[Path | None, list[tuple[Found, list[Any]]]] = defaultdict(list)
    for entry in sorted(found, key=lambda entry: natural_order(entry.input.name)):
        if entry.folder and output and os.path.realpath(entry.input.name) == os.path.realpath(output):
            continue  # an earlier run wrote it
        try:
            stills = stills_in(entry.input, max_pixels) if entry.kind else []
        except QuantizeError as error:
            entry, stills = entry._replace(fault=str(error)), []
        if stills or entry.fault:
            groups[entry.folder].append((entry, stills))
        else:
            others.append(entry)
    for folder, members in groups.items():
        first = members[0][0]
        if failed := [entry for entry, _ in members if entry.fault]:  # an animation with a gap would pass for the whole
            others += failed[:1]
            continue
        name = str(folder) if folder else first.input.name + f" ... {members[-1][0].input.name}" * (len(members) > 1)
        place, relative = first.input.path and Path(first.input.name), first.relative
        if folder and relative:
            named = folder if folder.name not in ("", "..") else folder.resolve()
            place = named.with_name(f"{named.name}.gif")
            relative = relative.parent.with_name(place.name) if relative.parent.name else Path(place.name)
        frames = Input(name, value=[still for _, stills in members for still in stills], format=FRAMES)
        others.append(Found(frames, relative, place=place))
    return others


def find_in_place(arguments: Sequence[str]) -> tuple[list[Found], Counter[str]]:
    """Each PNG and GIF once, under any of its names, and how many files of each other kind were passed over.

    A folder's symbolic links are passed over too, since they may lead out of it.
    """
    suffixes = {suffix for entry in INPUT_FORMATS if entry.name in IN_PLACE_FORMATS for suffix in entry.suffixes}
    found: dict[str, Found] = {}
    others: dict[Path, str] = {}
    for argument in arguments:
        in_folder = os.path.isdir(argument)  # noqa: PTH112
        for file in chain.from_iterable(walk(Path(argument))) if in_folder else [Path(argument)]:
            if in_folder and file.is_symlink():
                others[file] = "linked"
            elif _is_special(file) or (file.suffix.lower() not in suffixes and os.path.isfile(file)):  # noqa: PTH113
                others[file] = file.suffix.lower() or "other"
            elif (entry := _identified(str(file), Path(file.name))).fault or entry.input.replaceable:
                found.setdefault(os.path.realpath(file), entry)
            else:
                others[file] = "misnamed"
    return list(found.values()), Counter(others.values())


def _is_special(path: Path) -> bool:
    """Whether a path is a named pipe, a device or the like."""
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)  # noqa: PTH110, PTH112, PTH113


def _identified(name: str, relative: Path | None) -> Found:
    try:
        with reading(name):
            return Found(Input.of(open(0, "rb", 0, closefd=False) if relative is None else name, name), relative)
    except QuantizeError as error:
        return Found(Input(name, None if relative is None else Path(name).absolute()), relative, str(error))
