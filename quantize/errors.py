"""The errors that bad input and bad options raise."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


class QuantizeError(ValueError):
    """Input or options that cannot be used.

    The message is one line. It leaves out the input's name, which the caller puts in front, as in "a.png: is empty".
    """

    input_name: str | None = None  # of the file at fault, where a run reads several; `reading` sets it


class OptionError(QuantizeError):
    """A wrong option. The message reads: the option `field`, the `problem`, then any `others` that are involved."""

    def __init__(self, field: str, problem: str, *others: str) -> None:
        super().__init__(field, problem, *others)
        self.field = field
        self.problem = problem
        self.others = others

    def message(self, spell: Callable[[str], str] = str) -> str:
        """Return the message with each option's keyword passed through `spell`, which may turn it into a flag."""
        others = " or ".join(map(spell, self.others))
        return f"{spell(self.field)} {self.problem} {others}".rstrip()

    def __str__(self) -> str:
        return self.message()


class OptionFileError(OptionError):
    """An option is well formed, but the file that it names cannot be used."""


class UsageError(Exception):
    """The command was given inputs and outputs that do not go together."""


def unreadable(error: OSError) -> QuantizeError:
    """Return the error for a file that the system would not let us read."""
    return QuantizeError(f"cannot be read: {error.strerror or error}")


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Blame the named input for a QuantizeError or an OSError in the block, unless a file is blamed already."""
    try:
        yield
    except OSError as cause:
        error = unreadable(cause)
        error.input_name = name
        raise error from None
    except QuantizeError as error:
        if error.input_name is None:
            error.input_name = name
        raise
