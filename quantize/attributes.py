"""What a file has beside its content: its owner, its permissions and its extended attributes."""

import errno
import os
import stat
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

# Python reads extended attributes only on Linux, where a file's access control list is one of them.
EXTENDED_ARE_VISIBLE = hasattr(os, "listxattr")
UNCHANGED = -1  # to `chown`


class Attributes(NamedTuple):
    """The attributes of one file. The owner and the group are numbers."""

    owner: int
    group: int
    mode: int
    extended: dict[str, bytes]

    @staticmethod
    def of(path: Path) -> Attributes:
        """Return the attributes that a file has now."""
        status = path.stat()
        extended = {}
        for name in _extended_names(path):
            with suppress(PermissionError):  # a file may be ours to replace and yet not to read
                extended[name] = os.getxattr(path, name)
        return Attributes(status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode), extended)

    def give_to(self, path: Path) -> None:
        """Set these on a file, as far as the system lets us."""
        if hasattr(os, "chown"):  # one at a time, since a user may be free to set the group but not the owner
            with suppress(OSError):
                os.chown(path, uid=UNCHANGED, gid=self.group)
            with suppress(OSError):
                os.chown(path, uid=self.owner, gid=UNCHANGED)
        for name in _extended_names(path):  # a new file inherits its folder's access control list
            if name not in self.extended:
                with suppress(OSError):
                    os.removexattr(path, name)
        for name, value in self.extended.items():
            with suppress(OSError):
                os.setxattr(path, name, value)
        path.chmod(self.mode)


def _extended_names(path: Path) -> list[str]:
    try:
        return os.listxattr(path) if EXTENDED_ARE_VISIBLE else []
    except OSError as error:
        if error.errno != errno.ENOTSUP:  # which means that the file system has none
            raise
        return []
