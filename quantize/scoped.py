"""Settings of other libraries that belong to the whole process, changed only while we need them."""

import threading
from collections.abc import Callable


class ScopedSetting:
    """A context manager that any number of threads may be inside. The first makes a change, and the last undoes it."""

    def __init__(self, apply: Callable[[], Callable[[], object]]) -> None:
        """`apply` makes the change, and returns a function that undoes it."""
        self._apply = apply
        self._lock = threading.Lock()
        self._n_inside = 0

    def __enter__(self) -> None:
        with self._lock:
            if self._n_inside == 0:
                self._undo = self._apply()
            self._n_inside += 1

    def __exit__(self, *_error: object) -> None:
        with self._lock:
            self._n_inside -= 1
            if self._n_inside == 0:
                self._undo()
