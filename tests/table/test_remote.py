"""Runs on Dask, against a real scheduler and two workers on loopback."""

import gzip
import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import psutil
import pytest
from helpers import COMMAND, FOUR, MARBLE, POINTS, blobs, heavy_tails, numbers, save_csv, small_photo, sse
from segment_helpers import customers

from quantize import reduce_table

pytestmark = pytest.mark.xdist_group("remote")

DASK = [sys.executable, "-m", "dask"]
ON_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
DOOMED_STATUS = 9

# Each worker runs this first. By its environment, it claims another version, or dies amid the fit.
PRELOAD = f"""
import itertools
import os

import quantize
from quantize.cluster.assign import assigners


def dask_setup(worker):
    quantize.__version__ = os.environ.get("CLAIMED_VERSION", quantize.__version__)
    choose = assigners.choose
    calls = itertools.count(1)

    def choose_or_die(*arguments, **keywords):
        if next(calls) == 10:
            os._exit({DOOMED_STATUS})
        return choose(*arguments, **keywords)

    if "DOOMED" in os.environ:
        assigners.choose = choose_or_die
"""


class Cluster(NamedTuple):
    address: str
    workers: list[subprocess.Popen]


@contextmanager
def start_cluster(folder, *environments):
    """Yield a scheduler with a worker for each set of extra environment variables."""
    from distributed import Client

    def start(*arguments, environment):
        return subprocess.Popen(
            [*DASK, *arguments, *ON_LOOPBACK, "--scheduler-file", "scheduler.json"],
            cwd=folder,
            env={**os.environ, **environment},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )

    (folder / "preload.py").write_text(PRELOAD)
    scheduler = start("scheduler", "--port", "0", environment={})
    workers = [
        start("worker", "--nthreads", "1", "--no-nanny", "--preload", "preload.py", environment=environment)
        for environment in environments
    ]
    try:
        scheduler_file = folder / "scheduler.json"
        with Client(scheduler_file=scheduler_file, timeout=60) as client:
            client.wait_for_workers(len(workers), timeout=60)
        yield Cluster(json.loads(scheduler_file.read_text())["address"], workers)
    finally:
        for process in (scheduler, *workers):
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    """That of a cluster of two workers, which most tests share."""
    with start_cluster(tmp_path_factory.mktemp("cluster"), {}, {}) as cluster:
        yield cluster.address


@pytest.fixture
def remote(address):
    """The command's options for a run on that cluster."""
    return "--scheduler", address


@pytest.mark.parametrize("values", [blobs(60_000, 6, 30, spread=2)[0], heavy_tails(100_000, 8)], ids=["blobs", "tails"])
def test_the_error_is_within_a_percent_of_a_local_runs(run, remote, values):
    save_csv("in.csv", values)
    centers, counts = numbers(run("in.csv", "-k", 15, *remote).stdout)
    local_centers, _ = numbers(run("in.csv", "-k", 15).stdout)
    assert counts.sum() == len(values)
    assert sse(values, centers) < 1.01 * sse(values, local_centers)


def write_awkward_table(path):
    """Write a table with a title, decimal commas, cells of two lines, an empty row, a zero row and a total."""
    points, _ = blobs(9000, 3, 4, spread=0.1)
    values = np.column_stack([points, np.arange(9000) % 3])
    values[17] = 0

    def line(note, row):
        cells = [repr(value).replace(".", ",") for value in row.tolist()]
        return ";".join([f'"{note}\nlines"', *cells])

    body = [line("two", row) for row in values]
    total = line("Total of", values.sum(axis=0))
    Path(path).write_text("\n".join(["Title", "", "note;a;b;c;w", "gap;;;;", *body, total]))


@pytest.mark.parametrize(
    "options",
    [["--weight", "w", "--scale", "standard"], ["--columns", "a-c", "--metric", "cosine", "--merge", "0.2"]],
    ids=" ".join,
)
def test_an_awkward_table_is_labeled_as_it_is_locally(run, remote, options):
    write_awkward_table("in.csv")
    arguments = ["in.csv", "-k", 4, *options, "--emit", "labels", "-q"]
    there = run(*arguments, *remote)
    here = run(*arguments)
    assert there.stdout == here.stdout
    assert there.err == here.err
    assert "sum of the others" in there.err


