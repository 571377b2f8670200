"""The errors that bad input and bad options raise."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


class QuantizeError(ValueError):
    """Input or options that cannot be used. The message is one line, and leaves the input's name to the caller."""


class OptionError(QuantizeError):
    """A wrong option. The message reads: the option `field`, the `problem`, then any `others` that are involved."""

    def __init__(self, field: str, problem: str, *others: str) -> None:
        super().__init__(field, problem, *others)
        self.field, self.problem, self.others = field, problem, others

    def message(self, spell: Callable[[str], str] = str) -> str:
        """The message, with each option's keyword passed through `spell`."""
        return f"{spell(self.field)} {self.problem} {' or '.join(map(spell, self.others))}".rstrip()

    def __str__(self) -> str:
        return self.message()


class OptionFileError(OptionError):
    """An option is well formed, but the file that it names cannot be used."""


class UsageError(Exception):
    """The command was given inputs and outputs that do not go together."""


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn a failure to read into a QuantizeError, and record the input at fault as its `input_name`."""
    try:
        try:
            yield
        except OSError as error:
            raise QuantizeError(f"cannot be read: {error.strerror or error}") from None
    except QuantizeError as error:
        error.__dict__.setdefault("input_name", name)
        raise
