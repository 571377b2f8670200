"""Map and reduce, on this process's threads or on Dask. Code that is written against `Executor` runs on both."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

from quantize import parallel
from quantize.errors import OptionError
from quantize.inputs import Input
lazy from quantize.dask_executor import connect

Handle = Any  # a result that stays where it was computed: the value itself on threads, and a future on Dask


class Executor(Protocol):
    """Runs tasks, and says how their work should be cut up."""

    shares_memory: bool  # tasks run in this process; if not, they read the input files themselves
    tables_at_once: int | None  # how many tables to reduce side by side; None means one for each thread

    def piece_bytes(self, paths: Sequence[Path]) -> int | None:
        """Return about how many bytes of these files one task should read, or None to leave that to their readers."""
        ...

    def pieces_at_once(self, in_this_process: int, *, results_stay: bool) -> int:
        """Return how many pieces of a file to have under way at once.

        `in_this_process` is the number that suits this process's threads and memory. With `results_stay`, the tasks'
        results are left where they are, and not gathered.
        """
        ...

    def submit(self, task: Callable[..., Any], *arguments: Sequence[Any], **common: Any) -> list[Handle]:
        """Run a task as `map(task, *arguments)` would, with the `common` keywords, and return a handle for each call.

        A handle among the arguments reaches the task as its value.
        """
        ...

    def gather(self, handles: Sequence[Handle]) -> list[Any]:
        """Return the handles' values, in order."""
        ...

    def reduce[Result](self, combine: Callable[..., Result], handles: Sequence[Handle], **common: Any) -> Result:
        """Return the handles' values combined into one, in an order that depends only on their number.

        `combine` takes a list of values, and returns one of the same kind.
        """
        ...

    def each[Item, Result](
        self, task: Callable[[Item], Result], items: Sequence[Item], deliver: Callable[[int, Result], None]
    ) -> None:
        """Call `deliver(index, task(item))` in this process for each item, in any order, holding few results."""
        ...


class ThreadExecutor:
    """The `Executor` on this process's threads. A task has run by the time that `submit` returns."""

    shares_memory = True
    tables_at_once: int | None = None

    def piece_bytes(self, paths: Sequence[Path]) -> int | None:
        return None

    def pieces_at_once(self, in_this_process: int, *, results_stay: bool) -> int:
        return in_this_process

    def submit(self, task: Callable[..., Any], *arguments: Sequence[Any], **common: Any) -> list[Handle]:
        calls = list(zip(*arguments, strict=True))
        return parallel.run(lambda call: task(*call, **common), calls)

    def gather(self, handles: Sequence[Handle]) -> list[Any]:
        return list(handles)

    def reduce[Result](self, combine: Callable[..., Result], handles: Sequence[Handle], **common: Any) -> Result:
        return combine(list(handles), **common)

    def each[Item, Result](
        self, task: Callable[[Item], Result], items: Sequence[Item], deliver: Callable[[int, Result], None]
    ) -> None:
        parallel.run(lambda index: deliver(index, task(items[index])), range(len(items)))


@contextmanager
def open_executor(inputs: Sequence[Input], *, threads: int | None, scheduler: str | None) -> Iterator[Executor]:
    """Yield an executor for these inputs: on Dask if a `scheduler` is named, and otherwise on `threads` threads."""
    with parallel.thread_limit(threads):
        if scheduler is None or not inputs:
            yield ThreadExecutor()
            return
        paths = _paths_for_workers(inputs)
        with connect(scheduler) as executor:
            executor.check_workers(paths)
            yield executor


def _paths_for_workers(inputs: Sequence[Input]) -> list[Path]:
    """Return the path of every file that the inputs read. Raises OptionError for an input that has none."""
    paths = []
    for source in inputs:
        for file in source.files or [source]:
            if file.path is None:
                problem = f"needs files, since workers read the inputs, and {file.name} is a pipe or in memory"
                raise OptionError("scheduler", problem)
            paths.append(file.path)
    return paths
