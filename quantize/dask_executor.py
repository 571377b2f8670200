"""The executor on a Dask cluster. Tasks are stateless, so Dask reruns those of a worker that dies."""

import importlib
import logging
import os
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from itertools import batched, islice
from pathlib import Path
from typing import Any

import dask
import distributed
from PIL import Image

from quantize import parallel, release
from quantize.errors import QuantizeError

Future = Any  # a distributed.Future

CONNECT_SECONDS = 5
CLOSE_SECONDS = 2
NO_WORKER_SECONDS = 8  # how long to wait for a worker when there is none
NO_WORKER_POLL_SECONDS = 0.1  # between looks for one
RESULT_POLL_SECONDS = 2  # between looks at whether any worker is left, while a result is awaited

FAN_IN = 8  # results that one task of `reduce` combines
TASKS_PER_THREAD = 8  # that `each` keeps under way, so that no worker waits for this process

# A table is cut into about this many pieces, within these sizes. That depends on the files alone, and not on the
# cluster, and so does the result.
PIECES_PER_TABLE = 8
MIN_PIECE_BYTES = 1 << 16
MAX_PIECE_BYTES = 1 << 25

GATHERED_PIECES_PER_THREAD = 2  # that are under way at once, if their results come back to this process
MAX_STAYING_PIECES = 100_000  # that are under way at once, if their results stay on the workers


