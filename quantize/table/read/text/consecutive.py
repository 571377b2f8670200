"""Deciding whether a first line of consecutive whole numbers, such as 0,1,2,3, names the columns or is data."""

import re
from collections.abc import Sequence
from itertools import pairwise

from quantize.table.read.text.cells import parse

YEARS = range(1900, 2101)
MAX_YEAR_STEP = 10  # between years that name columns

# Data can run 1, 2, 3 by chance, so a short run needs more evidence to be taken for names.
LONG_RUN = 4  # from this many numbers on, a run is long
MIN_ROWS_UNDER_THREE = 20  # a run of three counts as long above this many rows
MIN_FRACTIONS = 6  # any run is names above this many cells, if none of them is a whole number

# A run that lies among the other rows' numbers is data, if a row has at least this chance of being a run.
LEAST_CHANCE = 1e-6
LEAST_CHANCE_FROM_ZERO = 2e-3  # which is higher, since pandas heads every table of unnamed columns 0, 1, 2


def is_small_whole_number(cell: str) -> bool:
    """Return whether a cell is up to five digits, and nothing else."""
    return re.fullmatch("[0-9]{1,5}", cell) is not None


def are_years(cells: Sequence[str]) -> bool:
    """Return whether the cells are years, which rise as those that name columns do."""
    return are_rising(cells, MAX_YEAR_STEP) and all(map(is_year, cells))


def is_year(cell: str) -> bool:
    return is_small_whole_number(cell) and int(cell) in YEARS


def are_rising(cells: Sequence[str], max_step: int = 1) -> bool:
    """Return whether the cells are small whole numbers that rise by at most `max_step`: by default, consecutive."""
    if not all(map(is_small_whole_number, cells)):
        return False
    return all(0 < int(after) - int(before) <= max_step for before, after in pairwise(cells))


def is_long_run(cells: Sequence[str]) -> bool:
    """Return whether a row runs as 1, 2, 3, 4 does, and so might be either names or data."""
    return len(cells) >= LONG_RUN and are_rising(cells)


def run_is_header(run: list[str], rows_below: list[list[str]], missing: frozenset[str]) -> bool:
    """Return whether consecutive numbers are too unlike the rows below them to be data.

    `rows_below` have only the columns of the run.
    """
    cells_below = [cell for row in rows_below for cell in row if cell not in missing]
    has_whole_numbers = any(cell.lstrip("-").isdigit() for cell in cells_below)
    if len(cells_below) >= MIN_FRACTIONS and not has_whole_numbers:
        return True

    is_long = len(run) >= LONG_RUN or (len(run) == LONG_RUN - 1 and len(rows_below) >= MIN_ROWS_UNDER_THREE)
    has_other_values = not set(cells_below) <= set(run)
    runs_are_rare = sum(map(are_rising, rows_below)) < len(rows_below) / 2
    return is_long and has_other_values and runs_are_rare and not _could_be_chance(run, cells_below)


def _could_be_chance(run: list[str], cells_below: list[str]) -> bool:
    """Return whether a run could well be one more row, were cells drawn evenly from the levels that the others have."""
    numbers = filter(None, (parse(cell, ".") or parse(cell, ",") for cell in cells_below))
    values = sorted({value for value, _unit in numbers})
    first = int(run[0])
    last = int(run[-1])
    if not values or first < values[0] - 1 or last > values[-1] + 1:
        return False

    step = min([1.0, *(after - before for before, after in pairwise(values))])
    span = max(values[-1], last) - min(values[0], first)
    n_levels = 1 + span / step
    chance = (1 / n_levels) ** (len(run) - 1)  # each cell after the first must hit one level
    return chance >= (LEAST_CHANCE_FROM_ZERO if first == 0 else LEAST_CHANCE)
