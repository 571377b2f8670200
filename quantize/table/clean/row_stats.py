"""What a run of rows adds up to, and the rule for footers, which needs the end of a source."""

from collections.abc import Iterable

import numpy as np

from quantize.arrays import Labels
from quantize.errors import QuantizeError
from quantize.table.clean.column_stats import ColumnStats
from quantize.table.clean.totals import NO_ROWS, Claims, claims_of_batch, find_totals
from quantize.table.read.batch import Batch, LineSummary
from quantize.table.read.errors import LineError
from quantize.table.read.source import TableSource

MAX_FOOTER_LINES = 50  # a longer footer that also outnumbers the rows is more likely the real table


class RowStats:
    """A summary of some consecutive batches, small enough to send from a worker. Lines count from the first batch."""

    def __init__(self, *, error: QuantizeError | None = None) -> None:
        """Start with no rows."""
        self.n_rows = 0
        self.n_empty = 0  # rows with no value at all
        self.columns: ColumnStats | None = None  # None until there is a batch
        self.last_row = -1  # the index of the last row that has a value
        self.claims: list[Claims] = []  # of rows to be totals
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
        stats.line_summary = batch.line_summary
        stats.last_row = len(values) - 1
        if stats.columns.n_missing.any():
            with_values = np.flatnonzero(~np.isnan(values).all(axis=1))
            stats.n_empty = len(values) - len(with_values)
            stats.last_row = int(with_values.max(initial=-1))
        stats.claims = claims_of_batch(values, batch.claims, stats.columns, last_row=stats.last_row)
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
        return self.last_row >= 0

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
        if later.has_values:
            self.last_row = self.n_rows + later.last_row
        for claims in later.claims:
            self.claims.append(claims if self.columns is None else claims.moved(self.n_rows, self.columns))
        self.add_rows(later)

    def add_rows(self, later: RowStats) -> None:
        """Add only the rows of other stats, which may be those of another source."""
        self.n_rows += later.n_rows
        self.n_empty += later.n_empty
        if self.columns is None:
            self.columns = later.columns
        elif later.columns is not None:
            self.columns = self.columns.merged(later.columns)

    def _rules_out_footer(self, later: RowStats) -> bool:
        """Return whether text that was taken for a footer, here or in the `later` batches, is inside the table."""
        if self.line_summary.footer:
            return later.has_values or later.error is not None
        return later.line_summary.footer_needs_blank and self.line_summary.ends_blank is False

    def finish(self) -> None:
        """Raise the error of a footer that is too long, once the whole source has been added."""
        footer = self.line_summary.footer
        if footer and self.line_summary.footer_lines > max(MAX_FOOTER_LINES, self.n_rows):
            raise footer

    def find_totals(self) -> Labels:
        """Return the indices of the rows that say that they are totals or means of others, and are."""
        if self.columns is None:
            return NO_ROWS
        return find_totals(self.claims, self.n_rows, self.columns, last_row=self.last_row)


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
