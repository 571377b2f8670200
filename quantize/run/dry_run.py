"""What a dry run does in place of writing: it finds out which files would change, and touches none."""

import errno
import os
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from quantize import outputs
from quantize.errors import QuantizeError


class Write(NamedTuple):
    """What a real run would write: to a stream, or to a file that does not hold those bytes already."""

    target: str
    size: int  # in bytes
    in_place: bool = False
    changes_file: bool = True  # stdout, a device and a pipe are no files


class DryRun:
    """Stands in for the disk. Where it can tell that a write would fail, it fails as that write would."""

    def __init__(self) -> None:
        self.writes: list[Write] = []  # in any order, since several threads add to it

    def write(self, target: str, pieces: Iterable[bytes], *, make_folders: bool) -> None:
        """Take the pieces that `outputs.write` would, and note the target unless it holds those bytes already."""
        if outputs.is_stream(target):
            self.writes.append(Write(target, sum(map(len, pieces)), changes_file=False))
            return
        size, is_same = _compare_with_file(pieces, Path(target))
        if is_same:
            return
        obstacle = _folder_obstacle(Path(target), make_folders=make_folders)
        if obstacle:
            raise QuantizeError(f"cannot write {target}: {obstacle}")
        self.writes.append(Write(target, size))

    def replace(self, path: Path, name: str, size: int) -> None:
        """Note that the input at `path`, which the user calls `name`, would be replaced with so many bytes."""
        obstacle = _folder_obstacle(path, make_folders=False)
        if obstacle:
            raise QuantizeError(f"cannot be replaced: {obstacle}")
        self.writes.append(Write(name, size, in_place=True))


def changed_files(writes: Iterable[Write]) -> list[str]:
    """Return the paths of the files that would change."""
    return [write.target for write in writes if write.changes_file]


def _compare_with_file(pieces: Iterable[bytes], path: Path) -> tuple[int, bool]:
    """Return the pieces' length, and whether a file holds exactly them. Only one piece is in memory at a time."""
    with ExitStack() as stack:
        file = None
        with suppress(OSError):  # a file that is missing or cannot be read would change
            file = stack.enter_context(path.open("rb"))
        size = 0
        is_same = True
        for piece in pieces:
            size += len(piece)
            is_same = is_same and file is not None and file.read(len(piece)) == piece
        return size, is_same and file is not None and not file.read(1)


def _folder_obstacle(path: Path, *, make_folders: bool) -> str | None:
    """Return why no file could be put at a path, in the system's words, or None if one could."""
    folders = Path(os.path.realpath(path)).parents
    nearest = next(folder for folder in folders if os.path.lexists(folder))
    if not nearest.is_dir():
        return os.strerror(errno.ENOTDIR)
    if nearest != folders[0] and not make_folders:
        return os.strerror(errno.ENOENT)
    if not os.access(nearest, os.W_OK | os.X_OK):
        return os.strerror(errno.EACCES)
    return None
