"""A distance as a saved table states it: `cosine standard height=divide:3.75 'body mass'=divide:100.5`.

After the metric, each word names a column and the transform that it goes through. A transform is a kind and its
argument, so that other kinds can join `divide` without changing how a table is laid out. Words are quoted as in a
POSIX shell. Version 1 listed bare divisors, in the columns' order.
"""

import math
from collections.abc import Sequence
lazy import shlex

from quantize.errors import QuantizeError
from quantize.table.centroids import Distance
from quantize.table.columns import folded
from quantize.table.metrics import Metric
from quantize.text import listed

SHOWN_LENGTH = 40  # characters of a faulty distance in a message


def spelled(distance: Distance, names: Sequence[str]) -> str:
    """The text for a distance between rows that have these columns."""
    words = [] if distance.metric == "euclidean" else [str(distance.metric)]
    if distance.scales:
        words.append("standard")
        words += [f"{shlex.quote(name)}=divide:{scale!r}" for name, scale in zip(names, distance.scales, strict=True)]
    return " ".join(words) or "euclidean"


def parse(text: str, names: Sequence[str]) -> Distance:
    """The distance that a text of any version states, with its scales in the order of `names`."""
    try:
        words = shlex.split(text)
    except ValueError:
        raise _malformed(text) from None
    if [word.lower() for word in words] == ["geo"] and len(names) == 2:
        return Distance("geo")
    metric: Metric = "cosine" if words and words[0].lower() == "cosine" else "euclidean"
    if words and words[0].lower() == metric:
        words = words[1:]
    if not words:
        return Distance(metric)
    if words[0].lower() != "standard":
        raise _malformed(text)
    columns = words[1:]
    is_version_1 = not any("=" in word for word in columns)
    divisors = columns if is_version_1 else [_divisor(transform) for transform in _by_name(columns, names)]
    try:
        scales = tuple(map(float, divisors))
    except ValueError:
        raise _malformed(text) from None
    if len(scales) != len(names) or not all(0 < scale < math.inf for scale in scales):
        raise _malformed(text)
    return Distance(metric, scales)


def _by_name(words: list[str], names: Sequence[str]) -> list[str]:
    """Each column's transform. Since a table was saved, columns may have been moved or removed, or one renamed."""
    entries = [word.rpartition("=") for word in words]
    spelling = str if set(names) <= {name for name, _, _ in entries} else folded
    stated: dict[str, list[str]] = {}  # columns with no name, for one, share theirs
    for name, _, transform in entries:
        stated.setdefault(spelling(name), []).append(transform)
    found = [transforms.pop(0) if (transforms := stated.get(spelling(name))) else None for name in names]
    unmatched = [name for name, transform in zip(names, found, strict=True) if transform is None]
    unused = [transform for transforms in stated.values() for transform in transforms]
    if unmatched and not len(unmatched) == len(unused) == 1:
        raise QuantizeError(f"its distance has no scale for {listed(unmatched)}; name it there as in the header")
    return [unused[0] if transform is None else transform for transform in found]


def _divisor(transform: str) -> str:
    kind, _, argument = transform.partition(":")
    if kind != "divide":
        raise QuantizeError(
            f"its distance has a transform that this quantize does not know, {kind[:SHOWN_LENGTH]!r}; upgrade it"
        )
    return argument


def _malformed(text: str) -> QuantizeError:
    return QuantizeError(
        f"its distance, {text[:SHOWN_LENGTH]!r}, is not `cosine`, `geo` for two columns, "
        "or `standard` and a scale for each column"
    )
