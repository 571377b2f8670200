"""Map and reduce, on this process's threads or on Dask. Code that is written against `Executor` runs on both."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

from quantize import parallel
from quantize.errors import OptionError
from quantize.inputs import Input
lazy from quantize.dask_executor import connect

Handle = Any  # a result that stays where it was computed: the value itself on threads, a future on Dask


class Executor(Protocol):
    remote: bool  # tasks run in other processes, which read the input files themselves

    def slots(self) -> int:
        """How many tasks run at once."""
        ...

    def submit(self, task: Callable[..., Any], *columns: Sequence[Any], **common: Any) -> list[Handle]:
        """Run `task(*items, **common)` for each row of the columns. A handle among the items becomes its value."""
        ...

    def gather(self, handles: Sequence[Handle]) -> list[Any]:
        """The handles' values, in order."""
        ...

    def reduce[Result](self, combine: Callable[..., Result], handles: Sequence[Handle], **common: Any) -> Result:
        """Combine a list of values into one of the same kind, in an order that depends only on their number."""
        ...

    def each[Item, Result](
        self, task: Callable[[Item], Result], items: Sequence[Item], deliver: Callable[[int, Result], None]
    ) -> None:
        """Call `deliver(place, task(item))` here, for each item in any order, holding few results at a time."""
        ...

    def check_files(self, paths: Sequence[Path]) -> None:
        """Refuse files that tasks would not see as this process does."""
        ...


class ThreadExecutor:
    remote = False

    def slots(self) -> int:
        return parallel.thread_count()

    def submit(self, task: Callable[..., Any], *columns: Sequence[Any], **common: Any) -> list[Handle]:
        return parallel.run(lambda items: task(*items, **common), list(zip(*columns, strict=True)))

    def gather(self, handles: Sequence[Handle]) -> list[Any]:
        return list(handles)

    def reduce[Result](self, combine: Callable[..., Result], handles: Sequence[Handle], **common: Any) -> Result:
        return combine(list(handles), **common)

    def each[Item, Result](
        self, task: Callable[[Item], Result], items: Sequence[Item], deliver: Callable[[int, Result], None]
    ) -> None:
        parallel.run(lambda place: deliver(place, task(items[place])), range(len(items)))

    def check_files(self, paths: Sequence[Path]) -> None:
        pass


@contextmanager
def open_executor(inputs: Sequence[Input], *, threads: int | None, scheduler: str | None) -> Iterator[Executor]:
    """The executor that `threads` and `scheduler` ask for."""
    with parallel.thread_limit(threads):
        if scheduler is None or not inputs:
            yield ThreadExecutor()
            return
        files = [file for entry in inputs for file in entry.files or [entry]]
        if unshared := [entry.name for entry in files if entry.path is None]:
            raise OptionError(
                "scheduler", f"needs files, since workers read the inputs, and {unshared[0]} is a pipe or in memory"
            )
        with connect(scheduler) as executor:
            executor.check_files([entry.path for entry in files if entry.path])
            yield executor
