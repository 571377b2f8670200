"""The files and images in a folder."""

import os
from collections.abc import Iterator
from pathlib import Path

from quantize.formats import IMAGE_SUFFIXES

OUTPUT_MARK = "-q"  # ends the name of an output that is put beside its input

# These answer False for a path that cannot be looked at, and take any text that a user may type.
is_folder = os.path.isdir
is_file = os.path.isfile
exists = os.path.exists


def names_folder(source: object) -> bool:
    """Return whether a source, which may be any object, is the path of a folder."""
    return isinstance(source, str | os.PathLike) and is_folder(source)


def images(files: list[Path]) -> list[Path]:
    """Return the images among one folder's files, but for those that an earlier run put beside their inputs."""
    candidates = [path for path in files if path.suffix.lower() in IMAGE_SUFFIXES or is_folder(path)]
    output_stems = {path.stem + OUTPUT_MARK for path in candidates}
    return [path for path in candidates if path.stem not in output_stems]


def walk(folder: Path, output_folder: Path | None = None) -> Iterator[list[Path]]:
    """Yield a list of files for a folder and for each one below it. Hidden files and the `output_folder` are left out.

    A folder that cannot be listed is given as its own only file, so that it fails as an input.
    """
    try:
        with os.scandir(folder) as listing:
            entries = [entry for entry in listing if not entry.name.startswith(".")]
    except OSError:
        yield [folder]
        return
    entries.sort(key=lambda entry: entry.name)

    # A broken link is an input that fails. A named pipe or a device is no input, since it could wait for ever.
    yield [Path(entry.path) for entry in entries if entry.is_file() or not exists(entry.path)]
    for entry in entries:
        if entry.is_dir(follow_symlinks=False) and Path(entry.path).resolve() != output_folder:
            yield from walk(Path(entry.path), output_folder)
