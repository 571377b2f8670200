"""Writing a file so that a failure, at any moment, leaves either the old file or the new one."""

import errno
import os
import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from quantize.attributes import Attributes
from quantize.errors import OptionError, QuantizeError

STDOUT = "-"
STDOUT_DESCRIPTOR = 1
CLOSED_PIPE_ERRORS = (errno.EINVAL,) if os.name == "nt" else ()  # what Windows raises in place of BrokenPipeError
DYING_WAIT_SECONDS = 0.3  # for a draft that is just being created, or a file that is being written over

_OPEN_DESCRIPTOR = r"/dev/(stdout|stderr|fd/\d+)|/proc/self/fd/\d+"
# ASCII's controls, but for tabs and line breaks, and Latin-1's as UTF-8 has them.
_CONTROL_CHARACTER = rb"[\0-\x08\x0b\x0c\x0e-\x1f\x7f]|\xc2[\x80-\x9f]"

_drafts: set[Path] = set()  # those that exist now
uninterrupted = threading.Lock()  # a process that is told to stop waits a moment for whoever holds this


def checked_path(path: object) -> str:
    """Return a path that a caller of the library gave as text, or raise OptionError if it is no path."""
    text = os.fsdecode(path) if isinstance(path, str | os.PathLike) else ""
    if not text or "\0" in text:
        raise OptionError("path", f"must be a path, not {path!r}")
    return text


def is_stream(target: str) -> bool:
    """Return whether a target is written as it goes: stdout, a device or a named pipe."""
    if target == STDOUT or re.fullmatch(_OPEN_DESCRIPTOR, target):
        return True
    path = Path(target)
    return path.exists() and not path.is_file() and not path.is_dir()


def save(target: str, data: bytes) -> None:
    """Write a file that a caller of the library asked for by name, replacing any that is there."""
    write(target, [data], force=True)


def write(
    target: str,
    pieces: Iterable[bytes],
    *,
    force: bool,
    binary: bool = False,
    make_folders: bool = False,
) -> None:
    """Write a file atomically, or a stream as the pieces come. Only with `force` is a file replaced.

    `binary` data never goes to a terminal, and text reaches one without its control characters.
    """
    try:
        if is_stream(target):
            _write_stream(target, pieces, binary=binary)
        else:
            path = Path(os.path.realpath(target))  # through a symbolic link, not over it
            if make_folders:
                path.parent.mkdir(parents=True, exist_ok=True)
            _write_file(path, pieces, force=force)
    except FileExistsError as error:  # of the target, or of a file that stands where a folder is needed
        raise exists_error(error.filename) from None
    except BrokenPipeError:
        raise
    except OSError as error:
        if target == STDOUT and error.errno in CLOSED_PIPE_ERRORS:
            raise BrokenPipeError from None
        where = "to stdout" if target == STDOUT else target
        raise QuantizeError(f"cannot write {where}: {error.strerror or error}") from None


@contextmanager
def draft_of(path: Path, pieces: Iterable[bytes], *, durable: bool = False) -> Iterator[Path]:
    """Write the pieces to a hidden file beside `path`, with the attributes of any file there, and yield its path.

    The draft is removed after the block, unless it has been renamed. A `durable` one has reached the disk.
    """
    draft = path.with_name(f".quantize-{os.urandom(6).hex()}.tmp")
    try:
        with uninterrupted:
            _drafts.add(draft)
            file = draft.open("xb")
        with file:
            with suppress(FileNotFoundError):
                Attributes.of(path).give_to(draft)
            file.writelines(pieces)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        yield draft
    finally:
        with suppress(OSError):
            draft.unlink()
        _drafts.discard(draft)


def discard_drafts() -> None:
    """Remove every draft, for a process that is about to die. No file can be begun after this."""
    uninterrupted.acquire(timeout=DYING_WAIT_SECONDS)
    for path in list(_drafts):
        with suppress(OSError):
            path.unlink()


def exists_error(target: str) -> QuantizeError:
    return QuantizeError(f"{target} exists; -f replaces it")


def terminal_error() -> QuantizeError:
    return QuantizeError("binary output is not written to a terminal; use -o FILE or a pipe")


def _write_stream(target: str, pieces: Iterable[bytes], *, binary: bool) -> None:
    with open(STDOUT_DESCRIPTOR, "wb", closefd=False) if target == STDOUT else Path(target).open("ab") as stream:
        is_terminal = stream.isatty()
        if is_terminal and binary:
            raise terminal_error()
        for piece in pieces:
            if is_terminal:
                piece = re.sub(_CONTROL_CHARACTER, _spelled_out, piece)
            stream.write(piece)
            stream.flush()


def _spelled_out(control: re.Match[bytes]) -> bytes:
    return b"\\x%02x" % control[0][-1]


def _write_file(path: Path, pieces: Iterable[bytes], *, force: bool) -> None:
    with draft_of(path, pieces) as draft:
        if force:
            draft.replace(path)
            return
        try:
            os.link(draft, path)  # unlike a rename, this fails if a file has appeared there meanwhile
        except OSError:
            if path.exists():
                raise FileExistsError(errno.EEXIST, "", str(path)) from None
            draft.replace(path)  # the file system has no links
