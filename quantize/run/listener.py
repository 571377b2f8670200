"""How a run tells its caller what is happening. The command prints it, and the library collects it."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext

from quantize.errors import OptionError, QuantizeError
from quantize.run.plan import Job, Task
from quantize.text import listed, plural
lazy from quantize.image.palette.usage import PaletteUsage
lazy from quantize.image.picture import Picture
lazy from quantize.run.dry_run import Write, changed_files
lazy from quantize.table.result import TableResult


class Listener:
    """Hears of a run's events, from any thread. As it stands, it lets a failure end the run, and ignores the rest."""

    def failed(self, name: str | None, error: Exception) -> None:
        """An input, or the run as a whole if there is no name, has failed. If this returns, the other inputs go on."""
        raise error

    def starting_workers(self) -> AbstractContextManager[None]:
        """Return a context within which any worker processes are started."""
        return nullcontext()

    def job_begins(self, job: Job) -> None:
        """The code for a job has been imported, and its work is about to begin."""

    def writing_to_terminal(self) -> None:
        """A piece of a result is about to be written to the terminal."""

    def picture_done(self, job: Job, task: Task, picture: Picture) -> None:
        """An image has been reduced and written. The task has the target that was used."""

    def shared_palette_done(self, job: Job, palette: PaletteUsage) -> None:
        """All the images that share a palette are done."""

    def table_done(self, job: Job, name: str, result: TableResult, rows: bytes) -> None:
        """A table has been reduced and written. `rows` is the output for labeled rows that had no target."""

    def dry_run_done(self, writes: Sequence[Write], *, is_check: bool) -> None:
        """A dry run has ended, and a real one would have made these writes. A check fails if they change a file."""
        paths = changed_files(writes)
        if is_check and paths:
            raise QuantizeError(f"{plural(len(paths), 'file')} would change: {listed(paths)}")


class Failures:
    """Passes a run's failures on to its listener, and remembers them."""

    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        # Each failure's input and message. The error itself would keep a picture's pixels in memory.
        self.messages: list[tuple[str, str]] = []

    @property
    def any(self) -> bool:
        return bool(self.messages)

    @contextmanager
    def of(self, name: str | None) -> Iterator[None]:
        """Take an error in the block as the named input's failure. Wrong options and a closed pipe end the run."""
        try:
            yield
        except BrokenPipeError, OptionError:
            raise
        except Exception as error:
            name = getattr(error, "input_name", None) or name
            self.messages.append((name or "the run", str(error)))
            self._listener.failed(name, error)
