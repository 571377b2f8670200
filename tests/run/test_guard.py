"""No run replaces a file that it reads, even with -f, unless -o names that very file."""

import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from helpers import CASES, COMMAND, FOUR, FOUR_TABLE, MARBLE, files_in, small_photo


@pytest.fixture
def files_before(folder):
    """Fill the test's folder with tables, models, pictures and links to them. Return the files' bytes."""
    Path("t.csv").write_text(FOUR)
    Path("empty.csv").touch()
    Path("m.csv").write_bytes(FOUR_TABLE)
    Path("out").mkdir()
    Path("out/t.csv").write_bytes(FOUR_TABLE)
    shutil.copy(MARBLE, "a.png")
    shutil.copy(CASES / "trns_palette.png", "a-q.png")
    Path("link.csv").symlink_to("t.csv")
    Path("linked").symlink_to(".")
    return files_in()


@pytest.mark.parametrize(
    "line",
    [
        "t.csv -k 2 -o .",
        "t.csv -k 2 -o link.csv",
        "t.csv -k 2 -o linked/",
        "t.csv --map out/t.csv -o out/",
        "a.png -o .",
        "a.png --map a-q.png",
    ],
)
def test_a_result_does_not_replace_a_file_that_the_run_reads(run, files_before, line):
    assert "which is an input" in run(*line.split(), "-f", status=1).err
    assert files_in() == files_before


@pytest.mark.parametrize(
    "line",
    [
        "t.csv -k 2 --save-table link.csv",
        "t.csv --map m.csv --report m.csv",
        "t.csv --init m.csv --save-table ./m.csv",
        "a.png --lock a-q.png --plot a-q.png -o b.png",
        "t.csv empty.csv --shared -k 2 --report empty.csv",
    ],
)
def test_a_side_output_does_not_replace_a_file_that_the_run_reads(run, files_before, line):
    assert "written over" in run(*line.split(), "-f", status=2).err
    assert files_in() == files_before


@pytest.mark.parametrize(
    "line",
    [
        "t.csv -k 2 >> t.csv",
        "-k 2 < t.csv >> t.csv",
        "t.csv --map m.csv -o /dev/stdout >> m.csv",
    ],
)
def test_appending_to_an_input_is_refused(files_before, line):
    done = subprocess.run(f"{shlex.join(COMMAND)} {line}", shell=True, capture_output=True, text=True)
    assert done.returncode == 1
    assert "which is an input" in done.stderr
    assert files_in() == files_before


@pytest.mark.parametrize(
    ("source", "other_input", "options"),
    [
        pytest.param("a.png", "a-q.png", [], id="a result"),
        pytest.param("a.jpg", "a-q.jpg", ["--skip-if-larger"], id="an input that is passed through"),
    ],
)
def test_an_output_does_not_replace_another_input(run, source, other_input, options):
    small_photo().save("a.jpg", quality=10)
    shutil.copy(MARBLE, "a.png")
    shutil.copy(CASES / "jpeg_named.png", other_input)
    before = files_in()
    assert f"would replace {other_input}" in run(source, other_input, "-f", *options, status=1).err
    assert before.items() <= files_in().items()


def test_the_output_may_name_the_input_itself(run):
    Path("t.csv").write_text(FOUR)
    run("t.csv", "-k", 2, "--emit", "labels", "-o", "./t.csv", "-f")
    assert Path("t.csv").read_text().startswith("x,y,cluster\n0,0,0\n")


def test_the_frames_beside_a_damaged_one_are_still_guarded(run):
    frame = MARBLE.read_bytes()
    Path("frames").mkdir()
    Path("frames/1.png").write_bytes(frame)
    Path("frames/2.png").write_bytes(b"damaged")
    done = run(
        "frames", CASES / "anim_patches.gif", "--fps", 5, "-o", "out/", "-f", "--report", "frames/1.png", status=2
    )
    assert "would be written over" in done.err
    assert Path("frames/1.png").read_bytes() == frame
