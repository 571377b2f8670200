"""Nothing that a run reads is lost, and no name lies."""

import os
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from helpers import CASES, COMMAND, FOUR, FOUR_TABLE, MARBLE, POINTS, numbers, opened, small_photo


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("t.csv -k 2 -o .", 1),
        ("t.csv -k 2 -o link.csv", 1),
        ("t.csv -k 2 -o linked/", 1),
        ("t.csv -k 2 --save-table link.csv", 2),
        ("t.csv --map m.csv --report m.csv", 2),
        ("t.csv --init m.csv --save-table ./m.csv", 2),
        ("t.csv --map out/t.csv -o out/", 1),
        ("a.png -o .", 1),
        ("a.png --map a-q.png", 1),
        ("a.png --lock a-q.png --plot a-q.png -o b.png", 2),
        ("t.csv empty.csv --shared -k 2 --report empty.csv", 2),
    ],
)
def test_f_never_replaces_a_file_that_the_run_reads(run, arguments, status):
    Path("out").mkdir()
    for name, data in {"t.csv": FOUR.encode(), "m.csv": FOUR_TABLE, "out/t.csv": FOUR_TABLE, "empty.csv": b""}.items():
        Path(name).write_bytes(data)
    shutil.copy(MARBLE, "a.png")
    shutil.copy(CASES / "trns_palette.png", "a-q.png")
    Path("link.csv").symlink_to("t.csv")
    Path("linked").symlink_to(".")
    before = contents()
    message = run(*arguments.split(), "-f", status=status).err
    assert contents() == before and ("which the run reads" in message or "written over" in message)


def test_an_output_does_not_replace_another_input(run):
    small_photo().save("a.jpg", quality=10)
    shutil.copy(MARBLE, "a.png")
    for name in ("a-q.png", "a-q.jpg"):
        shutil.copy(CASES / "jpeg_named.png", name)
    before = contents()
    assert "would replace a-q.png" in run("a.png", "a-q.png", "-f", status=1).err
    assert "would replace a-q.jpg" in run("a.jpg", "a-q.jpg", "-f", "--skip-if-larger", status=1).err
    assert before.items() <= contents().items()


def test_o_may_name_the_very_file(run):
    Path("t.csv").write_text(FOUR)
    run("t.csv", "-k", 2, "--emit", "labels", "-o", "./t.csv", "-f")
    assert Path("t.csv").read_text().startswith("x,y,cluster\n0,0,0\n")


@pytest.mark.parametrize(
    "line", ["t.csv -k 2 >> t.csv", "-k 2 < t.csv >> t.csv", "t.csv --map m.csv -o /dev/stdout >> m.csv"]
)
def test_appending_to_an_input_is_refused(run, line):
    Path("t.csv").write_text(FOUR)
    Path("m.csv").write_bytes(FOUR_TABLE)
    before = contents()
    done = subprocess.run(f"{' '.join(COMMAND)} {line}", shell=True, capture_output=True, text=True)
    assert done.returncode == 1 and "which the run reads" in done.stderr and contents() == before


def test_an_extension_tells_the_truth(run, refused):
    small_photo().save("a.jpg", quality=10)
    assert "JPEG" in refused("a.jpg", "--skip-if-larger", "-o", "b.png")
    assert "b.png" in refused("a.jpg", "--format", "gif", "-o", "b.png", status=2)
    assert "b.svg" in refused("a.jpg", "-o", "b.svg", status=2)
    assert "b.csv" in refused(POINTS, "-k", 2, "--format", "json", "-o", "b.csv", status=2)
    run("a.jpg", "-o", "frame.raw")
    assert Path("frame.raw").stat().st_size == 160 * 160
    shutil.copy("a.jpg", "misnamed.png")
    run("misnamed.png", "--skip-if-larger", "-o", "out/")
    assert [(path.name, opened(path).format) for path in Path("out").iterdir()] == [("misnamed.jpg", "JPEG")]


def test_a_named_pipe_in_a_folder_is_passed_over(run):
    Path("in").mkdir()
    shutil.copy(MARBLE, "in")
    os.mkfifo("in/pipe.png")
    run("in", "-o", "out/")
    assert [path.name for path in Path("out").iterdir()] == ["marble.png"]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root may give a file away")
def test_a_replaced_file_keeps_its_owner(run):
    Path("old.csv").touch()
    os.chown("old.csv", 1234, 5678)
    run(POINTS, "-k", 2, "-o", "old.csv", "-f")
    assert (Path("old.csv").stat().st_uid, Path("old.csv").stat().st_gid) == (1234, 5678)


def test_shared_takes_more_tables_than_may_be_open(run):
    for number in range(150):
        Path(f"{number}.csv").write_text(f"{number},1\n{number},2\n")
        np.save(f"{number}.npy", np.ones((2, 2)))
    names = sorted(path.name for path in Path().iterdir())
    done = run(*names, "--shared", "-k", 2, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)))
    assert numbers(done.stdout)[1].sum() == 600


def test_ctrl_c_while_the_embedded_cluster_starts_prints_nothing():
    with psutil.Popen(
        [*COMMAND, POINTS, "-k5", "--scheduler=local", "--threads=2"],
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while len(process.children()) < 2:
            time.sleep(0.01)
        time.sleep(0.2)
        os.killpg(process.pid, signal.SIGINT)
        assert process.stderr.read() == b"" and process.wait() == -signal.SIGINT
