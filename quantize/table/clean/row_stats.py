"""What a run of rows adds up to, and the two rules that need the end of a source: footers and totals."""

from collections.abc import Iterable

import numpy as np

from quantize.arrays import Floats
from quantize.errors import QuantizeError
from quantize.table.clean.column_stats import ColumnStats
from quantize.table.read.batch import Batch, LineSummary
from quantize.table.read.errors import LineError
from quantize.table.read.source import TableSource
from quantize.table.read.totals import last_row_with_a_value

TOTAL_TOLERANCE = 0.01  # as a share of a total, which may have been rounded
MIN_TOTALED_ROWS = 2
MAX_FOOTER_LINES = 50  # a longer footer that also outnumbers the rows is more likely the real table


class RowStats:
    """A summary of some consecutive batches, small enough to send from a worker. Lines count from the first batch."""

    def __init__(self, *, error: QuantizeError | None = None) -> None:
        """Start with no rows."""
        self.n_rows = 0
        self.n_empty = 0  # rows with no value at all
        self.columns: ColumnStats | None = None  # None until there is a batch
        self.last_values: Floats | None = None  # (parsed columns,) the last row that has a value
        self.says_total: bool | None = None  # whether that row's text calls it a total; None if no row can be one
        self.line_summary = LineSummary()  # the lines that are not rows
        self.error = error  # that ended the reading

    @staticmethod
    def above_rows(source: TableSource) -> RowStats:
        """Return the stats of what stands before a source's first piece."""
        stats = RowStats()
        stats.line_summary = source.lines_above_rows()._replace(ends_blank=False)
        return stats

    @staticmethod
    def of(batch: Batch) -> RowStats:
        """Return the stats of one batch."""
        values = batch.values
        stats = RowStats()
        stats.n_rows = len(values)
        stats.columns = ColumnStats.of(values)
        stats.says_total = batch.says_total
        stats.line_summary = batch.line_summary
        if stats.columns.n_missing.any():
            stats.n_empty = int(np.isnan(values).all(axis=1).sum())
        last_row = last_row_with_a_value(values)
        if last_row >= 0:
            stats.last_values = values[last_row].astype(np.float64)
        return stats

    @staticmethod
    def joined(parts: Iterable[RowStats]) -> RowStats:
        """Return the stats of consecutive parts, as far as the first error, which they then hold."""
        stats = RowStats()
        try:
            for part in parts:
                stats.add(part)
        except QuantizeError as error:
            stats.error = error
        return stats

    @property
    def has_values(self) -> bool:
        return self.last_values is not None

    def add(self, later: RowStats) -> None:
        """Add the batches that come next. Raises their error, or that of text which turns out not to be a footer."""
        line_summary = _joined_line_summaries(self.line_summary, later.line_summary)
        if line_summary.footer and self._rules_out_footer(later):
            raise line_summary.footer
        if isinstance(later.error, LineError):
            raise later.error.moved(self.line_summary.lines)
        if later.error is not None:
            raise later.error

        self.line_summary = line_summary
        self.add_rows(later)

    def add_rows(self, later: RowStats) -> None:
        """Add only the rows of other stats, which may be those of another source."""
        self.n_rows += later.n_rows
        self.n_empty += later.n_empty
        if self.columns is None:
            self.columns = later.columns
        elif later.columns is not None:
            self.columns = self.columns.merged(later.columns)
        if later.has_values:
            self.last_values = later.last_values
            self.says_total = later.says_total

    def _rules_out_footer(self, later: RowStats) -> bool:
        """Return whether text that was taken for a footer, here or in the `later` batches, is inside the table."""
        if self.line_summary.footer:
            return later.has_values or later.error is not None
        return later.line_summary.footer_needs_blank and self.line_summary.ends_blank is False

    def finish(self, source: TableSource) -> None:
        """Settle what had to wait until the whole source was added. Raises the error of a footer that is too long."""
        footer = self.line_summary.footer
        if footer and self.line_summary.footer_lines > max(MAX_FOOTER_LINES, self.n_rows):
            raise footer
        # Some sources do not read a row's text with its numbers, so they are asked, but only if the answer matters.
        if self.says_total is False and self._last_row_totals_the_rest():
            self.says_total = source.last_row_says_total()

    def ends_in_total(self) -> bool:
        """Return whether the last row that has a value says that it is a total, and its numbers bear that out."""
        return bool(self.says_total) and self._last_row_totals_the_rest()

    def _last_row_totals_the_rest(self) -> bool:
        """Return whether the last row sums a column, or else averages or tops every column that it fills.

        Its name alone is not enough, since a firm may be called Total.
        """
        last = self.last_values
        n_others = self.n_rows - self.n_empty - 1
        if last is None or self.columns is None or n_others < MIN_TOTALED_ROWS:
            return False
        other_sums = self.columns.sums - last
        tolerance = TOTAL_TOLERANCE * np.abs(last)
        is_sum = (np.abs(other_sums - last) <= tolerance) & (last != 0)
        is_mean = np.abs(other_sums / n_others - last) <= tolerance
        is_maximum = last >= self.columns.high
        is_filled = ~np.isnan(last)
        return bool(is_sum.any() or is_mean[is_filled].all() or is_maximum[is_filled].all())


def _joined_line_summaries(earlier: LineSummary, later: LineSummary) -> LineSummary:
    """Return what two consecutive stretches of text hold besides rows."""
    footer = earlier.footer
    if footer is None and later.footer is not None:
        footer = later.footer.moved(earlier.lines)
    has_only_comments = earlier.ends_blank is None
    return LineSummary(
        lines=earlier.lines + later.lines,
        commented_rows=earlier.commented_rows + later.commented_rows,
        ends_blank=earlier.ends_blank if later.ends_blank is None else later.ends_blank,
        footer=footer,
        footer_needs_blank=earlier.footer_needs_blank or (later.footer_needs_blank and has_only_comments),
        footer_lines=earlier.footer_lines + later.footer_lines,
        has_decimal_mark=earlier.has_decimal_mark or later.has_decimal_mark,
        is_irregular=earlier.is_irregular or later.is_irregular,
    )
