"""Against a real scheduler and two workers, on loopback."""

import gzip
import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from helpers import COMMAND, FOUR, MARBLE, POINTS, blobs, heavy_tails, numbers, save_csv, small_photo, sse

from quantize import reduce_table

pytestmark = pytest.mark.xdist_group("remote")

DASK = [sys.executable, "-m", "dask"]
# A worker can be told to die amid the fit, or to claim another version.
PRELOAD = """
import itertools, os, quantize
from quantize.cluster.assign import assigners

def dask_setup(worker):
    quantize.__version__ = os.environ.get("CLAIMED_VERSION", quantize.__version__)
    choose, calls = assigners.choose, itertools.count()
    if "DOOMED" in os.environ:
        assigners.choose = lambda *arguments: os._exit(9) if next(calls) == 9 else choose(*arguments)
"""


@contextmanager
def cluster(folder, *environments):
    """A scheduler, and a worker for each set of environment variables. Yields the address and the workers."""
    from distributed import Client

    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": folder}
    local = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        "scheduler.json",
    ]
    (folder / "preload.py").write_text(PRELOAD)
    worker = [*DASK, "worker", *local, "--nthreads", "1", "--no-nanny", "--preload", "preload.py"]
    processes = [subprocess.Popen([*DASK, "scheduler", *local, "--port", "0"], **quiet)]
    processes += [subprocess.Popen(worker, env={**os.environ, **more}, **quiet) for more in environments]
    try:
        with Client(scheduler_file=folder / "scheduler.json", timeout=60) as client:
            client.wait_for_workers(len(environments), timeout=60)
        yield json.loads((folder / "scheduler.json").read_text())["address"], processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def remote(tmp_path_factory):
    with cluster(tmp_path_factory.mktemp("cluster"), {}, {}) as (address, _):
        yield "--scheduler", address


@pytest.mark.parametrize("values", [blobs(60_000, 6, 30, spread=2)[0], heavy_tails(100_000, 8)], ids=["blobs", "tails"])
def test_the_error_is_within_a_percent_of_a_local_runs(run, remote, values):
    save_csv("in.csv", values)
    (centers, counts), (local, _) = (numbers(run("in.csv", "-k", 15, *more).stdout) for more in (remote, ()))
    assert counts.sum() == len(values) and sse(values, centers) < 1.01 * sse(values, local)


@pytest.mark.parametrize(
    "options",
    [["--weight", "w", "--scale", "standard"], ["--columns", "a-c", "--metric", "cosine", "--merge", "0.2"]],
    ids=" ".join,
)
def test_options_and_labels_work_as_they_do_locally(run, remote, options):
    values = np.column_stack([blobs(9000, 3, 4, spread=0.1)[0], np.arange(9000) % 3])
    values[17] = 0
    lines = [
        f'"two\nlines";{";".join(map(repr, row)).replace(".", ",")}'
        for row in [*values.tolist(), values.sum(axis=0).tolist()]
    ]
    lines[-1] = lines[-1].replace("two", "Total of")
    Path("in.csv").write_text("\n".join(["Title", "", "note;a;b;c;w", "gap;;;;", *lines]))
    there, here = (run("in.csv", "-k", 4, *options, "--emit", "labels", "-q", *more) for more in (remote, ()))
    assert there.stdout == here.stdout and there.err == here.err and "sum of the others" in there.err


@pytest.mark.parametrize(
    ("form", "emit", "written"),
    [("parquet", "members", "csv"), ("jsonl", "labels", "jsonl"), ("arrow", "labels", "npy")],
)
def test_typed_files_are_shared_out_and_give_what_they_do_locally(remote, tmp_path, form, emit, written):
    frame = pd.DataFrame(blobs(20_000, 2, 4, spread=0.05)[0], columns=["lat", "lon"]).assign(name="n", id=range(20_000))
    path = tmp_path / f"a.{form}"
    {
        "parquet": lambda: frame.to_parquet(path, row_group_size=3000),
        "jsonl": lambda: frame.to_json(path, orient="records", lines=True),
        "arrow": lambda: frame.to_feather(path, chunksize=3000),
    }[form]()
    options = {"metric": "geo", "emit": emit, "format": written}
    assert reduce_table(path, 4, scheduler=remote[1], **options).data == reduce_table(path, 4, **options).data


