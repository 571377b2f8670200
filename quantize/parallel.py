"""One pool of threads for the whole library.

Work is cut into shards that do not depend on the number of threads, so results do not either. A thread that calls `run`
works on its shards too, and waits only for those that have begun, so a shard may itself call `run`.
"""

import math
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
# Each library that NumPy may use for BLAS reads its number of threads from one of these, as it loads.
BLAS_THREAD_VARIABLES = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS")

_thread_limit: ContextVar[int | None] = ContextVar("threads", default=None)


def thread_count() -> int:
    """Return how many threads may work at once, the caller's included."""
    return _thread_limit.get() or os.process_cpu_count() or 1


def physical_memory() -> float:
    """Return the machine's memory in bytes, or infinity where the system does not say."""
    if not hasattr(os, "sysconf"):
        return math.inf
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


@contextmanager
def thread_limit(threads: int | None) -> Iterator[None]:
    """Use this many threads inside the block. None keeps the present number."""
    token = _thread_limit.set(threads or _thread_limit.get())
    try:
        yield
    finally:
        _thread_limit.reset(token)


def spans(length: int, size: int = SHARD_CELLS, width: int = 1) -> list[slice]:
    """Cut `length` rows of `width` cells into nearly equal slices, each of at most `size` cells or else of one row."""
    if length * width <= size:  # the usual case in a small job, which calls this thousands of times
        return [slice(0, length)]
    max_rows = max(1, size // width)
    count = math.ceil(length / max_rows)
    return [slice(length * place // count, length * (place + 1) // count) for place in range(count)]


def run[Item, Result](task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Return `[task(item) for item in items]`, computed on the pool. Of failing tasks, the earliest one raises."""
    if len(items) <= 1 or thread_count() == 1:
        return [task(item) for item in items]

    shards = _Shards(task, items)
    n_helpers = min(thread_count(), len(items)) - 1
    jobs = [partial(copy_context().run, shards.work) for _ in range(n_helpers)]
    _pool.offer(jobs)
    shards.work()
    _pool.withdraw(jobs)
    return shards.results()


def stream[Item, Result](task: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Yield `task(item)` for each item in order, computed on the pool. One item for each thread is held at a time."""
    for batch in batched(items, thread_count()):
        yield from run(task, batch)


def ahead[Item](items: Iterable[Item], depth: int = ITEMS_AHEAD) -> Iterator[Item]:
    """Yield the same items, while another thread makes up to `depth` more of them in advance."""
    if thread_count() == 1:
        yield from items
        return
    # Each item comes in a tuple of its own, so that an empty tuple can mark the end.
    wrapped = batched(items, 1)
    context = copy_context()

    def make_next() -> tuple[Item, ...]:
        return context.run(lambda: next(wrapped, ()))

    with ThreadPoolExecutor(max_workers=1, thread_name_prefix="quantize") as maker:
        coming = deque(maker.submit(make_next) for _ in range(depth))
        while made := coming.popleft().result():
            coming.append(maker.submit(make_next))
            yield made[0]


class _Shards[Item, Result]:
    """The items of one call of `run`, which any number of threads claim one at a time."""

    def __init__(self, task: Callable[[Item], Result], items: Sequence[Item]) -> None:
        self._task = task
        self._items = items
        self._unclaimed = iter(range(len(items)))
        self._finished: SimpleQueue[None] = SimpleQueue()  # gets one entry for each item
        self._results: dict[int, Result] = {}
        self._errors: dict[int, BaseException] = {}

    def work(self) -> None:
        """Do items until none is unclaimed. Those after one that failed are skipped."""
        for place in self._unclaimed:
            try:
                if not self._errors or place < min(self._errors):
                    self._results[place] = self._task(self._items[place])
            except BaseException as error:
                self._errors[place] = error
            self._finished.put(None)

    def results(self) -> list[Result]:
        """Wait for every item, and return the results in order."""
        for _ in self._items:
            self._finished.get()
        if self._errors:
            raise self._errors[min(self._errors)]
        return [self._results.pop(place) for place in range(len(self._items))]


class _Pool:
    """Worker threads, which are started as they are needed and then wait for jobs."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Forget the workers, as the child of a fork must, since it has none of its parent's threads."""
        self._jobs: deque[Callable[[], None]] = deque()
        self._wakeups: SimpleQueue[None] = SimpleQueue()  # one for each job that was offered, even if it was withdrawn
        self._workers: list[threading.Thread] = []

    def offer(self, jobs: Sequence[Callable[[], None]]) -> None:
        """Let idle workers take these jobs."""
        while len(self._workers) < len(jobs):
            worker = threading.Thread(target=self._serve, name="quantize", daemon=True)
            self._workers.append(worker)
            worker.start()
        for job in jobs:
            self._jobs.append(job)
            self._wakeups.put(None)

    def withdraw(self, jobs: Sequence[Callable[[], None]]) -> None:
        """Take back those of the jobs that no worker has begun.

        Busy workers may not look for a job until a whole batch ends, and until then it would keep its items in memory.
        """
        for job in jobs:
            with suppress(ValueError):  # a worker has taken it
                self._jobs.remove(job)

    def _serve(self) -> None:
        while True:
            self._wakeups.get()
            self._do_next_job()  # in a method of its own, so that no variable holds the job while the worker waits

    def _do_next_job(self) -> None:
        try:
            job = self._jobs.popleft()
        except IndexError:  # it was withdrawn
            return
        job()


_pool = _Pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.reset)
