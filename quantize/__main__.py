"""The `quantize` command. It readies the process, then hands over to `quantize.cli`."""

import gc
import os
import signal
import sys
from contextlib import suppress

lazy from quantize.cli.command import execute


def main() -> None:
    # Our own threads each call BLAS, so its pool would only cost start-up time.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # nothing needs cleaning up yet
    sys.setswitchinterval(5e-4)  # a thread that leaves a kernel gets its turn at Python sooner
    gc.disable()  # imports make many objects and no garbage
    status = execute()
    if "distributed" in sys.modules:  # its child processes need an orderly exit
        sys.exit(status)
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError):
            stream.flush()
    os._exit(status)  # tearing down the interpreter takes as long as a small image does


if __name__ == "__main__":
    main()
