"""Choosing from a sample of rows how the mixed metric treats each column, and telling the user."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from quantize.arrays import Floats
from quantize.table.encoding import MISMATCH, OTHER, Amount, Category, Encoding, to_log_scale
from quantize.table.features.cells import Cells
from quantize.table.features.texts import Texts, ValueCounts
from quantize.text import listed

SAMPLE_ROWS = 100_000  # with so many, a mean is good to 0.003 standard deviations

# The bulk of a column lacks this share of its weight at each end, or its one farthest row. A group that is larger can
# be a segment, so it is never taken for outliers.
TAIL_SHARE = 0.005
TAIL_ROWS = 1.5
OUTLIER_MARGIN = 0.5  # of the bulk's range; for a normal column, outliers then begin at 5 standard deviations

MIN_SKEW = 1  # from here on, a distribution is commonly called highly skewed
MIN_SKEW_IF_WIDE = 0.5  # from here moderately, which is enough for a column
WIDE_RATIO = 20  # whose large values are so many times its small ones, as ages are not
MIN_SKEW_OF_SIZES = 2  # for amounts of both signs; the sizes of normal ones have 1, and of exponential ones 2
KNEE_QUANTILE = 0.01  # of the sizes that are not 0. So counts get log(1 + x), and no unit changes the result


class ChosenEncoding(NamedTuple):
    """An encoding, and the columns that it has no use for."""

    encoding: Encoding
    left_out: dict[str, str]  # the reason, by the column's name


def choose_encoding(sample: Cells, names: Sequence[str], *, are_chosen: bool) -> ChosenEncoding:
    """Return the encoding for a sample's columns, in the order of their `names`.

    If they `are_chosen` by the user, only a column with no value at all is left out.
    """
    has_cell = {name: ~np.isnan(values) for name, values in sample.amounts.items()}
    has_cell |= {name: texts.indices >= 0 for name, texts in sample.categories.items()}
    n_rows = np.count_nonzero(np.any(list(has_cell.values()), axis=0))

    columns = []
    left_out = {}
    for name in names:
        n_cells = np.count_nonzero(has_cell[name])
        column: Amount | Category | str
        if not n_cells or (2 * n_cells < n_rows and not are_chosen):
            column = "mostly empty"
        elif name in sample.categories:
            column = _choose_category(name, sample.categories[name], sample.weights, is_chosen=are_chosen)
        else:
            is_known = has_cell[name]
            column = _choose_amount(name, sample.amounts[name][is_known], sample.weights[is_known])
            if column.low == column.high and not are_chosen:
                column = "the same in every row"
        if isinstance(column, str):
            left_out[name] = column
        else:
            columns.append(column)
    return ChosenEncoding(Encoding(tuple(columns)), left_out)


def _choose_category(name: str, texts: Texts, weights: Floats, *, is_chosen: bool) -> Category | str:
    """Return the category that some cells are, or else the reason that they are none."""
    counts = ValueCounts.of(texts, weights)
    if not is_chosen:
        reason = "the same in every row" if len(counts.values) == 1 else counts.why_no_category()
        if reason:
            return reason
    has_others = not math.isclose(counts.weights.sum(), counts.total_weight)
    return Category(name, (*counts.values, OTHER) if has_others else tuple(counts.values))


def _choose_amount(name: str, values: Floats, weights: Floats) -> Amount:
    """Return the scale for a column's (n,) values, which have no gaps."""
    tail = min(max(TAIL_SHARE, TAIL_ROWS / len(values)), 1 / 2)
    ends = _quantiles(values, weights, [tail, 1 - tail])
    bulk = values.clip(*ends)
    if np.isin(bulk, ends).all():
        return _as_flag(name, values, weights, ends)

    knee = _choose_knee(bulk, weights)
    first, last = to_log_scale(ends, knee).tolist()
    margin = OUTLIER_MARGIN * (last - first)
    scaled = to_log_scale(values, knee).clip(first - margin, last + margin)
    mean = float(np.average(scaled, weights=weights))
    in_ranges = (scaled - mean) / (last - first)  # whose squares neither overflow nor vanish
    spread = math.sqrt(np.average(in_ranges**2, weights=weights)) * (last - first)
    return Amount(name, mean=mean, spread=spread, low=first - margin, high=last + margin, knee=knee)


def _as_flag(name: str, values: Floats, weights: Floats, ends: Floats) -> Amount:
    """Return the scale for a column whose bulk has only the values at its two `ends`, such as 0 and 1.

    It counts as a category of two values does. Divided by its standard deviation, a rare flag would outweigh all else.
    """
    low, high = ends.tolist()
    if low == high or len(values) * TAIL_SHARE < TAIL_ROWS:  # then the bulk is no guide to what is an outlier
        low = float(values.min())
        high = float(values.max())
    mean = float(np.average(values.clip(low, high), weights=weights))
    return Amount(name, mean=mean, spread=(high - low) / math.sqrt(MISMATCH) or 1.0, low=low, high=high)


def _choose_knee(values: Floats, weights: Floats) -> float:
    """Return the knee of a log scale for values with a long tail, or 0 if they are better left as they are."""
    sizes = np.abs(values)
    has_both_signs = values.min() < 0 < values.max()
    skew = _skew(sizes, weights)
    if skew < (MIN_SKEW_OF_SIZES if has_both_signs else MIN_SKEW_IF_WIDE):
        return 0
    # With a low knee, the sign alone would part profits from losses.
    quantile = 1 / 2 if has_both_signs else KNEE_QUANTILE
    (knee,) = _quantiles(sizes[sizes > 0], weights[sizes > 0], [quantile]).tolist()
    if skew < MIN_SKEW and sizes.max() < WIDE_RATIO * knee:
        return 0
    return float(knee) if abs(_skew(to_log_scale(sizes, knee), weights)) < skew else 0


def _quantiles(values: Floats, weights: Floats, shares: list[float]) -> Floats:
    return np.asarray(np.quantile(values, shares, weights=weights, method="inverted_cdf"))


def _skew(values: Floats, weights: Floats) -> float:
    offsets = values - np.average(values, weights=weights)
    offsets /= np.abs(offsets).max() or 1
    squares = offsets * offsets
    variance = float(np.average(squares, weights=weights))
    return float(np.average(squares * offsets, weights=weights)) / (variance**1.5 or 1)


def treatment_notices(encoding: Encoding, left_out: Mapping[str, str]) -> list[str]:
    """Return notices that say what was done with each column. `left_out` has the reasons, by the columns' names."""
    names_by_treatment = defaultdict(list)
    for column in encoding.columns:
        if isinstance(column, Category):
            names_by_treatment["compared {} as categories"].append(column.name)
        elif column.knee:
            names_by_treatment["put {} on a log scale, since a few values are very large"].append(column.name)
        else:
            names_by_treatment["standardized {}"].append(column.name)
        if isinstance(column, Category) and OTHER in column.values:
            names_by_treatment["counted the rarest values of {} as one"].append(column.name)
    for name, reason in left_out.items():
        names_by_treatment[f"left out {{}}: {reason}"].append(name)
    return [treatment.format(listed(names)) for treatment, names in names_by_treatment.items()]
