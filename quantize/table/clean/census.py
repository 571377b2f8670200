"""What a table's batches add up to, and the rules that need the whole of it: footers, totals, gaps and codes."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from quantize.arrays import Floats, Rows
from quantize.errors import QuantizeError
from quantize.kernels.text import records
from quantize.table.read import Batch, LineError, Surroundings, last_row_with_a_value

TOTAL_TOLERANCE = 0.01  # a total may have been rounded
MAX_FOOTER_LINES = 50  # a longer footer that also outnumbers the rows is more likely the real table

# Numbers that people and instruments write for "no value": runs of nines, and the ends of number types.
_NINES = [float("9" * whole + "." + "9" * fraction) for whole in range(2, 11) for fraction in range(5)]
_CODES = [-code for code in _NINES] + [code for code in _NINES if code >= 999]
_CODES += [
    -999.25,
    -7777,
    -8888,
    -32767,
    -32768,
    32767,
    -2147483647,
    -2147483648,
    2147483647,
    9.96921e36,
    9.969209968386869e36,
]
_CODES += [sign * size for sign in (1, -1) for size in (1e20, 1e30, 1e38, 9.9e37, 3.4028235e38, 3.4028234663852886e38)]
CODES = np.unique([_CODES, np.array(_CODES, np.float32)])
FAR_RANGES = 3  # a code is far outside its column if this many times the range of the rest lies between them
SURE_NEGATIVE_CODE = -999  # from here down, it is enough that the rest are not negative


@dataclass
class ColumnStats:
    """Arrays of (parsed columns,). `low` and `high` leave out the likely codes, which `codes` bracket."""

    sums: Floats
    missing: Floats
    low: Floats
    high: Floats
    low_code: Floats
    high_code: Floats

    @staticmethod
    def of(values: Rows) -> ColumnStats:
        sums, missing = np.zeros((2, values.shape[1]))
        (low, low_code), (high, high_code) = (np.full((2, values.shape[1]), end) for end in (np.inf, -np.inf))
        records.summarize_columns(values, sums, missing, low, high)
        ends = np.stack([low, high])
        for place in np.flatnonzero((CODES[np.searchsorted(CODES, ends).clip(max=len(CODES) - 1)] == ends).any(axis=0)):
            column = values[:, place].astype(np.float64)
            coded = np.isin(column, CODES)
            rest, codes = column[~coded & ~np.isnan(column)], column[coded]
            low[place], high[place] = rest.min(initial=np.inf), rest.max(initial=-np.inf)
            low_code[place], high_code[place] = codes.min(), codes.max()
        return ColumnStats(sums, missing, low, high, low_code, high_code)

    def __add__(self, other: ColumnStats) -> ColumnStats:
        return ColumnStats(
            self.sums + other.sums,
            self.missing + other.missing,
            np.minimum(self.low, other.low),
            np.maximum(self.high, other.high),
            np.minimum(self.low_code, other.low_code),
            np.maximum(self.high_code, other.high_code),
        )

    def check_codes(self, names: Sequence[str], places: Sequence[int]) -> None:
        """Refuse a likely code for no value that lies far outside the rest of one of these columns."""
        for place in np.asarray(places)[(np.isfinite(self.low_code) & np.isfinite(self.low))[list(places)]]:
            low, high = self.low[place], self.high[place]
            far = max(FAR_RANGES * (high - low), abs(low), abs(high))
            for code in (self.low_code[place], self.high_code[place]):
                if max(low - code, code - high) > far or code <= SURE_NEGATIVE_CODE < 0 <= low:
                    shown = (
                        f"{code:.7g}"
                        if float(np.float32(f"{code:.7g}")) == code
                        else repr(float(code)).removesuffix(".0")
                    )
                    raise QuantizeError(
                        f"column {names[place]} holds {shown}, far outside its other values; "
                        f"say --missing {shown} if that means no value, or --missing '' if it is one"
                    )


@dataclass
class Census:
    """Some consecutive batches, less their numbers. Lines count from the first of them."""

    n_rows: int = 0
    n_empty: int = 0  # rows with no value at all
    n_complete: int = 0  # rows with every value
    stats: ColumnStats | None = None
    last: Floats | None = None  # the last row that has a value
    says_total: bool | None = None  # of that row; None if the source has no totals
    surroundings: Surroundings = field(default_factory=Surroundings)
    fault: QuantizeError | None = None  # that ended the reading

    @staticmethod
    def of(batch: Batch) -> Census:
        values = batch.values
        census = Census(len(values), 0, len(values), ColumnStats.of(values), None, batch.says_total, batch.surroundings)
        if census.stats and census.stats.missing.any():
            gaps = np.count_nonzero(np.isnan(values), axis=1)
            census.n_empty, census.n_complete = int((gaps == values.shape[1]).sum()), int((gaps == 0).sum())
        last = last_row_with_a_value(values)
        census.last = values[last].astype(np.float64) if last >= 0 else None
        return census

    def add(self, later: Census) -> None:
        """Count the batches that follow. Raises their fault, or that of text which turns out not to be a footer."""
        mine, theirs = self.surroundings, later.surroundings
        footer = mine.footer or (theirs.footer and theirs.footer.moved(mine.lines))
        inside = theirs.footer_needs_blank and not mine.footer and mine.ends_blank is False
        if footer and (inside or (mine.footer and (later.last is not None or later.fault))):
            raise footer
        if later.fault:
            raise later.fault.moved(mine.lines) if isinstance(later.fault, LineError) else later.fault
        self.surroundings = Surroundings(
            mine.lines + theirs.lines,
            mine.commented_rows + theirs.commented_rows,
            mine.ends_blank if theirs.ends_blank is None else theirs.ends_blank,
            footer,
            mine.footer_needs_blank or (theirs.footer_needs_blank and mine.ends_blank is None),
            mine.footer_lines + theirs.footer_lines,
            mine.has_decimal_mark or theirs.has_decimal_mark,
            mine.is_irregular or theirs.is_irregular,
        )
        self.n_rows, self.n_empty = self.n_rows + later.n_rows, self.n_empty + later.n_empty
        self.n_complete += later.n_complete
        self.stats = self.stats + later.stats if self.stats and later.stats else self.stats or later.stats
        if later.last is not None:
            self.last, self.says_total = later.last, later.says_total

    def check_footer(self) -> None:
        footer = self.surroundings.footer
        if footer and self.surroundings.footer_lines > max(MAX_FOOTER_LINES, self.n_rows):
            raise footer

    def ends_in_total(self) -> bool:
        """Whether the last row that has a value says that it is a total, and its numbers bear that out."""
        last, stats, others = self.last, self.stats, self.n_rows - self.n_empty - 1
        if last is None or stats is None or not self.says_total or others < 2:
            return False
        rest, size = stats.sums - last, np.abs(last)
        # A firm may be called Total. A real one sums a column, or else averages or tops every column.
        known = ~np.isnan(last)
        sums = (np.abs(rest - last) <= TOTAL_TOLERANCE * size) & (last != 0)
        averages = np.abs(rest / others - last) <= TOTAL_TOLERANCE * size
        return bool(sums.any() or averages[known].all() or (last >= stats.high)[known].all())
