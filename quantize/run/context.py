"""What the work on images and the work on tables both need."""

from typing import NamedTuple

from quantize.executor import Executor
from quantize.run.listener import Failures, Listener
from quantize.run.writer import Writer


class Context(NamedTuple):
    """The parts of a run that is under way."""

    executor: Executor
    writer: Writer
    listener: Listener
    failures: Failures
