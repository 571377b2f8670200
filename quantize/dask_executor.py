"""The executor on a Dask cluster. Tasks are stateless, so Dask reruns those of a worker that dies."""

import logging
import os
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from itertools import batched, islice
from pathlib import Path
from typing import Any, NamedTuple

import dask
import distributed
from PIL import Image

import quantize
from quantize import parallel
from quantize.errors import QuantizeError

CONNECT_SECONDS = 5
WORKER_SECONDS = 8  # how long to wait when there is no worker
POLL_SECONDS = 2  # between looks at whether any worker is left
FAN_IN = 8  # results that one task combines
TASKS_PER_SLOT = 8  # that `each` keeps under way, so that no worker waits for us


class DaskExecutor:
    """An `Executor`, whose handles are futures."""

    remote = True

    def __init__(self, client: Any) -> None:
        self._client = client

    def slots(self) -> int:
        return max(sum(self._client.nthreads().values()), 1)

    def check_files(self, paths: Sequence[Path]) -> None:
        """Refuse a cluster whose workers run another version, or do not see the files that we see."""
        self._wait_for_workers()
        sizes = {str(path): path.stat().st_size for path in paths}

        def inspect() -> str | None:  # nested, so that it travels by value to a worker that has no quantize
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
        key = f"{getattr(task, '__name__', 'task').strip('_')}-{time.monotonic_ns():x}{id(self):x}"
        keys = [f"{key}-{place}" for place in range(len(columns[0]))]
        with self._watched():
            boxed = ([_boxed(item) for item in column] for column in columns)
            return list(self._client.map(_Task(task, quantize.__version__, common), *boxed, key=keys)) if keys else []

    def gather(self, handles: Sequence[Any]) -> list[Any]:
        with self._watched(), self._client.as_current():
            while handles:
                try:
                    distributed.wait(handles, timeout=POLL_SECONDS)
                    return list(self._client.gather(list(handles)))
                except TimeoutError:
                    self._wait_for_workers()
        return []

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

    def reduce[Result](self, combine: Callable[..., Result], handles: Sequence[Any], **common: Any) -> Result:
        futures = handles
        while len(futures) > 1:
            futures = self.submit(combine, [_Futures(list(group)) for group in batched(futures, FAN_IN)], **common)
        result: Result = self.gather(futures)[0]
        return result

    def each[Item, Result](
        self, task: Callable[[Item], Result], items: Sequence[Item], deliver: Callable[[int, Result], None]
    ) -> None:
        pending: deque[Any] = deque()
        remaining, window = iter(items), TASKS_PER_SLOT * self.slots()
        for place in range(len(items)):
            if len(pending) <= window // 2:
                pending += self.submit(task, list(islice(remaining, window - len(pending))))
            deliver(place, self.gather([pending.popleft()])[0])

    def _wait_for_workers(self) -> None:
        deadline = time.monotonic() + WORKER_SECONDS
        while not self._client.nthreads():
            if time.monotonic() > deadline:
                raise QuantizeError("the cluster has no workers; start one with `dask worker ADDRESS`")
            time.sleep(0.1)


class _Futures(NamedTuple):
    """An argument that is a list of futures, for Dask to fill in."""

    futures: list[Any]


def _boxed(item: Any) -> Any:
    return (
        item.futures if isinstance(item, _Futures) else item if isinstance(item, distributed.Future) else _Boxed(item)
    )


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


# Dask has no option for either of these, so they override a method that it does not document.
class _Scheduler(distributed.Scheduler):  # type: ignore[misc]
    def start_http_server(self, *_arguments: Any, **_options: Any) -> None:
        """Dask would open a status port even with its dashboard off."""


class _Worker(distributed.Worker):  # type: ignore[misc]
    def start_http_server(self, *_arguments: Any, **_options: Any) -> None:
        logging.disable()  # its stderr is the user's
        Image.MAX_IMAGE_PIXELS = None  # the process is ours, and `max_pixels` is its limit


@contextmanager
def connect(address: str) -> Iterator[DaskExecutor]:
    """Join the scheduler at an address, or, for "local", start a cluster on loopback."""
    with ExitStack() as stack:
        stack.callback(_restore_environment, dict(os.environ))
        stack.enter_context(dask.config.set({"distributed.comm.timeouts.connect": f"{CONNECT_SECONDS}s"}))
        try:
            client = distributed.Client(
                stack.enter_context(_local()) if address == "local" else address,
                timeout=CONNECT_SECONDS,
                set_as_default=False,
            )
        except Exception as error:
            cause = str(error).partition("\n")[0] or type(error).__name__
            raise QuantizeError(f"cannot reach the scheduler at {address}: {cause}") from None
        stack.callback(client.close, timeout=2)
        yield DaskExecutor(client)


def _restore_environment(before: dict[str, str]) -> None:
    """Undo the variables that Dask sets in this process for the workers that it starts."""
    for name in [*dask.config.get("distributed.nanny.pre-spawn-environ"), "PYTHONHASHSEED"]:
        if name in before:
            os.environ[name] = before[name]
        else:
            os.environ.pop(name, None)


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
