"""The `quantize` command's entry point. It readies the process for a quick start, and hands over to `quantize.cli`."""

import gc
import os
import signal
import sys
from contextlib import suppress
from typing import NoReturn

lazy from quantize.cli.command import execute

# A tenth of Python's default, so that a thread which leaves a kernel gets its turn at the interpreter sooner.
SWITCH_INTERVAL_SECONDS = 5e-4


def main() -> NoReturn:
    """Run the command, and end the process with its exit status."""
    # Ctrl-C during the imports should end the process without a traceback. Nothing needs cleaning up yet.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.setswitchinterval(SWITCH_INTERVAL_SECONDS)
    gc.disable()  # imports make many objects and no garbage; cli/process.py turns it on again
    _exit(execute())


def _exit(status: int) -> NoReturn:
    """End the process without tearing down the interpreter, which takes as long as a small image does."""
    if "distributed" in sys.modules:  # Dask's child processes need an orderly exit
        sys.exit(status)
    for stream in (sys.stdout, sys.stderr):
        if stream is not None:
            with suppress(OSError):
                stream.flush()
    os._exit(status)


if __name__ == "__main__":
    main()
