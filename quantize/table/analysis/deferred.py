"""A description of the clusters that is made only once somebody wants it."""

from collections.abc import Callable, Sequence
from typing import Any

from quantize.compare import Record
from quantize.errors import QuantizeError
lazy from quantize.table.analysis.segments import Segments


class DeferredSegments:
    """Holds what it takes to describe the clusters, which may be the whole input, until that has been done."""

    def __init__(self, segments: Segments | None = None, make: Callable[[], Segments] | None = None) -> None:
        self._segments = segments
        self._make = make
        self.record_index: int | None = None  # of the report's record that has the description, if one does

    def get(self) -> Segments | None:
        """Return the description, or None if the clusters have none. Raises QuantizeError if the input is gone."""
        if self._make is not None:
            self._segments = self._make()
            self._make = None
        return self._segments

    def get_if_possible(self) -> Segments | None:
        """Return `get`, or None in place of its error."""
        try:
            return self.get()
        except QuantizeError:
            return None

    def added_to(self, records: Sequence[Record]) -> list[Record]:
        """Return a run's records as a report has them."""
        report = list(records)
        if self.record_index is not None:
            segments = self.get_if_possible()
            if segments is not None:
                report[self.record_index] = report[self.record_index] | {"segments": segments.records()}
        return report

    def __getstate__(self) -> dict[str, Any]:
        """Return the description itself, so that a pickled model never holds the rows."""
        return vars(self) | {"_segments": self.get_if_possible(), "_make": None}
