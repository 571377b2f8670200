"""Reporting a fault in a table: where it is, and what another library said of it."""

from collections.abc import Iterator
from contextlib import contextmanager

from quantize.errors import QuantizeError

MAX_CAUSE_LENGTH = 120  # characters of another library's message that one of ours quotes


class NoRowsError(QuantizeError):
    """A table has nothing to cluster. One part of a larger table may be so."""


class LineError(QuantizeError):
    """A fault on a line. The message is the line's number, and then `detail`.

    A piece is read without knowing where it begins, so `line` counts from 0 within the piece. Whoever knows the lines
    before the piece adds them with `moved`.
    """

    def __init__(self, line: int, detail: str) -> None:
        super().__init__(line, detail)
        self.line = line
        self.detail = detail

    def __str__(self) -> str:
        return f"line {self.line + 1}{self.detail}"

    @staticmethod
    def of_json(line: int, error: Exception) -> LineError:
        """Return the fault for an error that Python's JSON parser raised."""
        return LineError(line, f" is not valid JSON: {getattr(error, 'msg', 'it is too long or too deep')}")

    def moved(self, lines: int) -> LineError:
        """Return the same fault, so many lines further down."""
        return type(self)(self.line + lines, self.detail)


class RowError(LineError):
    """A fault in a row of a source that has no lines, such as an array."""

    def __str__(self) -> str:
        return f"row {self.line + 1}{self.detail}"


def short_cause(error: BaseException) -> str:
    """Return the start of another library's message, on one line."""
    return " ".join(str(error).split())[:MAX_CAUSE_LENGTH]


@contextmanager
def reporting_damage(problem: str, *errors: type[Exception]) -> Iterator[None]:
    """Turn another library's failure to read a file into a QuantizeError, which says the `problem` and its cause."""
    try:
        yield
    except QuantizeError:  # which is a ValueError too
        raise
    except errors as error:
        raise QuantizeError(f"{problem} ({short_cause(error)})") from None
