"""Writing outputs so that a failure, at any moment, leaves the old file or the new one."""

import errno
import os
import re
import stat
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from quantize.attributes import Attributes
from quantize.compare import Record, report_bytes
from quantize.errors import OptionError, QuantizeError
from quantize.inputs import Input
from quantize.options import Options, choose_format

STDOUT = "-"
SIDE_OUTPUTS = ("save_table", "report", "plot")  # the options that name a file to write beside the result
CLOSED_PIPE_ERRORS = (errno.EINVAL,) if os.name == "nt" else ()  # beside BrokenPipeError
DYING_WAIT_SECONDS = 0.3  # for a draft that is just being created, or a file that is being written over

Identity = tuple[int, int]  # of a file, under any of its names: its device and its inode

_unfinished: set[Path] = set()
uninterrupted = threading.Lock()  # a process that is told to stop waits a moment for whoever holds it


class Guard:
    """The one check of where a run writes. Nothing that it reads is replaced, unless the user names that very file."""

    def __init__(self, inputs: Sequence[Input], options: Options, force: bool) -> None:
        self._options, self._force = options, force
        self._read: dict[Identity | None, str] = {_identity(path): path for path in options.table_paths}
        for entry in (file for source in inputs for file in source.files):
            filename = getattr(entry.value, "filename", None)  # of a Pillow image
            self._read[_identity(entry.path or entry.descriptor if filename is None else filename)] = entry.name
        self._read.pop(None, None)

    def check(self, target: str, binary: bool = False, named_by_user: bool = False) -> None:
        """Refuse, before any work, what `write` would, and what would lose an input."""
        read = self._read.get(_identity(1 if target == STDOUT else target))
        if is_stream(target):
            if read is not None:
                raise QuantizeError(f"its output would be added to {read}, which the run reads")
            if target == STDOUT and binary and os.isatty(1):
                raise QuantizeError(_NOT_TO_A_TERMINAL)
            return
        if Path(target).is_dir():
            raise QuantizeError(f"{target} is a folder")
        if read is not None and not (named_by_user and (not Path(target).is_symlink() or Path(target) == Path(read))):
            raise QuantizeError(f"its output, {target}, would replace {read}, which the run reads")
        if not self._force and os.path.lexists(target):
            raise _exists(target)

    def check_side_outputs(self, results: Iterable[str] = ()) -> None:
        """Refuse a side output that is an input, one of the `results`, or another side output."""
        sides = {name: target for name in SIDE_OUTPUTS if (target := getattr(self._options, name))}
        taken = {os.path.realpath(target): "an output" for target in results} if sides else {}
        for name, target in sides.items():
            place, read = os.path.realpath(target), self._read.get(_identity(1 if target == STDOUT else target))
            if read is not None or (place in taken and (target == STDOUT or not is_stream(target))):
                raise OptionError(name, f"{target} would be written over {read or taken[place]}")
            taken[place] = "another option's file"
        for name, target in sides.items():
            self.check(target, binary=name == "plot")


def _identity(file: str | Path | int | None) -> Identity | None:
    """That of a regular file, through any links; None for anything else."""
    try:
        status = None if file is None else os.stat(file)  # noqa: PTH116 (which takes a descriptor too)
    except OSError, ValueError:
        return None
    return (status.st_dev, status.st_ino) if status and stat.S_ISREG(status.st_mode) else None


def checked_path(path: object) -> str:
    if not isinstance(path, str | os.PathLike) or not os.fsdecode(path) or "\0" in os.fsdecode(path):
        raise OptionError("path", f"must be a path, not {path!r}")
    return os.fsdecode(path)


