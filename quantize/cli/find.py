"""Finding the inputs that the arguments name."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from quantize.errors import QuantizeError, reading
from quantize.formats import IMAGE_SUFFIXES, Kind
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
            files = list(_walk(path, output_folder))
            for file in files:
                if file.absolute() not in found:
                    found[file.absolute()] = _identified(str(file), file.relative_to(path))
            if not files:
                found[path.absolute()] = Found(Input(argument), path, "holds no images")
        elif path.absolute() not in found:
            found[path.absolute()] = _identified(argument, Path(path.name))
    return list(found.values())


def _walk(folder: Path, output_folder: Path | None) -> Iterator[Path]:
    """A folder that cannot be listed is yielded itself, and then fails as an input."""
    try:
        with os.scandir(folder) as listing:
            entries = sorted(
                (entry for entry in listing if not entry.name.startswith(".")), key=lambda entry: entry.name
            )
    except OSError:
        yield folder
        return
    # A broken link is an input that fails. A named pipe or a device is none, and could wait for ever.
    files = [Path(entry.path) for entry in entries if entry.is_file() or not os.path.exists(entry.path)]  # noqa: PTH110
    images = [path for path in files if path.suffix.lower() in IMAGE_SUFFIXES]
    stems = {path.stem for path in images}
    yield from (path for path in images if not (path.stem.endswith(MARK) and path.stem.removesuffix(MARK) in stems))
    for entry in entries:
        if entry.is_dir(follow_symlinks=False) and Path(entry.path).resolve() != output_folder:
            yield from _walk(Path(entry.path), output_folder)


def _identified(name: str, relative: Path | None) -> Found:
    try:
        with reading(name):
            return Found(Input.of(open(0, "rb", 0, closefd=False) if relative is None else name, name), relative)
    except QuantizeError as error:
        return Found(Input(name, None if relative is None else Path(name).absolute()), relative, str(error))
