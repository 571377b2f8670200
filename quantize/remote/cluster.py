"""A connection to a Dask cluster. Tasks are stateless, so Dask reruns those of a worker that dies."""

from __future__ import annotations

import logging
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import dask
import distributed

import quantize
from quantize import parallel
from quantize.errors import QuantizeError

Item = TypeVar("Item")
Answer = TypeVar("Answer")

CONNECT_SECONDS = 5
WORKER_SECONDS = 8  # how long to wait when there is no worker


class Cluster:
    def __init__(self, client: Any) -> None:
        self._client = client

    def check_files(self, paths: Sequence[Path]) -> None:
        """Refuse a cluster whose workers run another version, or do not see the files that we see."""
        self._wait_for_workers()
        sizes = {str(path): path.stat().st_size for path in paths}

        def inspect() -> str | None:  # nested, so that it travels by value to a worker that has no quantize
            import os

            try:
                import quantize as theirs
            except ImportError:
                return "does not have quantize installed"
            if theirs.__version__ != version:
                return f"has quantize {theirs.__version__}, and this is {version}"
            for path, size in sizes.items():
                if not os.access(path, os.R_OK) or os.path.getsize(path) != size:  # noqa: PTH202
                    return f"cannot see {path} as this machine does; put it on a shared file system"
            return None

        version = quantize.__version__
        for worker, fault in sorted(self._client.run(inspect, on_error="ignore").items()):
            if fault:
                raise QuantizeError(f"the worker at {worker} {fault}")

    def submit(self, task: Callable[..., Any], *columns: Sequence[Any], **common: Any) -> list[Any]:
        """Futures of `task` over the columns' items, which may be futures too. The results stay on the workers."""
        key = f"{getattr(task, '__name__', 'task').strip('_')}-{time.monotonic_ns():x}{id(self):x}"
        keys = [f"{key}-{place}" for place in range(len(columns[0]))]
        with self._watched():
            return list(self._client.map(_Task(task, quantize.__version__, common), *columns, key=keys))

    def gather(self, futures: Sequence[Any]) -> list[Any]:
        with self._watched():
            while True:
                try:
                    distributed.wait(futures, timeout=2)
                    return list(self._client.gather(list(futures)))
                except TimeoutError:
                    self._wait_for_workers()

    @contextmanager
    def _watched(self) -> Iterator[None]:
        """Name the faults of the cluster itself."""
        try:
            yield
        except distributed.KilledWorker:
            raise QuantizeError("a task killed every worker that tried it; do they have enough memory?") from None
        except Exception as error:
            if self._client.status == "running" and not isinstance(
                error, distributed.comm.CommClosedError | CancelledError
            ):
                raise
            raise QuantizeError("lost the connection to the scheduler") from None

    def reduce(self, combine: Callable[..., Answer], futures: Sequence[Any], **common: Any) -> Answer:
        """Combine results on the workers, eight at a time and always in the same order."""
        while len(futures) > 1:
            futures = self.submit(
                combine, [list(futures[start : start + 8]) for start in range(0, len(futures), 8)], **common
            )
        answer: Answer = self.gather(futures)[0]
        return answer

    def stream(self, task: Callable[..., Answer], items: Iterable[Any], ahead: int = 2) -> Iterator[Answer]:
        """Results in order, with only so many a thread waiting at any time."""
        pending: deque[Any] = deque()
        items, window = iter(items), ahead * max(sum(self._client.nthreads().values()), 1)
        while True:
            if len(pending) <= window // 2 and (more := list(islice(items, window - len(pending)))):
                pending += self.submit(task, [_Boxed(item) for item in more])
            if not pending:
                return
            yield self.gather([pending.popleft()])[0]

    def each(
        self, work: Callable[[Item], Answer], items: Sequence[Item], deliver: Callable[[int, Answer], None]
    ) -> None:
        for place, answer in enumerate(self.stream(work, items, ahead=8)):
            deliver(place, answer)

    def _wait_for_workers(self) -> None:
        deadline = time.monotonic() + WORKER_SECONDS
        while not self._client.nthreads():
            if time.monotonic() > deadline:
                raise QuantizeError("the cluster has no workers; start one with `dask worker ADDRESS`")
            time.sleep(0.1)


class _Boxed:
    """An argument that Dask must not look into, as it does with tuples and lists."""

    def __init__(self, item: Any) -> None:
        self.item = item


class _Task:
    """A function as a worker runs it: on one thread, and only under the client's version."""

    def __init__(self, function: Callable[..., Any], version: str, common: dict[str, Any]) -> None:
        self.function, self.version, self.common = function, version, common

    def __call__(self, *arguments: Any) -> Any:
        if quantize.__version__ != self.version:
            raise QuantizeError(f"a worker has quantize {quantize.__version__}, and this is {self.version}")
        with parallel.thread_limit(1):
            return self.function(
                *(value.item if isinstance(value, _Boxed) else value for value in arguments), **self.common
            )


class _Scheduler(distributed.Scheduler):  # type: ignore[misc]
    def start_http_server(self, *_arguments: Any, **_options: Any) -> None:
        """Dask would open a status port even with its dashboard off."""


class _Worker(distributed.Worker):  # type: ignore[misc]
    def start_http_server(self, *_arguments: Any, **_options: Any) -> None:
        logging.disable()  # its stderr is the user's


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
    """Join the scheduler at an address, or, for "local", start a cluster on loopback."""
    with ExitStack() as stack:
        stack.enter_context(dask.config.set({"distributed.comm.timeouts.connect": f"{CONNECT_SECONDS}s"}))
        try:
            client = distributed.Client(
                stack.enter_context(_local()) if address == "local" else address,
                timeout=CONNECT_SECONDS,
                set_as_default=True,
            )
        except Exception as error:
            cause = str(error).partition("\n")[0] or type(error).__name__
            raise QuantizeError(f"cannot reach the scheduler at {address}: {cause}") from None
        stack.callback(client.close, timeout=2)
        yield Cluster(client)


def _local() -> Any:
    count = parallel.thread_count()
    worker = {
        "nthreads": 1,
        "host": "127.0.0.1",
        "worker_class": _Worker,
        "silence_logs": logging.CRITICAL,
        "dashboard": False,
    }
    worker["memory_limit"] = distributed.system.MEMORY_LIMIT // count
    return distributed.SpecCluster(
        scheduler={"cls": _Scheduler, "options": {"host": "127.0.0.1", "port": 0, "dashboard": False}},
        workers={place: {"cls": distributed.Nanny, "options": worker} for place in range(count)},
        silence_logs=logging.CRITICAL,
    )
