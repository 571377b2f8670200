"""A dry run says what a real one would write and touches nothing, and a check fails if a file would change."""

import os
import shlex
from pathlib import Path

import pytest
from helpers import FOUR, MARBLE, files_in, on_terminal, read_report, screenshot

from quantize import QuantizeError, reduce_image, reduce_images, reduce_table
from quantize.rounding import file_size


@pytest.fixture(autouse=True)
def inputs(folder):
    Path("site/docs").mkdir(parents=True)
    screenshot().crop((0, 0, 120, 90)).save("site/a.png", compress_level=0)
    screenshot().crop((0, 60, 120, 150)).save("site/docs/b.png", compress_level=0)
    Path("four.csv").write_text(FOUR)


def times_of_change():
    """Return when each file and folder last changed. A folder's time moves even if a file is made and removed."""
    return {path: path.stat().st_mtime_ns for path in [Path(), *Path().rglob("*")]}


def backdate():
    for path in times_of_change():
        os.utime(path, ns=(0, 0))


RUNS = {
    "beside the input": "site/a.png -k 4",
    "into new folders": "site -k 4 -o dist/deep/",
    "passed through": "site --skip-if-larger --format gif -o dist/",
    "a shared palette": "site -k 4 --shared -o palette.gpl",
    "a saved palette": "site/a.png -k 4 -o out.png --save-table palette.gpl",
    "frames": "site/a.png site/docs/b.png --fps 5 -k 4 -o out.gif",
    "a centroid table": "four.csv -k 2 -o model.json",
    "labeled rows": "four.csv -k 2 --emit labels -o rows.parquet --save-table model.csv",
}


@pytest.mark.parametrize("arguments", RUNS.values(), ids=RUNS)
def test_a_dry_run_touches_nothing_and_foretells_the_real_run(run, arguments):
    backdate()
    told = run(*arguments.split(), "--dry-run").err
    assert set(times_of_change().values()) == {0}

    before = files_in()
    run(*arguments.split())
    sizes = {name: file_size(len(data)) for name, data in files_in().items() if name not in before}
    assert sizes
    foretold = [line for line in told.splitlines() if line.startswith("would")]
    if "dist/" in arguments:  # each picture of a batch has only its own line
        assert not foretold
        for name, size in sizes.items():
            (line,) = (line for line in told.splitlines() if name in line)
            assert f"-> {size}" in line
        assert "total: 2 files tried, none written" in told
    else:
        assert foretold == [f"would write {name} ({size})" for name, size in sizes.items()]


def test_a_dry_run_in_place_touches_nothing_and_foretells_the_real_run(run):
    backdate()
    told = run("site", "--in-place", "--dry-run").err
    assert set(times_of_change().values()) == {0}
    assert "2 files would be replaced" in told

    run("site", "--in-place")
    line = next(line for line in told.splitlines() if line.startswith("site/a.png would be replaced"))
    assert f"-> {file_size(Path('site/a.png').stat().st_size)}" in line


def test_a_dry_run_writes_nothing_to_stdout(run):
    arguments = ["four.csv", "-k", 2, "--emit", "labels"]
    done = run(*arguments, "--dry-run")
    assert done.stdout == b""
    assert f"would write to stdout ({len(run(*arguments).stdout)} bytes)" in done.err


def test_a_dry_run_may_name_a_terminal_for_a_picture():
    status, shown = on_terminal(MARBLE, "-o", "-", "--dry-run")
    assert status == 0
    assert b"would write to stdout" in shown


def test_a_dry_run_writes_its_report_and_its_plot(run):
    before = files_in()
    run("four.csv", "-k", 2, "-o", "model.csv", "--report", "report.jsonl", "--plot", "plot.svg", "--dry-run")
    assert set(files_in()) - set(before) == {"report.jsonl", "plot.svg"}
    assert read_report("report.jsonl")[0]["sse"] == 4


@pytest.mark.parametrize("target", ["site/docs/b.png", "no/such/folder.png", "four.csv/out.png"])
def test_a_dry_run_fails_as_the_real_run_does(refused, target):
    assert refused("site/a.png", "-o", target, "--dry-run") == refused("site/a.png", "-o", target)


def test_a_check_fails_until_the_files_have_been_shrunk(run):
    before = files_in()
    assert run("site", "--in-place", "--check", status=1).err.endswith(
        "error: 2 files would change; to fix that, run: quantize site --in-place\n"
    )
    assert files_in() == before
    run("site", "--in-place")
    assert "would change" not in run("site", "--in-place", "--check").err


def test_a_quiet_check_names_only_the_files_that_would_change(run):
    run("site/a.png", "--in-place")
    named, verdict = run("site", "--in-place", "--check", "-q", status=1).err.splitlines()
    assert named.startswith("would replace site/docs/b.png")
    assert verdict == "quantize: error: 1 file would change; to fix that, run: quantize site --in-place -q"


@pytest.mark.parametrize("arguments", ["site -k 4 -o dist/", RUNS["labeled rows"]])
def test_a_check_passes_outputs_that_are_up_to_date(run, arguments):
    run(*arguments.split(), "--check", status=1)
    run(*arguments.split())
    run(*arguments.split(), "--check")


@pytest.mark.parametrize(
    "alter",
    [lambda data: data[:-1], lambda data: data + b"\n", lambda data: data.replace(b"1", b"2")],
    ids=["shorter", "longer", "as long"],
)
@pytest.mark.parametrize("name", ["rows.csv", "model.csv"])
def test_a_check_finds_an_output_that_differs(run, name, alter):
    arguments = ["four.csv", "-k", 2, "--emit", "labels", "-o", "rows.csv", "--save-table", "model.csv"]
    run(*arguments)
    Path(name).write_bytes(alter(Path(name).read_bytes()))
    before = files_in()
    assert f"would write {name}" in run(*arguments, "--check", status=1).err
    assert files_in() == before


def test_the_command_that_a_check_names_mends_an_output_that_differs(run):
    Path("my model.csv").write_text("old")
    arguments = ["four.csv", "-k", 2, "-o", "my model.csv", "--check"]
    _, _, command = run(*arguments, status=1).err.partition("run: quantize ")
    run(*shlex.split(command))
    run(*arguments)


def test_a_review_that_exists_is_refused_in_one_line(refused):
    Path("review.html").touch()
    assert "review.html exists" in refused("site", "--in-place", "--dry-run", "--review", "review.html")


def test_a_check_replaces_no_report_without_force(refused):
    assert "four.csv exists" in refused("site/a.png", "--check", "--report", "four.csv")


def test_the_library_returns_what_would_replace_a_file():
    before = files_in()
    foretold = reduce_image("site/a.png", in_place=True, dry_run=True)
    assert files_in() == before
    reduce_image("site/a.png", in_place=True)
    assert Path("site/a.png").read_bytes() == foretold.data


def test_the_library_saves_no_table_in_a_dry_run():
    assert reduce_table("four.csv", 2, save_table="new/model.csv", dry_run=True).sse == 4
    assert not Path("new").exists()


def test_the_library_raises_a_failed_check():
    with pytest.raises(QuantizeError, match=r"2 files would change: site/a\.png, site/docs/b\.png"):
        reduce_images("site", in_place=True, check=True)
    reduce_images("site", in_place=True)
    assert all(picture.passed_through for picture in reduce_images("site", in_place=True, check=True))
