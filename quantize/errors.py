"""The one error that bad input raises."""

from collections.abc import Iterator
from contextlib import contextmanager


class QuantizeError(ValueError):
    """Input or options that cannot be used. The message is one line, and leaves the file's name to the caller."""


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Name the input at fault, where several are worked on as one."""
    try:
        yield
    except (QuantizeError, OSError) as error:
        error.__dict__.setdefault("input_name", name)
        raise
