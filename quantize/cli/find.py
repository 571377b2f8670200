"""Finding the inputs that the arguments name."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from quantize.errors import QuantizeError, reading
from quantize.formats import IMAGE_SUFFIXES, IN_PLACE_FORMATS, INPUT_FORMATS, Kind
from quantize.inputs import Input

STDIN = "-"
MARK = "-q"  # ends the name of an output that is put beside its input


class Found(NamedTuple):
    input: Input
    relative: Path | None  # its place under an output folder; None for stdin
    fault: str | None = None  # why it cannot be used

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
            files = [file for listed in _walk(path, output_folder) for file in _images(listed)]
            for file in files:
                if file.absolute() not in found:
                    found[file.absolute()] = _identified(str(file), file.relative_to(path))
            if not files:
                found[path.absolute()] = Found(Input(argument), path, "holds no images")
        elif path.absolute() not in found:
            found[path.absolute()] = _identified(argument, Path(path.name))
    return list(found.values())


def find_in_place(arguments: Sequence[str]) -> tuple[list[Found], Counter[str]]:
    """Each PNG and GIF once, under any of its names, and how many files of each other kind were passed over.

    A folder's symbolic links are passed over too, since they may lead out of it.
    """
    suffixes = {suffix for entry in INPUT_FORMATS if entry.name in IN_PLACE_FORMATS for suffix in entry.suffixes}
    found: dict[str, Found] = {}
    others: dict[Path, str] = {}
    for argument in arguments:
        in_folder = os.path.isdir(argument)  # noqa: PTH112
        for file in chain.from_iterable(_walk(Path(argument), None)) if in_folder else [Path(argument)]:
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


def _images(files: list[Path]) -> list[Path]:
    """The images among one folder's files, but for those that an earlier run put beside their inputs."""
    images = [path for path in files if path.suffix.lower() in IMAGE_SUFFIXES or os.path.isdir(path)]  # noqa: PTH112
    stems = {path.stem for path in images}
    return [path for path in images if not (path.stem.endswith(MARK) and path.stem.removesuffix(MARK) in stems)]


def _walk(folder: Path, output_folder: Path | None) -> Iterator[list[Path]]:
    """Each folder's files, but for hidden ones. One that cannot be listed is given itself, to fail as an input."""
    try:
        with os.scandir(folder) as listing:
            entries = sorted(
                (entry for entry in listing if not entry.name.startswith(".")), key=lambda entry: entry.name
            )
    except OSError:
        yield [folder]
        return
    # A broken link is an input that fails. A named pipe or a device is none, and could wait for ever.
    yield [Path(entry.path) for entry in entries if entry.is_file() or not os.path.exists(entry.path)]  # noqa: PTH110
    for entry in entries:
        if entry.is_dir(follow_symlinks=False) and Path(entry.path).resolve() != output_folder:
            yield from _walk(Path(entry.path), output_folder)


def _identified(name: str, relative: Path | None) -> Found:
    try:
        with reading(name):
            return Found(Input.of(open(0, "rb", 0, closefd=False) if relative is None else name, name), relative)
    except QuantizeError as error:
        return Found(Input(name, None if relative is None else Path(name).absolute()), relative, str(error))