@pytest.mark.parametrize(
    ("input_format", "emit", "output_format"),
    [("parquet", "members", "csv"), ("jsonl", "labels", "jsonl"), ("arrow", "labels", "npy")],
)
def test_typed_files_give_what_they_do_locally(address, tmp_path, input_format, emit, output_format):
    places, _ = blobs(20_000, 2, 4, spread=0.05)
    frame = pd.DataFrame(places, columns=["lat", "lon"]).assign(name="n", id=range(20_000))
    path = tmp_path / f"a.{input_format}"
    if input_format == "parquet":
        frame.to_parquet(path, row_group_size=3000)
    elif input_format == "jsonl":
        frame.to_json(path, orient="records", lines=True)
    else:
        frame.to_feather(path, chunksize=3000)
    options = {"metric": "geo", "emit": emit, "format": output_format}
    there = reduce_table(path, 4, scheduler=address, **options)
    here = reduce_table(path, 4, **options)
    assert there.data == here.data


def test_mixed_columns_are_clustered_and_described_as_they_are_locally(address, tmp_path):
    frame, _ = customers(9000, gaps=0.1)
    frame.to_parquet(tmp_path / "a.parquet", row_group_size=2000)
    options = {"metric": "mixed", "emit": "labels"}
    there = reduce_table(tmp_path / "a.parquet", 3, scheduler=address, **options)
    here = reduce_table(tmp_path / "a.parquet", 3, **options)
    assert np.mean(there.labels == here.labels) > 0.999
    assert there.notices == here.notices
    assert there.segments[2]["columns"]["age"] == pytest.approx(here.segments[2]["columns"]["age"], rel=1e-3)
    assert reduce_table(tmp_path / "a.parquet", map=here, emit="labels", scheduler=address).data == here.data


@pytest.fixture(scope="module")
def three_files(tmp_path_factory):
    """One table, in a plain file, a gzipped one with a title, and an array."""
    folder = tmp_path_factory.mktemp("parts")
    values, _ = blobs(30_000, 2, 4, spread=0.1)
    save_csv(folder / "a.csv", values[:10_000])
    save_csv(folder / "b.csv", values[10_000:20_000])
    (folder / "b.csv.gz").write_bytes(gzip.compress(b"Title\n\n" + (folder / "b.csv").read_bytes()))
    np.save(folder / "c.npy", values[20_000:])
    return [folder / "a.csv", folder / "b.csv.gz", folder / "c.npy"]


def test_files_of_any_form_share_a_table_as_they_do_locally(run, remote, three_files):
    there = numbers(run(*three_files, "--shared", "-k", 4, *remote).stdout)
    here = numbers(run(*three_files, "--shared", "-k", 4).stdout)
    np.testing.assert_allclose(np.column_stack(there), np.column_stack(here), atol=1e-9)


def test_files_of_any_form_are_mapped_as_they_are_locally(run, remote, three_files):
    run(*three_files, "--shared", "-k", 4, "--save-table", "model.json")
    arguments = [*three_files, "--shared", "--map", "model.json", "--emit", "labels"]
    assert run(*arguments, *remote).stdout == run(*arguments).stdout


def test_a_late_decimal_comma_is_read(run, remote):
    Path("in.csv").write_text("x;y\n" + "1;2\n" * 99_998 + "3,5;4\n")
    centers, _ = numbers(run("in.csv", "-k", 5, *remote).stdout)
    assert centers.tolist() == [[1, 2], [3.5, 4]]


def test_a_late_bad_cell_is_named_by_its_line(refused, remote):
    Path("in.csv").write_text("x,y\n" + "1,2\n" * 99_998 + "3,oops\n")
    assert "in.csv: line 100000, column y" in refused("in.csv", "-k", 2, "--emit", "labels", *remote)


def contents(folder):
    return [path.read_bytes() for path in sorted(Path(folder).iterdir())]


@pytest.mark.parametrize("options", [[], ["--shared"]])
def test_a_folder_of_images_gives_what_it_does_locally(run, remote, options):
    Path("in").mkdir()
    shutil.copy(MARBLE, "in")
    for turn in range(3):
        small_photo().rotate(turn * 20).save(f"in/{turn}.png")
    Path("in/bad.png").write_bytes(MARBLE.read_bytes()[:900])
    run("in", "-k", 32, "-o", "here/", *options, status=1)
    there = run("in", "-k", 32, "-o", "there/", *options, *remote, status=1)
    assert "bad.png: is a damaged" in there.err
    assert contents("there") == contents("here")


def test_a_worker_that_dies_changes_nothing(run, remote, tmp_path):
    values, _ = blobs(60_000, 6, 30, spread=2)
    save_csv("in.csv", values)
    undisturbed = run("in.csv", "-k", 15, *remote)
    with start_cluster(tmp_path, {}, {"DOOMED": "1"}) as cluster:
        disturbed = run("in.csv", "-k", 15, "--scheduler", cluster.address)
        assert cluster.workers[1].poll() == DOOMED_STATUS
    assert disturbed.stdout == undisturbed.stdout


