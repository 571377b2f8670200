"""How long jobs say that they are advancing. The library only reports; whoever listens decides what to show."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# What is being counted, such as "passes"; how many more are done; and how many there will be, if a new count begins.
Listener = Callable[[str, int, int | None], None]

_listener: ContextVar[Listener | None] = ContextVar("progress", default=None)


def advance(unit: str, amount: int = 1, total: int | None = None) -> None:
    if listener := _listener.get():
        listener(unit, amount, total)


def counted[Item](items: Iterable[Item], unit: str, total: int) -> Iterator[Item]:
    """The same items, each of which is reported as one more of about `total`."""
    advance(unit, 0, total)
    for item in items:
        yield item
        advance(unit)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send the progress of work that is begun inside the block to `listener`, which any thread may call."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
