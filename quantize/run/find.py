"""Finding the inputs that the command's arguments name."""

import os
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from quantize import folders
from quantize.errors import QuantizeError, reading
from quantize.formats import IN_PLACE_SUFFIXES, Kind
from quantize.inputs import Input
from quantize.run.exclusion import Exclusion
lazy from quantize import parts

STDIN = "-"


class Found(NamedTuple):
    """An input, and where it was found."""

    input: Input
    relative: Path | None  # its path below an output folder; None for stdin, which has no name
    fault: str | None = None  # why it cannot be used
    folder: Path | None = None  # the folder that it is in, if it was found by walking one
    beside: Path | None = None  # what a default output is named after, if that is not the input's own name

    @property
    def kind(self) -> Kind | None:
        """Whether it is an image or a table. An input that cannot be used is neither."""
        if self.fault or self.input.format is None:
            return None
        return self.input.format.kind


def find(arguments: Sequence[str], output_folder: Path | None, exclusion: Exclusion) -> list[Found]:
    """Return each named file once, and the images below each named folder.

    Hidden files are passed over, and so is what an earlier run wrote, in the `output_folder` or beside its inputs.
    """
    found: dict[Path, Found] = {}
    for argument in arguments:
        path = Path(argument)
        if argument == STDIN:
            if path not in found:  # a pipe can be opened only once
                found[path] = _identify("stdin", None)
        elif folders.is_folder(argument):
            for entry in _images_below(argument, output_folder):
                if entry.folder and exclusion.covers(Path(entry.input.name), path):
                    continue
                found.setdefault(Path(entry.input.name).absolute(), entry)
        elif path.absolute() not in found:
            found[path.absolute()] = _identify(argument, Path(path.name))
    return list(found.values())


def images_in(files: list[Path], top_folder: Path) -> list[Found]:
    """Return the images among the files of one folder, which is `top_folder` or lies below it."""
    return [
        _identify(str(file), file.relative_to(top_folder))._replace(folder=file.parent)
        for file in folders.images(files)
    ]


def find_in_place(arguments: Sequence[str], exclusion: Exclusion) -> tuple[list[Found], Counter[str]]:
    """Return each PNG and GIF once, under any of its names, and how many files of each other kind were passed over."""
    found: dict[str, Found] = {}  # by real path
    passed_over: dict[Path, str] = {}  # what kind each file is
    for argument in arguments:
        is_folder = folders.is_folder(argument)
        files = chain.from_iterable(folders.walk(Path(argument))) if is_folder else [Path(argument)]
        for file in files:
            if is_folder and exclusion.covers(file, Path(argument)):
                passed_over[file] = "excluded"
            elif is_folder and file.is_symlink():  # it may lead out of the folder
                passed_over[file] = "linked"
            elif _is_other_file(file):
                passed_over[file] = file.suffix.lower() or "other"
            else:
                entry = _identify(str(file), Path(file.name))
                if entry.fault or entry.input.replaceable:
                    found.setdefault(os.path.realpath(file), entry)
                else:
                    passed_over[file] = "misnamed"
    return list(found.values()), Counter(passed_over.values())


def _images_below(name: str, output_folder: Path | None) -> list[Found]:
    """Return the images in a folder's tree. A tree with none is one table, if it holds any."""
    folder = Path(name)
    found = [entry for files in folders.walk(folder, output_folder) for entry in images_in(files, folder)]
    return found or [_table_below(name, output_folder)]


def _table_below(name: str, output_folder: Path | None) -> Found:
    """Return a folder as the one table that its files make up, or else as an input with a fault."""
    relative = Path(Path(name).resolve().name or "table")
    try:
        table = parts.table_in(name, output_folder)
    except QuantizeError as error:
        return Found(Input(error.input_name or name), relative, fault=str(error))
    if table is None:
        return Found(Input(name), relative, fault="holds no images or tables")
    return Found(table, relative)


def _is_other_file(path: Path) -> bool:
    """Return whether a path is plainly no PNG or GIF: a file with another extension, a named pipe or a device."""
    if folders.is_file(path):
        return path.suffix.lower() not in IN_PLACE_SUFFIXES
    return folders.exists(path) and not folders.is_folder(path)


def _identify(name: str, relative: Path | None) -> Found:
    """Open a file, or stdin if it has no `relative` path, and tell its format."""
    try:
        with reading(name):
            source = name if relative else open(0, "rb", buffering=0, closefd=False)  # noqa: SIM115
            return Found(Input.of(source, name), relative)
    except QuantizeError as error:
        path = Path(name).absolute() if relative else None
        return Found(Input(name, path), relative, fault=str(error))
