"""The life of the command's process: parse the arguments, run, answer signals, and give an exit status."""

import signal
import threading

from quantize import outputs
from quantize.cli import console, imports
from quantize.cli.flags import FAILURE_STATUS, USAGE_STATUS, Request, flag
from quantize.errors import OptionError, OptionFileError, QuantizeError, UsageError
lazy from quantize.cli.arguments import parse_arguments
lazy from quantize.cli.run import run

SIGNAL_POLL_SECONDS = 0.2  # Windows delivers no signal to a thread that waits without a timeout


def execute() -> int:
    """Run the command on the process's arguments, and return its exit status."""
    try:
        with imports.deferring_imports():
            request = parse_arguments()
    except UsageError as error:
        console.error(None, str(error))
        return USAGE_STATUS
    if not isinstance(request, Request):
        return request

    status = FAILURE_STATUS

    def work() -> None:
        nonlocal status
        status = _run_or_explain(request)

    # The work has its own thread, so that this one can answer a signal at once, even amid a long kernel.
    _catch_signals()
    worker = threading.Thread(target=work, daemon=True)
    worker.start()
    while worker.is_alive():
        worker.join(SIGNAL_POLL_SECONDS)
    return status


def _run_or_explain(request: Request) -> int:
    """Return the run's exit status. An error that ends the whole run is shown as one line."""
    try:
        return run(request)
    except UsageError as error:
        console.error(None, str(error))
        return USAGE_STATUS
    except OptionError as error:
        console.error(None, error.message(spell=flag))
        return FAILURE_STATUS if isinstance(error, OptionFileError) else USAGE_STATUS
    except QuantizeError as error:
        console.error(error.input_name, str(error))
        return FAILURE_STATUS
    except BrokenPipeError:  # the reader has what it wanted
        return 0


def _catch_signals() -> None:
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)  # Windows has no SIGHUP
        if number is not None and signal.getsignal(number) != signal.SIG_IGN:  # `nohup` asks us to ignore one
            signal.signal(number, _clean_up_and_die)


def _clean_up_and_die(number: int, _frame: object) -> None:
    outputs.discard_drafts()
    console.restore_cursor()
    # Dying by the signal itself tells the shell that we were interrupted.
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
