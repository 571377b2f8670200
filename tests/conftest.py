"""Fixtures that run the command, and a check that the kernels' build is up to date."""

import contextlib
import re
import sys
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

import pytest

# Before their import, so that their failed assertions show their values.
pytest.register_assert_rewrite("helpers", "in_place_helpers")

from helpers import run_command  # noqa: E402

import quantize.kernels  # noqa: E402

KERNELS = Path(quantize.kernels.__file__).parent
CHECKOUT = KERNELS.parents[1]
MTIME_SLACK_SECONDS = 1


def pytest_configure():
    """Stop at a stale build, which would silently hide edits to the kernels."""
    is_installed_wheel = not (CHECKOUT / "setup.py").exists()
    if is_installed_wheel:
        return
    for kernel in KERNELS.rglob("[!_]*.py"):
        if is_stale(kernel):
            pytest.exit(f"{kernel.name} is newer than its build; run: {Path(sys.executable).name} -m pip install -e .")


def is_stale(kernel):
    """Return whether a kernel has no build, or one that is older than a file that it is compiled from."""
    builds = [path for suffix in EXTENSION_SUFFIXES for path in KERNELS.glob(f"**/{kernel.stem}{suffix}")]
    if not builds:
        return True
    built_at = min(path.stat().st_mtime for path in builds)
    edited_at = max(path.stat().st_mtime for path in sources_of(kernel))
    return edited_at > built_at + MTIME_SLACK_SECONDS


def sources_of(path):
    """Return a kernel's file, and the declaration files that it is compiled with, directly or through one another."""
    declarations = {path.with_suffix(".pxd")}
    for module in re.findall(r"(?:cython\.cimports\.|from )(quantize\.kernels[\w.]+)", path.read_text()):
        declarations.add(CHECKOUT.joinpath(*module.split(".")).with_suffix(".pxd"))
    sources = {path}
    for declaration in declarations - {path}:
        if declaration.exists():
            sources |= sources_of(declaration)
    return sources


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Make an empty folder the current one for a test."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def in_new_folder(tmp_path_factory):
    """Return a function for `with in_new_folder():`, which does a block in an empty folder.

    It is for a module's fixture that makes one run for several tests to look at. Such a module is marked as an
    `xdist_group`, or else every worker would make the run.
    """
    return lambda: contextlib.chdir(tmp_path_factory.mktemp("shared"))


@pytest.fixture
def run(folder):
    """Return `helpers.run_command`, and put the test in an empty folder."""
    return run_command


@pytest.fixture
def refused(run):
    """Return a function that runs the command and returns its one line of stderr. Nothing may be written."""

    def run_refused(*arguments, status=1, **options):
        paths_before = set(Path().rglob("*"))
        done = run(*arguments, status=status, **options)
        assert done.stdout == b"", done.err
        assert done.err.count("\n") == 1, done.err
        assert set(Path().rglob("*")) == paths_before
        return done.err

    return run_refused