def write_side_outputs(
    options: Options, table: Callable[[str], bytes] | None, plot: bytes | None, records: Sequence[Record], force: bool
) -> None:
    """Write those of the saved table, the plot and the report that are asked for and at hand."""
    if options.save_table and table and options.kind:
        binary = choose_format(options.kind, "table", options.save_format, None, "save_table").binary
        write(options.save_table, [table(options.save_format)], force, binary, make_folders=True)
    if options.plot and plot:
        write(options.plot, [plot], force, binary=True, make_folders=True)
    if options.report and records:
        write(options.report, [report_bytes(records)], force, make_folders=True)


def is_stream(target: str) -> bool:
    """Whether a target is written as it goes: stdout, a device or a named pipe."""
    if target == STDOUT or re.fullmatch(r"/dev/(stdout|stderr|fd/\d+)|/proc/self/fd/\d+", target):
        return True
    path = Path(target)
    return path.exists() and not path.is_file() and not path.is_dir()


def write(target: str, pieces: Iterable[bytes], force: bool, binary: bool = False, make_folders: bool = False) -> None:
    """Write a file atomically, or a stream as it comes.

    `binary` data never goes to a terminal, and text reaches one without its control characters.
    """
    try:
        if is_stream(target):
            _write_stream(target, pieces, binary)
        else:
            path = Path(os.path.realpath(target))  # through a symbolic link, not over it
            if make_folders:
                path.parent.mkdir(parents=True, exist_ok=True)
            _write_file(path, pieces, force)
    except FileExistsError as error:
        raise _exists(error.filename if error.filename2 is None else target) from None
    except BrokenPipeError:
        raise
    except OSError as error:
        if target == STDOUT and error.errno in CLOSED_PIPE_ERRORS:
            raise BrokenPipeError from None
        raise QuantizeError(
            f"cannot write {'to stdout' if target == STDOUT else target}: {error.strerror or error}"
        ) from None


def discard_unfinished() -> None:
    """For a process that is about to die: no file can be begun after this."""
    uninterrupted.acquire(timeout=DYING_WAIT_SECONDS)
    for path in list(_unfinished):
        with suppress(OSError):
            path.unlink()


_NOT_TO_A_TERMINAL = "binary output is not written to a terminal; use -o FILE or a pipe"


def _exists(target: str) -> QuantizeError:
    return QuantizeError(f"{target} exists; -f replaces it")


def _write_stream(target: str, pieces: Iterable[bytes], binary: bool) -> None:
    with open(1, "wb", closefd=False) if target == STDOUT else Path(target).open("ab") as stream:
        terminal = stream.isatty()
        if terminal and binary:
            raise QuantizeError(_NOT_TO_A_TERMINAL)
        for piece in pieces:
            if terminal:
                piece = re.sub(
                    rb"[\0-\x08\x0b\x0c\x0e-\x1f\x7f]|\xc2[\x80-\x9f]", lambda found: b"\\x%02x" % found[0][-1], piece
                )
            stream.write(piece)
            stream.flush()


@contextmanager
def draft_of(path: Path, pieces: Iterable[bytes], durable: bool = False) -> Iterator[Path]:
    """A hidden file beside `path` that holds the pieces, with the attributes of any file at `path`.

    It is removed after the block, unless it has been renamed. A `durable` one has reached the disk.
    """
    draft = path.with_name(f".quantize-{os.urandom(6).hex()}.tmp")
    try:
        with uninterrupted:
            _unfinished.add(draft)
            file = draft.open("xb")
        with file:
            with suppress(FileNotFoundError):
                Attributes.of(path).give_to(draft)
            file.writelines(pieces)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        yield draft
    finally:
        with suppress(OSError):
            draft.unlink()
        _unfinished.discard(draft)


def _write_file(path: Path, pieces: Iterable[bytes], force: bool) -> None:
    with draft_of(path, pieces) as draft:
        if not force:
            try:
                os.link(draft, path)  # unlike a rename, it fails if the file appeared meanwhile
                return
            except OSError:  # or the file system has no links
                if path.exists():
                    raise FileExistsError(0, "", str(path)) from None
        draft.replace(path)