def test_another_version_on_a_worker_is_refused(refused, tmp_path_factory):
    with start_cluster(tmp_path_factory.mktemp("old"), {"CLAIMED_VERSION": "0.0.1"}) as cluster:
        assert "has quantize 0.0.1" in refused(POINTS, "-k", 2, "--scheduler", cluster.address, "-o", "out.csv")


@pytest.mark.skipif(not Path("/proc/self/cwd").exists(), reason="needs a path that differs by process")
def test_a_file_that_the_workers_cannot_see_is_refused(refused, remote):
    Path("in.csv").write_text(FOUR)
    assert "cannot see /proc/self/cwd/in.csv" in refused("/proc/self/cwd/in.csv", "-k", 2, *remote)


def test_an_unreachable_scheduler_is_refused(refused):
    with socket.socket() as ours:  # bound by us, so nobody else's, and not listening
        ours.bind(("127.0.0.1", 0))
        _, port = ours.getsockname()
        assert "cannot reach" in refused(POINTS, "-k", 2, "--scheduler", f"tcp://127.0.0.1:{port}")


@pytest.mark.parametrize(("option", "value"), [("--method", "wu"), ("--threads", 2)])
def test_an_option_that_cannot_work_on_a_cluster_is_refused(refused, remote, option, value):
    assert option in refused(POINTS, "-k", 2, option, value, *remote, status=2)


def test_a_pipe_is_refused(refused, remote):
    assert "is a pipe" in refused("-k", 2, *remote, stdin=FOUR.encode(), status=2)


class WatchedRun(NamedTuple):
    stdout: bytes
    stderr: bytes
    listening: set  # the addresses that it and its children listened on


def listening_addresses(process):
    """Return the addresses that a process and its children are listening on."""
    addresses = set()
    with suppress(psutil.Error):  # one of them has just ended
        for member in (process, *process.children(recursive=True)):
            addresses |= {one.laddr for one in member.net_connections() if one.status == psutil.CONN_LISTEN}
    return addresses


@pytest.fixture(scope="module")
def embedded_run():
    """A run on the cluster of two workers that the command starts for itself."""
    arguments = [*COMMAND, POINTS, "-k", "5", "--scheduler", "local", "--threads", "2", "-q"]
    listening = set()
    with psutil.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        while process.poll() is None:
            listening |= listening_addresses(process)
            time.sleep(0.05)
        return WatchedRun(process.stdout.read(), process.stderr.read(), listening)


def test_the_embedded_cluster_fits_every_row(embedded_run):
    _, counts = numbers(embedded_run.stdout)
    assert counts.sum() == 8000


def test_the_embedded_cluster_prints_nothing(embedded_run):
    assert embedded_run.stderr == b""


def test_the_embedded_cluster_listens_on_loopback_alone(embedded_run):
    assert {one.ip for one in embedded_run.listening} == {"127.0.0.1"}


def test_the_embedded_cluster_opens_no_status_port(embedded_run):
    assert len(embedded_run.listening) <= 5  # the scheduler, two nannies and two workers


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_a_folder_of_parts_is_mirrored_as_it_is_locally(run, remote, suffix):
    frame = pd.DataFrame(blobs(900, 2, 3, spread=0.05)[0], columns=["x", "y"])
    for part in range(3):
        Path(f"parts/day={part}").mkdir(parents=True)
        getattr(frame[part::3], f"to_{suffix}")(f"parts/day={part}/part-0.{suffix}", index=False)
    run("parts", "-k3", "--emit=labels", "-o", "there/", *remote)
    run("parts", "-k3", "--emit=labels", "-o", "here/")
    for part in range(3):
        name = f"day={part}/part-0.{suffix}"
        assert Path("there", name).read_bytes() == Path("here", name).read_bytes()
    assert run("parts", "-k3", "--emit=labels", *remote).stdout == run("parts", "-k3", "--emit=labels").stdout


def test_workers_read_subtotals_among_stray_quotes(run, remote):
    group = 'a\t1\t10\n"b\t2\t20\nc" d\t3\t30\nTotal\t6\t60\n'
    Path("in.tsv").write_text("name\tx\ty\n" + group * 3000)
    assert numbers(run("in.tsv", "-k3", *remote).stdout)[1].tolist() == [3000] * 3
