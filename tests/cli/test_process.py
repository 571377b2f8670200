"""The command as a process: what it imports, and how it meets signals and closed streams."""

import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from helpers import COMMAND, FOUR_TABLE, MARBLE, PHOTO, POINTS, TIMEOUT_SECONDS, files_in

HEAVY_MODULES = {"pydantic", "rich", "dask", "distributed", "matplotlib", "pandas"}
POLL_SECONDS = 0.01


@pytest.mark.parametrize(("source", "unneeded"), [(MARBLE, "pyarrow"), (POINTS, "PIL")], ids=["image", "table"])
def test_nothing_heavy_is_imported_unless_it_is_used(run, source, unneeded):
    log = run(source, "-k", 5, "-o", "out", env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}).err
    imported = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "numpy" in imported  # or the log was misread
    assert imported & {unneeded, *HEAVY_MODULES} == set()


def test_a_plain_png_loads_neither_pillow_nor_what_typer_and_numpy_do_not_use(run):
    log = run(PHOTO, "-k", 5, "-o", "out", env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}).err
    imported = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "typer" in imported  # or the log was misread
    assert imported & {"PIL", "logging", "shellingham", "subprocess", "pickle", "threadpoolctl"} == set()


def test_pillows_own_limit_is_lifted_though_pillow_is_imported_late(folder):
    script = "from quantize.cli import process; from quantize.image.options import ImageOptions as Options"
    script += "; process.prepare_for(Options()); from PIL import Image; assert Image.MAX_IMAGE_PIXELS is None"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_logging_is_silenced_though_it_is_imported_late(folder):
    script = "from quantize.cli import process; process.prepare(); import logging; logging.error('noise')"
    assert subprocess.run([sys.executable, "-c", script], check=True, capture_output=True).stderr == b""


@pytest.mark.parametrize(
    ("option", "module", "extra"),
    [
        pytest.param("--plot=p.png", "matplotlib", "plot", id="plot"),
        pytest.param("--scheduler=local", "distributed", "distributed", id="distributed"),
    ],
)
def test_a_missing_extra_says_how_to_install_it(folder, option, module, extra):
    without_module = f"import sys; sys.modules['{module}'] = None; from quantize.__main__ import main; main()"
    done = subprocess.run([sys.executable, "-c", without_module, POINTS, "-k2", option], capture_output=True, text=True)
    assert done.returncode == 2
    assert f"pip install '.[{extra}]'" in done.stderr


@pytest.mark.parametrize("source", [MARBLE, POINTS], ids=["image", "table"])
def test_the_plain_kernels_give_the_same_bytes_as_those_for_avx2(run, source):
    arguments = [source, "-k", "50", "-o", "-"]
    without_avx2 = {**os.environ, "NPY_DISABLE_CPU_FEATURES": "AVX2 X86_V3", "PYTHONVERBOSE": "1"}
    plain = subprocess.run([*COMMAND, *arguments], capture_output=True, check=True, env=without_avx2)
    assert b"kernels/avx2/" not in plain.stderr  # where Python lists the files that it loads
    assert plain.stdout == run(*arguments).stdout


def test_a_closed_pipe_ends_the_run_quietly_even_on_endless_input(folder):
    Path("model.csv").write_bytes(FOUR_TABLE)
    line = f"yes 1,2 | {shlex.join(COMMAND)} --map model.csv --emit labels | head -n 1"
    done = subprocess.run(line, shell=True, capture_output=True, timeout=TIMEOUT_SECONDS)
    assert done.stdout == b"1,2,0\n"
    assert done.stderr == b""


def test_a_closed_stdout_is_refused(refused):
    assert "cannot write to stdout" in refused(POINTS, "-k", 2, preexec_fn=lambda: os.close(1))


def restore_signals():
    """Undo the ignoring of signals that a process inherits from a background job or from `nohup`."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


def start(*arguments):
    """Start the command in a process group of its own, with pipes for stdin and stderr."""
    return psutil.Popen(
        [*COMMAND, *arguments],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=restore_signals,
    )


def wait_until(condition, process):
    """Wait until a function returns something true. The process must not end first."""
    while not condition():
        assert process.poll() is None
        time.sleep(POLL_SECONDS)


def signal_amid_a_write(number):
    """Send a signal to a run that is replacing out.csv, and check that it dies of that signal in silence."""
    Path("model.csv").write_bytes(FOUR_TABLE)
    Path("out.csv").write_text("old")
    with start("--map", "model.csv", "--emit", "labels", "-o", "out.csv", "-f") as process:
        process.stdin.write(b"x,y\n" + b"1,2\n" * 100_000)
        process.stdin.flush()  # the pipe stays open, so the write cannot finish
        wait_until(lambda: list(Path().glob(".quantize-*")), process)
        process.send_signal(number)
        assert process.wait() == -number
        assert process.stderr.read() == b""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=lambda number: number.name)
def test_a_signal_amid_a_write_leaves_the_folder_as_it_was(folder, number):
    signal_amid_a_write(number)
    assert files_in() == {"model.csv": FOUR_TABLE, "out.csv": b"old"}


def test_a_kill_amid_a_write_leaves_the_old_file(folder):
    signal_amid_a_write(signal.SIGKILL)
    assert Path("out.csv").read_text() == "old"


def test_ctrl_c_while_the_embedded_cluster_starts_prints_nothing(folder):
    with start(POINTS, "-k5", "--scheduler=local", "--threads=2") as process:
        wait_until(lambda: len(process.children()) >= 2, process)
        time.sleep(0.2)  # so that the signal lands amid the workers' imports, which take far longer
        os.killpg(process.pid, signal.SIGINT)  # as a terminal does, to the command and its workers
        assert process.stderr.read() == b""
        assert process.wait() == -signal.SIGINT
