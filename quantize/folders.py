"""The files and images in a folder."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from quantize.formats import IMAGE_SUFFIXES

MARK = "-q"  # ends the name of an output that is put beside its input


def images(files: list[Path]) -> list[Path]:
    """The images among one folder's files, but for those that an earlier run put beside their inputs."""
    images = [path for path in files if path.suffix.lower() in IMAGE_SUFFIXES or os.path.isdir(path)]  # noqa: PTH112
    stems = {path.stem for path in images}
    return [path for path in images if not (path.stem.endswith(MARK) and path.stem.removesuffix(MARK) in stems)]


def walk(folder: Path, output_folder: Path | None = None) -> Iterator[list[Path]]:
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
            yield from walk(Path(entry.path), output_folder)


def natural_order(path: str | Path) -> list[tuple[str, int, str]]:
    """A key that puts `f2` before `f10`, whatever the case."""
    name = os.fspath(path)
    parts = re.findall(r"(\D*)(\d*)", os.path.splitext(name)[0])  # noqa: PTH122
    return [*((text.casefold(), int(digits or -1), "") for text, digits in parts), ("", -1, name)]
