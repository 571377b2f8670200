"""Writing outputs so that a failure, at any moment, leaves the old file or the new one."""

from __future__ import annotations

import os
import re
import stat
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from quantize.errors import QuantizeError

STDOUT = "-"

_unfinished: set[Path] = set()
_creating = threading.Lock()


def is_stream(target: str) -> bool:
    """Whether a target is written as it goes: stdout, a device or a named pipe."""
    if target == STDOUT or re.fullmatch(r"/dev/(stdout|stderr|fd/\d+)|/proc/self/fd/\d+", target):
        return True
    path = Path(target)
    return path.exists() and not path.is_file() and not path.is_dir()


def check(target: str, force: bool, binary: bool = False) -> None:
    """Refuse, before any work, what `write` would."""
    if target == STDOUT and binary and os.isatty(1):
        raise QuantizeError(_NOT_TO_A_TERMINAL)
    if not is_stream(target):
        if Path(target).is_dir():
            raise QuantizeError(f"{target} is a folder")
        if not force and os.path.lexists(target):
            raise _exists(target)


def write(target: str, pieces: Iterable[bytes], force: bool, binary: bool = False, make_folders: bool = False) -> None:
    """`binary` data never goes to a terminal, and text reaches one without its control characters."""
    try:
        if is_stream(target):
            _write_stream(target, pieces, binary)
        else:
            path = Path(os.path.realpath(target))  # through a symbolic link, not over it
            if make_folders:
                path.parent.mkdir(parents=True, exist_ok=True)
            _write_file(path, pieces, force)
    except FileExistsError as error:
        raise _exists(error.filename if error.filename2 is None else target) from None
    except BrokenPipeError:
        raise
    except OSError as error:
        raise QuantizeError(
            f"cannot write {'to stdout' if target == STDOUT else target}: {error.strerror or error}"
        ) from None


def discard_unfinished() -> None:
    """For a process that is about to die: no file can be begun after this."""
    _creating.acquire(timeout=0.3)
    for path in list(_unfinished):
        with suppress(OSError):
            path.unlink()


_NOT_TO_A_TERMINAL = "binary output is not written to a terminal; use -o FILE or a pipe"


def _exists(target: str) -> QuantizeError:
    return QuantizeError(f"{target} exists; -f replaces it")


def _write_stream(target: str, pieces: Iterable[bytes], binary: bool) -> None:
    with open(1, "wb", closefd=False) if target == STDOUT else Path(target).open("ab") as stream:
        terminal = stream.isatty()
        if terminal and binary:
            raise QuantizeError(_NOT_TO_A_TERMINAL)
        for piece in pieces:
            if terminal:
                piece = re.sub(
                    rb"[\0-\x08\x0b\x0c\x0e-\x1f\x7f]|\xc2[\x80-\x9f]", lambda found: b"\\x%02x" % found[0][-1], piece
                )
            stream.write(piece)
            stream.flush()


def _write_file(path: Path, pieces: Iterable[bytes], force: bool) -> None:
    draft = path.with_name(f".quantize-{os.urandom(6).hex()}.tmp")
    try:
        with _creating:
            _unfinished.add(draft)
            file = draft.open("xb")
        with file:
            with suppress(FileNotFoundError):
                draft.chmod(stat.S_IMODE(path.stat().st_mode))
            file.writelines(pieces)
        if not force:
            try:
                os.link(draft, path)  # unlike a rename, it fails if the file appeared meanwhile
                return
            except OSError:  # or the file system has no links
                if path.exists():
                    raise FileExistsError(0, "", str(path)) from None
        draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()
        _unfinished.discard(draft)
