"""A distance as a saved table states it: `cosine standard height=divide:3.75 'body mass'=divide:100.5`.

After the metric, each word names a column and the transform that it goes through. A transform is a kind and its
argument: `divide` after `standard`, or one of `encoding_text` after `mixed`. Words are quoted as in a POSIX shell.
Format version 1 lists bare divisors, in the order of the columns.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
lazy import shlex

from quantize.errors import QuantizeError
from quantize.table.columns import normalized_name
from quantize.table.distance import Distance
from quantize.table.metrics import Metric
from quantize.text import listed
lazy from quantize.table.encoding import Encoding
lazy from quantize.table.saved import encoding_text

SHOWN_LENGTH = 40  # characters of a faulty distance that a message repeats


def spelled(distance: Distance, names: Sequence[str]) -> str:
    """Return the text for a distance between rows that have these columns."""
    words: list[str] = []
    if distance.metric != "euclidean":
        words.append(distance.metric)
    if distance.scales:
        words.append("standard")
        for name, scale in zip(names, distance.scales, strict=True):
            words.append(word(name, f"divide:{scale!r}"))
    if distance.encoding is not None:
        words += [word(column.name, encoding_text.spelled_transform(column)) for column in distance.encoding.columns]
    return " ".join(words) or "euclidean"


def word(name: str, argument: str) -> str:
    """Return the word that says something of a column. The argument must hold no `=`."""
    return f"{shlex.quote(name)}={shlex.quote(argument)}"


def is_mixed(text: str) -> bool:
    """Return whether a text states the mixed metric."""
    return text.lower().startswith("mixed ")


def parse(text: str, names: Sequence[str]) -> Distance:
    """Return the distance that a text of any format version states, with its scales in the order of `names`."""
    words = _words(text)
    if [word.lower() for word in words] == ["geo"] and len(names) == 2:
        return Distance("geo")

    if is_mixed(text):
        return _mixed_distance(words[1:], names)

    first_word = words[0].lower() if words else ""
    metric: Metric = "cosine" if first_word == "cosine" else "euclidean"
    if first_word == metric:
        words = words[1:]
    if not words:
        return Distance(metric)
    if words[0].lower() != "standard":
        raise _malformed(text)

    divisors = words[1:]
    is_version_1 = not any("=" in word for word in divisors)
    if not is_version_1:
        divisors = [_split(transform, ["divide"])[1] for transform in arguments_by_column(divisors, names)]
    try:
        scales = tuple(map(float, divisors))
    except ValueError:
        raise _malformed(text) from None
    if len(scales) != len(names) or not all(0 < scale < math.inf for scale in scales):
        raise _malformed(text)
    return Distance(metric, scales)


def stated_names(text: str) -> list[str]:
    """Return the names of the columns that a text has a transform for."""
    return [word.rpartition("=")[0] for word in _words(text) if "=" in word]


def _words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:
        raise _malformed(text) from None


def _mixed_distance(words: list[str], names: Sequence[str]) -> Distance:
    columns = [
        encoding_text.parse_transform(name, *_split(transform, encoding_text.KINDS))
        for name, transform in zip(names, arguments_by_column(words, names), strict=True)
    ]
    return Distance("mixed", encoding=Encoding(tuple(columns)))


def arguments_by_column(words: list[str], names: Sequence[str]) -> list[str]:
    """Return what is said of each of `names`, such as its transform, in words such as `height=divide:3.75`.

    Since the table was saved, its columns may have been moved or removed, and one of them may have been renamed.
    """
    stated = [word.rpartition("=") for word in words]
    are_spelled_alike = set(names) <= {name for name, _, _ in stated}
    key_of = str if are_spelled_alike else normalized_name
    waiting: defaultdict[str, list[str]] = defaultdict(list)  # a list, since columns with no name all share one
    for name, _, transform in stated:
        waiting[key_of(name)].append(transform)

    found: dict[int, str] = {}
    for place, name in enumerate(names):
        if waiting[key_of(name)]:
            found[place] = waiting[key_of(name)].pop(0)

    unmatched = [place for place in range(len(names)) if place not in found]
    unused = [transform for transforms in waiting.values() for transform in transforms]
    if len(unmatched) == len(unused) == 1:  # that column has been renamed
        found[unmatched[0]] = unused[0]
    elif unmatched:
        lacking = listed([names[place] for place in unmatched])
        raise QuantizeError(f"its distance has no scale for {lacking}; name it there as in the header")
    return [found[place] for place in range(len(names))]


def _split(transform: str, known_kinds: Sequence[str]) -> tuple[str, str]:
    """Return a transform's kind and its argument."""
    kind, _, argument = transform.partition(":")
    if kind not in known_kinds:
        raise QuantizeError(
            f"its distance has a transform that this quantize does not know, {kind[:SHOWN_LENGTH]!r}; upgrade it"
        )
    return kind, argument


def _malformed(text: str) -> QuantizeError:
    return QuantizeError(
        f"its distance, {text[:SHOWN_LENGTH]!r}, is not `cosine`, `geo` for two columns, "
        "`standard` and a scale for each column, or `mixed` and a transform for each"
    )
