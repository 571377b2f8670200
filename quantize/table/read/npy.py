"""NumPy's `.npy` files."""

import weakref
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np

from quantize.errors import QuantizeError
from quantize.inputs import unzipped
from quantize.table.read.array import ArraySource, ArrayTable, check_array


class Source(ArraySource):
    _unzipped: ArrayTable | None = None  # a table that cannot be mapped is read once
    # A mapping serves again while it is in use, so that its pages count once. To keep it would keep the file open.
    _mapped: Callable[[], Any] | None = None

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_mapped": None}  # a worker maps the file for itself

    def table(self) -> ArrayTable:
        if self._unzipped is not None:
            return self._unzipped
        if self._mapped and (mapped := self._mapped()) is not None:
            return ArrayTable(np.asarray(mapped))
        with self.input.open() as file:
            try:
                stream = unzipped(file)
                first_version = np.lib.format.read_magic(stream) == (1, 0)
                read_header = (
                    np.lib.format.read_array_header_1_0 if first_version else np.lib.format.read_array_header_2_0
                )
                shape, _, dtype = read_header(stream)
                check_array(shape, dtype)
                if stream is file and self.input.path is not None:
                    self._mapped = weakref.ref(mapped := np.load(self.input.path, mmap_mode="r"))
                    return ArrayTable(np.asarray(mapped))
                self._unzipped = ArrayTable(np.lib.format.read_array(unzipped(file)))
            except QuantizeError:
                raise
            except (ValueError, EOFError, SyntaxError, TypeError, zlib.error) as error:
                cause = str(error).splitlines()[0]
                raise QuantizeError(f"is a damaged .npy file, or holds Python objects ({cause})") from None
        return self._unzipped

    def bytes_per_row(self) -> float | None:
        mapped = self._unzipped is None and self.input.path is not None
        return self.input.path.stat().st_size / self.n_rows if mapped and self.input.path else None