def test_many_files_of_any_form_share_a_table_which_maps_too(run, remote):
    values, _ = blobs(30_000, 2, 4, spread=0.1)
    save_csv("a.csv", values[:10_000])
    save_csv("b.csv", values[10_000:20_000])
    Path("b.csv.gz").write_bytes(gzip.compress(b"Title\n\n" + Path("b.csv").read_bytes()))
    np.save("c.npy", values[20_000:])
    files = "a.csv", "b.csv.gz", "c.npy", "--shared"
    there, here = (
        numbers(run(*files, "-k", 4, "--save-table", "model.json", "-f", *more).stdout) for more in (remote, ())
    )
    np.testing.assert_allclose(np.column_stack(there), np.column_stack(here), atol=1e-9)
    assert (
        run(*files, "--map", "model.json", "--emit", "labels", *remote).stdout
        == run(*files, "--map", "model.json", "--emit", "labels").stdout
    )


def test_late_rows_follow_the_same_rules(run, refused, remote):
    Path("in.csv").write_text("x;y\n" + "1;2\n" * 99_998 + "3,5;4\n")
    assert numbers(run("in.csv", "-k", 5, *remote).stdout)[0].tolist() == [[1, 2], [3.5, 4]]
    Path("in.csv").write_text("x,y\n" + "1,2\n" * 99_998 + "3,oops\n")
    assert "in.csv: line 100000, column y" in refused("in.csv", "-k", 2, "--emit", "labels", *remote)


@pytest.mark.parametrize("options", [[], ["--shared"]])
def test_images_get_the_same_bytes(run, remote, options):
    Path("in").mkdir()
    shutil.copy(MARBLE, "in")
    for turn in range(3):
        small_photo().rotate(turn * 20).save(f"in/{turn}.png")
    Path("in/bad.png").write_bytes(MARBLE.read_bytes()[:900])
    run("in", "-k", 32, "-o", "here/", *options, status=1)
    assert "bad.png: is a damaged" in run("in", "-k", 32, "-o", "there/", *options, *remote, status=1).err
    assert [path.read_bytes() for path in sorted(Path("here").iterdir())] == [
        path.read_bytes() for path in sorted(Path("there").iterdir())
    ]


def test_a_worker_that_dies_changes_nothing(run, remote, tmp_path):
    save_csv("in.csv", blobs(60_000, 6, 30, spread=2)[0])
    with cluster(tmp_path, {}, {"DOOMED": "1"}) as (address, workers):
        assert run("in.csv", "-k", 15, "--scheduler", address).stdout == run("in.csv", "-k", 15, *remote).stdout
        assert workers[1].poll() == 9


def test_another_version_on_a_worker_is_refused(refused, tmp_path_factory):
    with cluster(tmp_path_factory.mktemp("old"), {"CLAIMED_VERSION": "0.0.1"}) as (address, _):
        assert "has quantize 0.0.1" in refused(POINTS, "-k", 2, "--scheduler", address, "-o", "out.csv")


@pytest.mark.skipif(not Path("/proc/self/cwd").exists(), reason="needs a path that differs by process")
def test_a_file_that_the_workers_cannot_see_is_refused(refused, remote):
    Path("in.csv").write_text(FOUR)
    assert "cannot see /proc/self/cwd/in.csv" in refused("/proc/self/cwd/in.csv", "-k", 2, *remote)


def test_an_unreachable_scheduler_is_refused(refused):
    with socket.socket() as ours:  # bound by us, so nobody else's, and not listening
        ours.bind(("127.0.0.1", 0))
        assert "cannot reach" in refused(POINTS, "-k", 2, "--scheduler", f"tcp://127.0.0.1:{ours.getsockname()[1]}")


def test_what_cannot_work_on_a_cluster_is_refused(refused, remote):
    assert "--method" in refused(POINTS, "-k", 2, "--method", "wu", *remote, status=2)
    assert "--threads" in refused(POINTS, "-k", 2, "--threads", 2, *remote, status=2)
    assert "is a pipe" in refused("-k", 2, *remote, stdin=FOUR.encode(), status=2)


def test_the_embedded_cluster_listens_on_loopback_alone_and_has_no_dashboard():
    arguments = [*COMMAND, POINTS, "-k", "5", "--scheduler", "local", "--threads", "2", "-q"]
    listening = set()
    with psutil.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        while process.poll() is None:
            try:
                sockets = [
                    one for member in (process, *process.children(recursive=True)) for one in member.net_connections()
                ]
                listening |= {one.laddr for one in sockets if one.status == psutil.CONN_LISTEN}
            except psutil.Error:
                pass
            time.sleep(0.05)
        assert process.stderr.read() == b"" and numbers(process.stdout.read())[1].sum() == 8000
    assert {address.ip for address in listening} == {"127.0.0.1"} and len(listening) <= 5  # scheduler, nannies, workers
