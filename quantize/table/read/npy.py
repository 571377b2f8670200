"""Reading NumPy's `.npy` files. A plain file is mapped into memory. A pipe or a compressed file is read whole, once."""

import weakref
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from quantize.compressed import unzipped
from quantize.table.read.array import ArraySource, ArrayTable, check_array
from quantize.table.read.errors import reporting_damage


class Source(ArraySource):
    """An `.npy` file."""

    # A mapping serves again while it is in use, so that its pages count once. To keep it would keep the file open.
    _mapping: weakref.ref[NDArray[Any]] | None = None

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_mapping": None}  # a worker maps the file for itself

    def open_table(self) -> ArrayTable:
        """Return the table that is held or still mapped, or else open the file."""
        if self.held is not None:
            return self.held
        mapping = self._mapping() if self._mapping else None
        if mapping is not None:
            return ArrayTable(np.asarray(mapping))

        problem = "is a damaged .npy file, or holds Python objects"
        with self.input.open() as file, reporting_damage(problem, ValueError, EOFError, SyntaxError, TypeError):
            stream = unzipped(file)
            _check_header(stream)
            if stream is file and self.input.path is not None:
                mapping = np.load(self.input.path, mmap_mode="r")
                self._mapping = weakref.ref(mapping)
                return ArrayTable(np.asarray(mapping))
            self.held = ArrayTable(np.lib.format.read_array(unzipped(file)))
            return self.held


def _check_header(stream: IO[bytes]) -> None:
    """Refuse an array that is no table, before any of its values are read."""
    if np.lib.format.read_magic(stream) == (1, 0):
        shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
    else:
        shape, _, dtype = np.lib.format.read_array_header_2_0(stream)
    check_array(shape, dtype)
