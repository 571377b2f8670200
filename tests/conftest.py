import re
import subprocess
import sys
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

import forked
import pytest
from helpers import COMMAND

import quantize.kernels


def sources_of(kernel, checkout):
    """A kernel's file, and the declaration files that it is compiled with."""
    modules = [".".join(kernel.relative_to(checkout).with_suffix("").parts)]
    modules += re.findall(r"cython\.cimports\.(quantize[\w.]+)", kernel.read_text())
    declarations = [checkout.joinpath(*module.split(".")).with_suffix(".pxd") for module in modules]
    return [kernel, *(path for path in declarations if path.exists())]


def pytest_configure():
    """A stale build would silently hide edits to the kernels."""
    folder = Path(quantize.kernels.__file__).parent
    if not (folder.parents[1] / "setup.py").exists():
        return
    for source in folder.rglob("[!_]*.py"):
        built = [path for suffix in EXTENSION_SUFFIXES for path in folder.glob(f"**/{source.stem}{suffix}")]
        newest = max(path.stat().st_mtime for path in sources_of(source, folder.parents[1]))
        if not built or min(path.stat().st_mtime for path in built) + 1 < newest:
            pytest.exit(f"{source.name} is newer than its build; run: {Path(sys.executable).name} -m pip install -e .")


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run the real command in an empty folder, which is also the test's. It must end with `status`.

    It is spared its imports, by a fork of a process that has done them, unless there are `options` for the process.
    """
    monkeypatch.chdir(tmp_path)

    def command(*arguments, stdin=b"", status=0, **options):
        words = list(map(str, arguments))
        if not options:
            done = forked.run(words, stdin, timeout=60)
        else:
            done = subprocess.run([*COMMAND, *words], input=stdin, capture_output=True, timeout=60, **options)
        done.err = done.stderr.decode()
        assert "Traceback" not in done.err and "unexpectedly" not in done.err, done.err
        assert done.returncode == status, done.err
        return done

    return command


@pytest.fixture
def refused(run):
    """Run the command, expecting one line on stderr, which is returned, and nothing written."""

    def command(*arguments, status=1, **options):
        before = set(Path().rglob("*"))
        done = run(*arguments, status=status, **options)
        assert done.stdout == b"" and done.err.count("\n") == 1, done.err
        assert set(Path().rglob("*")) == before
        return done.err

    return command
