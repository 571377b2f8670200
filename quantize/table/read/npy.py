"""Reading NumPy's `.npy` files. A plain file is mapped into memory. A pipe or a compressed file is read whole, once."""

import weakref
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from quantize.compressed import unzipped
from quantize.errors import QuantizeError
from quantize.table.read.array import ArraySource, ArrayTable, check_array


class Source(ArraySource):
    """An `.npy` file."""

    _loaded: ArrayTable | None = None  # if the file cannot be mapped
    # A mapping serves again while it is in use, so that its pages count once. To keep it would keep the file open.
    _mapping: weakref.ref[NDArray[Any]] | None = None

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_mapping": None}  # a worker maps the file for itself

    def open_table(self) -> ArrayTable:
        """Return the table that is loaded or still mapped, or else open the file."""
        if self._loaded is not None:
            return self._loaded
        mapping = self._mapping() if self._mapping else None
        if mapping is not None:
            return ArrayTable(np.asarray(mapping))

        with self.input.open() as file:
            try:
                return self._map_or_load(file)
            except QuantizeError:  # which is a ValueError too
                raise
            except (ValueError, EOFError, SyntaxError, TypeError) as error:
                cause = str(error).splitlines()[0]
                raise QuantizeError(f"is a damaged .npy file, or holds Python objects ({cause})") from None

    def bytes_per_row(self) -> float | None:
        if self._loaded is not None or self.input.path is None:
            return None
        return self.input.path.stat().st_size / self.n_rows

    def _map_or_load(self, file: IO[bytes]) -> ArrayTable:
        stream = unzipped(file)
        _check_header(stream)
        if stream is file and self.input.path is not None:
            mapping = np.load(self.input.path, mmap_mode="r")
            self._mapping = weakref.ref(mapping)
            return ArrayTable(np.asarray(mapping))
        self._loaded = ArrayTable(np.lib.format.read_array(unzipped(file)))
        return self._loaded


def _check_header(stream: IO[bytes]) -> None:
    """Refuse an array that is no table, before any of its values are read."""
    if np.lib.format.read_magic(stream) == (1, 0):
        shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
    else:
        shape, _, dtype = np.lib.format.read_array_header_2_0(stream)
    check_array(shape, dtype)
