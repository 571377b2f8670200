"""How long jobs say that they are advancing. The library only reports; whoever listens decides what to show."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, int], None]  # what is being counted, such as "passes", and how many more are done

_listener: ContextVar[Listener | None] = ContextVar("progress", default=None)


def advance(unit: str, amount: int = 1) -> None:
    if listener := _listener.get():
        listener(unit, amount)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send the progress of work that is begun inside the block to `listener`, which any thread may call."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
