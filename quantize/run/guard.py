"""The one check of where a run writes."""

import os
import stat
from collections.abc import Iterable
from pathlib import Path

from quantize import outputs
from quantize.errors import OptionError, QuantizeError
from quantize.inputs import Input
from quantize.outputs import STDOUT, STDOUT_DESCRIPTOR

Identity = tuple[int, int]  # of a file under any of its names: its device and its inode


class Guard:
    """Refuses targets before any work. Nothing that the run reads is replaced, unless the user names that very file."""

    def __init__(self, inputs: Iterable[Input], other_paths: Iterable[str]) -> None:
        """`other_paths` are files that options name for reading."""
        self._names = {_identity(path): path for path in other_paths}  # of the files that are read
        for source in inputs:
            for file in source.files:
                pillow_file = getattr(file.value, "filename", None)
                self._names[_identity(pillow_file or file.path or file.descriptor)] = file.name
        self._names.pop(None, None)

    def check(self, target: str, *, binary: bool, force: bool, named_by_user: bool = False) -> None:
        """Raise QuantizeError if writing to a target would fail, or would lose a file that the run reads.

        With `force`, any other file may be replaced.
        """
        input_name = self._input_at(target)
        if outputs.is_stream(target):
            if input_name is not None:
                raise QuantizeError(f"its output would be added to {input_name}, which is an input")
            if target == STDOUT and binary and os.isatty(STDOUT_DESCRIPTOR):
                raise outputs.terminal_error()
            return

        path = Path(target)
        if path.is_dir():
            raise QuantizeError(f"{target} is a folder")
        if input_name is not None:
            # Through a link under another name, the user may not know that it is the input.
            is_meant = named_by_user and (not path.is_symlink() or path == Path(input_name))
            if not is_meant:
                raise QuantizeError(f"its output, {target}, would replace {input_name}, which is an input")
        if not force and os.path.lexists(target):
            raise outputs.exists_error(target)

    def check_distinct(self, side_outputs: dict[str, str], results: Iterable[str]) -> None:
        """Refuse a side output that is an input, one of the `results`, or another side output.

        `side_outputs` has each one's path by the name of its option.
        """
        if not side_outputs:
            return
        taken = {os.path.realpath(target): "an output" for target in results}
        for option, target in side_outputs.items():
            real_path = os.path.realpath(target)
            may_be_shared = outputs.is_stream(target) and target != STDOUT  # as /dev/null may
            other = self._input_at(target) or (None if may_be_shared else taken.get(real_path))
            if other:
                raise OptionError(option, f"{target} would be written over {other}")
            taken[real_path] = "another option's file"

    def _input_at(self, target: str) -> str | None:
        """Return the name of the file that is read and that a target leads to, if there is one."""
        return self._names.get(_identity(STDOUT_DESCRIPTOR if target == STDOUT else target))


def _identity(file: str | Path | int | None) -> Identity | None:
    """Return the identity of a regular file, through any links, or None for anything else."""
    if file is None:
        return None
    try:
        status = os.stat(file)  # noqa: PTH116 (it takes a descriptor too)
    except OSError, ValueError:
        return None
    if not stat.S_ISREG(status.st_mode):
        return None
    return status.st_dev, status.st_ino
