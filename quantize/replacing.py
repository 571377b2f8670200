"""Replacing a user's file so that nothing but its content changes, and no one else's save is lost.

Where that cannot be done, the file is left. The reason is then returned as a clause, such as "it is read-only".
"""

import os
import stat
from pathlib import Path

from quantize import attributes, outputs
from quantize.attributes import Attributes
from quantize.errors import QuantizeError

CHANGED = "another program changed it during the run"


def obstacle(path: Path) -> str | None:
    """Return why a file must not be replaced, whatever it holds, or None if it may be."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return CHANGED
    if not status.st_mode & stat.S_IWUSR or not os.access(path, os.W_OK):  # `access` lets an administrator pass
        return "it is read-only"
    if status.st_nlink > 1:
        return "it has other names (hard links), which would be split from it"
    return None


def replace(path: Path, original: bytes, data: bytes) -> str | None:
    """Put `data` in a file that still holds `original`. Returns None, or why the file was left."""
    path = Path(os.path.realpath(path))  # through a symbolic link, not over it
    try:
        with outputs.draft_of(path, [data], durable=True) as draft:
            # The checks come last, so that only an instant lies between them and the replacement.
            reason = obstacle(path)
            if reason:
                return reason
            if attributes.EXTENDED_ARE_VISIBLE and Attributes.of(draft) != Attributes.of(path):
                return "its owner, permissions or extended attributes could not be given to a new file"
            if not _holds(path, original):
                return CHANGED
            if attributes.EXTENDED_ARE_VISIBLE:
                draft.replace(path)
            else:
                _write_over(path, data, draft)
    except FileNotFoundError:
        return CHANGED
    except OSError as error:
        raise QuantizeError(f"cannot be replaced: {error.strerror or error}") from None
    return None


def _holds(path: Path, original: bytes) -> bool:
    """Return whether a file has this content, and was not saved while we looked."""
    before = path.stat()
    is_same = before.st_size == len(original) and path.read_bytes() == original
    after = path.stat()
    return is_same and (after.st_ino, after.st_ctime_ns) == (before.st_ino, before.st_ctime_ns)


def _write_over(path: Path, data: bytes, draft: Path) -> None:
    """Write into the file itself, which keeps the attributes that Python cannot see on this system.

    That is not atomic. So if it fails, or the power does, the complete draft is left to recover the picture from.
    """
    file = path.open("r+b")
    try:
        with file:
            with outputs.uninterrupted:
                file.write(data)
                file.truncate()
            os.fsync(file.fileno())
    except OSError as error:
        rescued = draft.rename(draft.with_suffix(path.suffix))  # under its own name it would be removed
        raise QuantizeError(
            f"may be damaged, since writing it failed ({error.strerror or error}); a whole copy is in {rescued}"
        ) from None