class DaskExecutor:
    """The `Executor` on a cluster. Its handles are futures."""

    shares_memory = False
    tables_at_once: int | None = 1  # one table keeps a cluster busy

    def __init__(self, client: Any) -> None:
        self._client = client

    def check_workers(self, paths: Sequence[Path]) -> None:
        """Raise QuantizeError if a worker runs another version, or does not see these files as this process does."""
        self._wait_for_workers()
        version = release.VERSION
        sizes = {str(path): path.stat().st_size for path in paths}

        # A nested function travels by value, so this one runs on a worker with another quantize, or with none.
        def find_problem() -> str | None:
            try:
                their_version = importlib.import_module("quantize").__version__
            except ImportError:
                return "does not have quantize installed"
            if their_version != version:
                return f"has quantize {their_version}, and this is {version}"
            for path, size in sizes.items():
                if not os.access(path, os.R_OK) or Path(path).stat().st_size != size:
                    return f"cannot see {path} as this machine does; put it on a shared file system"
            return None

        problems = self._client.run(find_problem, on_error="ignore")
        for worker, problem in sorted(problems.items()):
            if problem:
                raise QuantizeError(f"the worker at {worker} {problem}")

    def piece_bytes(self, paths: Sequence[Path]) -> int | None:
        total_bytes = sum(path.stat().st_size for path in paths)
        return min(max(total_bytes // PIECES_PER_TABLE, MIN_PIECE_BYTES), MAX_PIECE_BYTES)

    def pieces_at_once(self, in_this_process: int, *, results_stay: bool) -> int:
        if results_stay:
            return MAX_STAYING_PIECES
        return GATHERED_PIECES_PER_THREAD * self._thread_count()

    def submit(self, task: Callable[..., Any], *arguments: Sequence[Any], **common: Any) -> list[Future]:
        boxed = [[_box(item) for item in items] for items in arguments]
        return self._map(task, boxed, common)

    def gather(self, handles: Sequence[Future]) -> list[Any]:
        if not handles:
            return []
        with self._naming_cluster_faults(), self._client.as_current():
            while True:
                try:
                    distributed.wait(handles, timeout=RESULT_POLL_SECONDS)
                    return list(self._client.gather(list(handles)))
                except TimeoutError:
                    self._wait_for_workers()

    def reduce[Result](self, combine: Callable[..., Result], handles: Sequence[Future], **common: Any) -> Result:
        futures = handles
        while len(futures) > 1:
            groups = [list(group) for group in batched(futures, FAN_IN)]  # not boxed, so that Dask fills them in
            futures = self._map(combine, [groups], common)
        result: Result = self.gather(futures)[0]
        return result

    def each[Item, Result](
        self, task: Callable[[Item], Result], items: Sequence[Item], deliver: Callable[[int, Result], None]
    ) -> None:
        max_pending = TASKS_PER_THREAD * self._thread_count()
        unsubmitted = iter(items)
        pending: deque[Future] = deque()
        for index in range(len(items)):
            if len(pending) <= max_pending // 2:
                next_items = list(islice(unsubmitted, max_pending - len(pending)))
                pending += self.submit(task, next_items)
            (result,) = self.gather([pending.popleft()])
            deliver(index, result)

    def _map(self, task: Callable[..., Any], arguments: list[list[Any]], common: dict[str, Any]) -> list[Future]:
        """Submit the calls of `map(task, *arguments)`, each under a key that no other call has."""
        n_calls = len(arguments[0])
        if not n_calls:
            return []
        name = getattr(task, "__name__", "task").strip("_")
        prefix = f"{name}-{time.monotonic_ns():x}{id(self):x}"
        keys = [f"{prefix}-{index}" for index in range(n_calls)]
        with self._naming_cluster_faults():
            return list(self._client.map(_WorkerTask(task, common), *arguments, key=keys))

    @contextmanager
    def _naming_cluster_faults(self) -> Iterator[None]:
        """Turn a failure of the cluster itself into a QuantizeError. A task's own error passes through."""
        try:
            yield
        except distributed.KilledWorker:
            raise QuantizeError("a task killed every worker that tried it; do they have enough memory?") from None
        except Exception as error:
            was_cut_off = isinstance(error, distributed.comm.CommClosedError | CancelledError)
            if was_cut_off or self._client.status != "running":
                raise QuantizeError("lost the connection to the scheduler") from None
            raise

    def _thread_count(self) -> int:
        """Return how many tasks the workers run at once, or 1 if there are no workers."""
        return max(sum(self._client.nthreads().values()), 1)

    def _wait_for_workers(self) -> None:
        deadline = time.monotonic() + NO_WORKER_SECONDS
        while not self._client.nthreads():
            if time.monotonic() > deadline:
                raise QuantizeError("the cluster has no workers; start one with `dask worker ADDRESS`")
            time.sleep(NO_WORKER_POLL_SECONDS)


class _Box:
    """Hides an argument from Dask, which would look into a tuple or a list for futures."""

    def __init__(self, item: Any) -> None:
        self.item = item


def _box(item: Any) -> Any:
    return item if isinstance(item, distributed.Future) else _Box(item)


def _unbox(argument: Any) -> Any:
    return argument.item if isinstance(argument, _Box) else argument


class _WorkerTask:
    """A function as a worker runs it: on one thread, and only under the version that submitted it."""

    def __init__(self, function: Callable[..., Any], common: dict[str, Any]) -> None:
        self._function = function
        self._common = common
        self._client_version = release.VERSION

    def __call__(self, *arguments: Any) -> Any:
        if self._client_version != release.VERSION:
            raise QuantizeError(f"a worker has quantize {release.VERSION}, and this is {self._client_version}")
        with parallel.thread_limit(1):
            return self._function(*map(_unbox, arguments), **self._common)


@contextmanager
def connect(address: str) -> Iterator[DaskExecutor]:
    """Yield an executor on the scheduler at an address or, for "local", on a new cluster on loopback."""
    with ExitStack() as stack:
        stack.callback(_restore_environment, dict(os.environ))
        stack.enter_context(dask.config.set({"distributed.comm.timeouts.connect": f"{CONNECT_SECONDS}s"}))
        try:
            if address == "local":
                scheduler = stack.enter_context(_local_cluster())
            else:
                scheduler = address
            client = distributed.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
        except Exception as error:
            cause = str(error).partition("\n")[0] or type(error).__name__
            raise QuantizeError(f"cannot reach the scheduler at {address}: {cause}") from None
        stack.callback(client.close, timeout=CLOSE_SECONDS)
        yield DaskExecutor(client)


def _restore_environment(before: dict[str, str]) -> None:
    """Undo the variables that Dask sets in this process for the workers that it starts."""
    for name in [*dask.config.get("distributed.nanny.pre-spawn-environ"), "PYTHONHASHSEED"]:
        if name in before:
            os.environ[name] = before[name]
        else:
            os.environ.pop(name, None)


def _local_cluster() -> Any:
    """Return a cluster on loopback, with a worker process for each thread that the run may use."""
    n_workers = parallel.thread_count()
    scheduler_options = {"host": "127.0.0.1", "port": 0, "dashboard": False}
    worker_options = {
        "nthreads": 1,
        "host": "127.0.0.1",
        "worker_class": _LocalWorker,
        "silence_logs": logging.CRITICAL,
        "dashboard": False,
        "memory_limit": distributed.system.MEMORY_LIMIT // n_workers,
    }
    return distributed.SpecCluster(
        scheduler={"cls": _LocalScheduler, "options": scheduler_options},
        workers={index: {"cls": distributed.Nanny, "options": worker_options} for index in range(n_workers)},
        silence_logs=logging.CRITICAL,
    )


class _LocalScheduler(distributed.Scheduler):  # type: ignore[misc]
    """A scheduler without the status port, which Dask opens even with its dashboard off.

    Dask has no option against that, so this overrides a method that it does not document.
    """

    def start_http_server(self, *_arguments: Any, **_options: Any) -> None:
        """Open no port."""


class _LocalWorker(distributed.Worker):  # type: ignore[misc]
    """A worker without the status port, in a process that is quantize's own."""

    def start_http_server(self, *_arguments: Any, **_options: Any) -> None:
        """Open no port, and set up the worker's process instead."""
        logging.disable()  # its stderr is the user's
        Image.MAX_IMAGE_PIXELS = None  # `max_pixels` is the limit
