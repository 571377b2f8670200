"""The command in a fork of an interpreter that has done its imports, which are most of a small run's time."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

_SERVER = multiprocessing.get_context("forkserver")
_SERVER.set_forkserver_preload(
    [
        "pytest",
        "quantize.cli.command",
        "quantize.cli.run",
        "quantize.cli.images",
        "quantize.cli.tables",
        "pyarrow.csv",
        "pyarrow.compute",
        "chardet",
    ]
)


def _child(arguments, folder, streams):
    from quantize.__main__ import main

    os.chdir(folder)
    for descriptor, (path, mode) in enumerate(zip(streams, (os.O_RDONLY, os.O_WRONLY, os.O_WRONLY), strict=True)):
        os.dup2(os.open(path, mode), descriptor)
    sys.argv = ["quantize", *arguments]
    main()


def run(arguments, timeout):
    """Like `subprocess.run`, with an empty stdin."""
    with tempfile.NamedTemporaryFile() as out, tempfile.NamedTemporaryFile() as err:
        process = _SERVER.Process(target=_child, args=(arguments, Path.cwd(), (os.devnull, out.name, err.name)))
        process.start()
        process.join(timeout)
        process.kill()
        return subprocess.CompletedProcess(arguments, process.exitcode, out.read(), err.read())
