"""Reading a pipe more than once."""

import io
from typing import IO, Any, override
lazy from tempfile import SpooledTemporaryFile

from quantize.errors import QuantizeError

MEMORY_BYTES = 1 << 25  # so much of a pipe is kept in memory; a longer one goes to a temporary file
READ_BYTES = 1 << 20  # at a time, when a seek goes past what has come through


class RewindablePipe(io.RawIOBase):
    """A pipe that can seek, because it keeps a copy of all that has come through."""

    def __init__(self, pipe: IO[bytes]) -> None:
        self._pipe = pipe
        self._copy = SpooledTemporaryFile(MEMORY_BYTES)  # noqa: SIM115 (`close` closes it)
        self._n_copied = 0
        self._position = 0
        self._is_copying = True

    def stop_copying(self) -> None:
        """Keep nothing more, so that an endless pipe takes constant space. What follows can be read only once."""
        self._is_copying = False

    @override
    def readable(self) -> bool:
        return True

    @override
    def seekable(self) -> bool:
        return True

    @override
    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence == io.SEEK_CUR:
            offset += self._position
        self._position = self._n_copied
        while whence == io.SEEK_END or self._n_copied < offset:
            if not self.read(READ_BYTES):
                break
        if whence == io.SEEK_END:
            offset += self._n_copied
        self._position = offset
        return offset

    @override
    def readinto(self, buffer: Any) -> int:
        if self._position < self._n_copied:
            self._copy.seek(self._position)
            data = self._copy.read(len(buffer))
        else:
            data = self._read_pipe(len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    @override
    def close(self) -> None:
        self._copy.close()
        super().close()

    def _read_pipe(self, size: int) -> bytes:
        data = self._pipe.read(size)
        if not isinstance(data, bytes):
            raise QuantizeError("is open as text; open it in binary mode")
        if self._is_copying:
            self._copy.seek(self._n_copied)
            self._n_copied += self._copy.write(data)
        return data


def rewindable(pipe: Any) -> IO[bytes]:
    """Return a buffered, seekable file that reads from any binary one."""
    return io.BufferedReader(RewindablePipe(pipe))
