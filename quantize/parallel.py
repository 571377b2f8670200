"""One pool of threads for the whole library.

Work is cut into shards that do not depend on the number of threads, so results do not either. The caller
works too, and waits only for shards that have begun, so a shard may itself call `run`.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from functools import partial
from itertools import batched
from queue import SimpleQueue
lazy from concurrent.futures import ThreadPoolExecutor

# Array elements in a shard of simple NumPy work: about a millisecond, which is worth a thread and stays in cache.
SHARD_CELLS = 1 << 18
ITEMS_AHEAD = 2  # enough to even out stages whose items take unequal times

_limit: ContextVar[int | None] = ContextVar("threads", default=None)
_jobs: deque[Callable[[], None]] = deque()  # that wait for a worker
_wakeups: SimpleQueue[None] = SimpleQueue()  # one for each job that was added, even if it was then taken back
_workers: list[threading.Thread] = []


def thread_count() -> int:
    return _limit.get() or os.process_cpu_count() or 1


def physical_memory() -> float:
    """In bytes, or infinity where the system does not say."""
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if hasattr(os, "sysconf") else float("inf")


@contextmanager
def thread_limit(threads: int | None) -> Iterator[None]:
    """Use this many threads inside the block. None keeps the present number."""
    token = _limit.set(threads or _limit.get())
    try:
        yield
    finally:
        _limit.reset(token)


def spans(length: int, size: int = SHARD_CELLS, width: int = 1) -> list[slice]:
    """Cut range(length) into nearly equal slices of at most `size` cells, at `width` cells a row, or of one row."""
    if length * width <= size:  # the usual case in a small job, which calls this thousands of times
        return [slice(0, length)]
    count = -(-length // max(1, size // width))
    return [slice(length * i // count, length * (i + 1) // count) for i in range(count)]


def run[Item, Result](task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`[task(item) for item in items]`, on the pool. Raises the earliest item's error."""
    helpers = min(thread_count(), len(items)) - 1 if len(items) > 1 else 0
    if not helpers:
        return [task(item) for item in items]

    unclaimed = iter(range(len(items)))
    finished: SimpleQueue[None] = SimpleQueue()
    results: dict[int, Result] = {}
    errors: dict[int, BaseException] = {}

    def work() -> None:
        for index in unclaimed:
            try:
                if not errors or index < min(errors):
                    results[index] = task(items[index])
            except BaseException as error:
                errors[index] = error
            finished.put(None)

    if len(_workers) < helpers:
        _start_workers(helpers)
    jobs = [partial(copy_context().run, work) for _ in range(helpers)]
    for job in jobs:
        _jobs.append(job)
        _wakeups.put(None)
    work()
    # Busy workers may not look for a job until a whole batch ends, and until then it would keep the items in memory.
    for job in jobs:
        with suppress(ValueError):  # a worker has taken it
            _jobs.remove(job)
    for _ in items:
        finished.get()
    if errors:
        raise errors[min(errors)]
    return [results.pop(index) for index in range(len(items))]


def stream[Item, Result](task: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map(task, items)` on the pool, which holds only as many items as there are threads."""
    for batch in batched(items, thread_count()):
        yield from run(task, batch)


def ahead[Item](items: Iterable[Item], depth: int = ITEMS_AHEAD) -> Iterator[Item]:
    """The same items, which another thread makes, up to `depth` ahead of the caller."""
    if thread_count() == 1:
        yield from items
        return
    batches, context = batched(items, 1), copy_context()
    take: Callable[[], tuple[Item, ...]] = partial(context.run, lambda: next(batches, ()))
    with ThreadPoolExecutor(1, "quantize") as maker:
        coming = [maker.submit(take) for _ in range(depth)]
        while batch := coming.pop(0).result():
            coming.append(maker.submit(take))
            yield batch[0]


def _serve() -> None:
    while True:
        _wakeups.get()
        _do_next_job()


def _do_next_job() -> None:
    try:
        job = _jobs.popleft()
    except IndexError:  # it was taken back
        return
    job()


def _start_workers(count: int) -> None:
    while len(_workers) < count:
        worker = threading.Thread(target=_serve, name="quantize", daemon=True)
        _workers.append(worker)
        worker.start()


def _forget_workers() -> None:
    global _wakeups
    _wakeups = SimpleQueue()
    _jobs.clear()
    _workers.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_workers)
