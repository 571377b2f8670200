"""Judging from a sample of cells whether a column holds numbers, and how it writes them.

A sample is some of one column's cells that are not missing.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from quantize.errors import QuantizeError
from quantize.table.columns import Column, holds_dates
from quantize.table.identifiers import holds_identifiers
from quantize.table.read.text import cells

FRACTION_VOTES = 100  # a mark before a fraction is far better evidence than one that groups thousands
MAX_LEVELS = 12  # a column with more different values than this is a measure, and a word in it is a slip

Sample = Sequence[str]


class Notation(NamedTuple):
    """How one column's numbers are written."""

    decimal: str
    unit: str  # the currency or measure that they may carry, or ""
    may_group: bool  # an ambiguous cell, such as 1,234, groups thousands; otherwise it is a fault


class DecimalMark(NamedTuple):
    """A decimal point or comma."""

    mark: str
    is_sure: bool  # the user said so, or some cell reads under no other mark


def judge_column(name: str, sample: Sample) -> Column:
    """Return a column with its kind. It is text unless at least half of its sample is meant as numbers."""
    if not sample:
        return Column(name, "blank")
    n_numbers = sum(cells.is_meant_as_number(cell) for cell in sample)
    if n_numbers < len(sample) / 2:
        return Column(name, "text")
    if holds_dates(name, sample):
        return Column(name, "date")
    has_word_level = len(sample) - n_numbers > 1 and len(set(sample)) <= min(MAX_LEVELS, len(sample) / 2)
    return Column(name, "number", is_identifier=holds_identifiers(name, sample), has_word_level=has_word_level)


def usual_unit(sample: Sample, decimal: str) -> str:
    """Return the currency or measure that most of a column's numbers carry. One 5% among plain numbers is a slip."""
    numbers = filter(None, (cells.parse(cell, decimal) for cell in sample))
    units = Counter(unit for value, unit in numbers if value != 0 or unit)  # a bare 0 suits any unit
    return units.most_common(1)[0][0] if units else ""


def may_group(sample: Sample, decimal: str) -> bool:
    """Return whether an ambiguous cell groups thousands in a column. Alone among fractions, it is likelier a slip."""
    group_mark = cells.other_mark(decimal)
    grouped = [cell for cell in sample if group_mark in cell]
    has_fractions = any(decimal in cell for cell in sample)
    return not has_fractions or len(grouped) > 1 or not all(map(cells.is_ambiguous, grouped))


def detect_decimal_mark(samples: Sequence[Sample], delimiter: str, user_decimal: str | None) -> DecimalMark:
    """Return the decimal mark of some columns, or the user's. Each cell that reads under only one mark votes for it.

    Raises QuantizeError if only cells like 1,234 have a mark, and nothing else tells.
    """
    if user_decimal:
        return DecimalMark(user_decimal, is_sure=True)
    votes: Counter[str] = Counter()
    ambiguous = ""  # a cell that reads under both marks; one with a comma, if there is any
    for cell in (cell for sample in samples for cell in sample if "." in cell or "," in cell):
        marks = [mark for mark in ".," if cells.parse(cell, mark) is not None]
        if len(marks) == 1:
            (mark,) = marks
            votes[mark] += FRACTION_VOTES if mark in cell else 1
        elif marks and ("," in cell or not ambiguous):
            ambiguous = cell
    if votes:
        return DecimalMark(votes.most_common(1)[0][0], is_sure=True)
    return DecimalMark(_guess_mark(ambiguous, samples, delimiter), is_sure=False)


def _guess_mark(ambiguous: str, samples: Sequence[Sample], delimiter: str) -> str:
    """Return the likelier decimal mark, where the only cells that have a mark are like the `ambiguous` one."""
    if "," not in ambiguous or delimiter == ",":
        return "."
    if delimiter == ";":
        return ","
    same_column = (cell for sample in samples if ambiguous in sample for cell in sample)
    if any(re.fullmatch(r"\D*\d+\D*", cell) for cell in same_column):
        return "."  # 999 beside 1,234: fixed decimals would have shown in both
    raise QuantizeError(f"{ambiguous} may hold a decimal comma or group thousands; say --decimal , or --decimal .")
