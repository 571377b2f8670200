"""The order in which named frames play: that of the numbers in their names."""

import os
import re
from collections.abc import Callable, Sequence

SEPARATOR = "_"  # takes the place of a hyphen or a dot that is no part of a number

_NUMBER = re.compile(r"\d+")
_SIGNED_INTEGER = re.compile(r"([-+]?\d+)")
_SIGNED_DECIMAL = re.compile(r"([-+]?\d+\.?\d*)")
_LONE_DOT = re.compile(r"(?<!\d)\.")  # as in frame.10
_HYPHEN_AFTER_WORD = re.compile(r"(?<=[^\W_])-")  # as in frame-10


def playing_order(names: Sequence[str]) -> list[int]:
    """Return the places of the names, with `f2` before `f10`, `t_0.25` before `t_0.5`, and `-1` before `0`.

    A hyphen after a word is a minus only if another name has a number right after that word, as `t-1` and `t0` do.
    Dots are decimal points, unless two names would then be equal, as `take1.1` and `take1.10` would.
    """
    stems = [os.path.splitext(name)[0] for name in names]  # noqa: PTH122 (Path would drop the folders)
    before_numbers = {stem[: number.start()] for stem in stems for number in _NUMBER.finditer(stem)}

    def minus_or_separator(hyphen: re.Match[str]) -> str:
        return "-" if hyphen.string[: hyphen.start()] in before_numbers else SEPARATOR

    texts = [_LONE_DOT.sub(SEPARATOR, _HYPHEN_AFTER_WORD.sub(minus_or_separator, stem)) for stem in stems]
    keys = [_words_and_numbers(text, _SIGNED_DECIMAL, float) for text in texts]
    if len(set(keys)) < len({text.casefold() for text in texts}):
        keys = [_words_and_numbers(text, _SIGNED_INTEGER, int) for text in texts]
    return sorted(range(len(names)), key=lambda place: (keys[place], names[place]))


def _words_and_numbers(text: str, number: re.Pattern[str], value_of: Callable[[str], float]) -> tuple[str | float, ...]:
    """Return a text's words and the values of its numbers, in turn. natsort does the same, but takes 10 ms to load."""
    parts = number.split(text.casefold())
    return tuple(value_of(part) if place % 2 else part for place, part in enumerate(parts))
