"""The command in a fork of an interpreter that has done its imports, which are most of a small run's time."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

_SERVER = multiprocessing.get_context("forkserver")
_SERVER.set_forkserver_preload(
    [
        "pytest",
        "quantize.cli.command",
        "quantize.cli.run",
        "quantize.run.images",
        "quantize.run.tables",
        "pyarrow.csv",
        "pyarrow.compute",
        "pyarrow.parquet",
        "pyarrow.json",
        "chardet",
        "rich.table",
        "matplotlib.figure",
    ]
)


def _child(arguments, folder, stdin, streams):
    from quantize.__main__ import main

    os.chdir(folder)
    pipe, feed = os.pipe()
    for descriptor, file in enumerate([pipe, *(os.open(path, os.O_WRONLY) for path in streams)]):
        os.dup2(file, descriptor)
    threading.Thread(target=_feed, args=(feed, stdin), daemon=True).start()
    sys.argv = ["quantize", *arguments]
    main()


def _feed(descriptor, data):
    with os.fdopen(descriptor, "wb") as pipe:
        pipe.write(data)


def run(arguments, stdin, timeout):
    """Like `subprocess.run`."""
    with tempfile.NamedTemporaryFile() as out, tempfile.NamedTemporaryFile() as err:
        process = _SERVER.Process(target=_child, args=(arguments, Path.cwd(), stdin, (out.name, err.name)))
        process.start()
        process.join(timeout)
        process.kill()
        return subprocess.CompletedProcess(arguments, process.exitcode, out.read(), err.read())
