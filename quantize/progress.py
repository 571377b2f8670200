"""How long jobs say that they are advancing. The library only counts, and whoever listens decides what to show."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# It is called with the arguments of `advance`: the unit, the amount and the total.
ProgressCallback = Callable[[str, int, int | None], None]

_callback: ContextVar[ProgressCallback | None] = ContextVar("progress", default=None)


def advance(unit: str, amount: int = 1, total: int | None = None) -> None:
    """Report that so many more of a unit, such as "passes", are done. A `total` begins a new count towards that."""
    callback = _callback.get()
    if callback is not None:
        callback(unit, amount, total)


def counted[Item](items: Iterable[Item], unit: str, total: int) -> Iterator[Item]:
    """Yield the same items, and report each as one more of about `total`."""
    advance(unit, amount=0, total=total)
    for item in items:
        yield item
        advance(unit)


@contextmanager
def listening(callback: ProgressCallback) -> Iterator[None]:
    """Send the progress of work that is begun inside the block to a callback, which any thread may call."""
    token = _callback.set(callback)
    try:
        yield
    finally:
        _callback.reset(token)
