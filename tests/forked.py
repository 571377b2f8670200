"""Runs the command in a fork of an interpreter that has done its imports, which are most of a small run's time."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

lazy from quantize.__main__ import main

_SERVER = multiprocessing.get_context("forkserver")
_SERVER.set_forkserver_preload(
    [
        "pytest",
        "quantize.cli.arguments",
        "quantize.cli.command",
        "quantize.cli.run",
        "quantize.run.images",
        "quantize.run.tables",
        "pyarrow.compute",
        "pyarrow.parquet",
        "pyarrow.json",
        "chardet",
        "rich.table",
        "matplotlib.figure",
    ]
)


def run(arguments, stdin, timeout):
    """Run the command in the current folder, with some bytes piped to it, and return a `CompletedProcess`.

    It is killed if it takes more than `timeout` seconds.
    """
    with tempfile.NamedTemporaryFile() as stdout, tempfile.NamedTemporaryFile() as stderr:
        process = _SERVER.Process(target=_run_in_fork, args=(arguments, Path.cwd(), stdin, stdout.name, stderr.name))
        process.start()
        process.join(timeout)
        process.kill()
        return subprocess.CompletedProcess(arguments, process.exitcode, stdout.read(), stderr.read())


def _run_in_fork(arguments, folder, stdin, stdout_path, stderr_path):
    """Give this process the folder, the streams and the arguments that a shell would, and become the command."""
    os.chdir(folder)
    read_end, write_end = os.pipe()
    os.dup2(read_end, 0)
    os.dup2(os.open(stdout_path, os.O_WRONLY), 1)
    os.dup2(os.open(stderr_path, os.O_WRONLY), 2)
    # The input may be more than the pipe holds, so a thread writes it while the command reads.
    threading.Thread(target=_write_and_close, args=(write_end, stdin), daemon=True).start()
    sys.argv = ["quantize", *arguments]
    main()


def _write_and_close(descriptor, data):
    with os.fdopen(descriptor, "wb") as pipe:
        pipe.write(data)
