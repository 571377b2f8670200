"""What a run wants for each row, and in which form."""

from typing import NamedTuple

from quantize.formats import Emit

_ADDED_COLUMNS = {
    "labels": ("cluster",),
    "distances": ("cluster", "distance"),
    "members": ("cluster", "count"),
}


class RowOutput(NamedTuple):
    """The output of a table run, as labeling and writing see it."""

    emit: Emit
    format: str
    is_joined: bool  # all the inputs go to one output, under one header
    keep_labels: bool  # the result holds every row's label, and its distance if that is emitted
    is_for_terminal: bool = False  # the numbers that are added to the rows get only a few digits

    @property
    def writes_rows(self) -> bool:
        """Whether the input's rows are written with columns added, and not the centroid table or a bare array."""
        return self.emit != "table" and self.format != "npy"

    @property
    def needs_labels(self) -> bool:
        """Whether the rows' labels are written or kept."""
        return self.emit != "table" or self.keep_labels

    @property
    def holds_labels(self) -> bool:
        """Whether every row's label is held in memory. An array's header has its length, so it cannot be streamed."""
        return self.keep_labels or (self.emit in ("labels", "distances") and not self.writes_rows)

    @property
    def added_columns(self) -> tuple[str, ...]:
        """The names of the columns that are added to each row that is written."""
        return _ADDED_COLUMNS[self.emit]

    def sources_by_output(self, n_sources: int) -> list[range]:
        """Return, for each output, the indices of the sources whose rows go to it."""
        if self.is_joined or self.emit == "table":
            return [range(n_sources)]
        return [range(index, index + 1) for index in range(n_sources)]
