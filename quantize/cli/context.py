"""What the command's work on images and on tables shares."""

import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from quantize import outputs
from quantize.cli.flags import Request
from quantize.cli.plan import Task
from quantize.cli.summary import Summary
from quantize.executor import Executor


class Context(NamedTuple):
    request: Request
    executor: Executor
    guard: outputs.Guard
    summary: Summary

    def write(self, task: Task, pieces: Iterable[bytes]) -> None:
        if task.target == outputs.STDOUT and os.isatty(1):
            pieces = self._without_bar(pieces)
        outputs.write(task.target, pieces, self.request.force, task.binary, make_folders=task.named_by_us)

    def _without_bar(self, pieces: Iterable[bytes]) -> Iterator[bytes]:
        """The progress bar would draw over output on the same terminal."""
        for piece in pieces:
            self.summary.progress.close()
            yield piece
