"""Runs over folders and several files: what is found, and where each output goes."""

import os
import resource
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import CASES, MARBLE, PHOTO, files_in, numbers, palette, run_command, small_photo

import quantize

pytestmark = pytest.mark.xdist_group(__name__)  # one worker makes the runs that tests share


def make_assets():
    """Make the folder assets/, with three images and two other files. The JPEG is smaller than its result."""
    Path("assets/deep").mkdir(parents=True)
    small_photo().save("assets/a.jpg", quality=20)
    shutil.copy(MARBLE, "assets/deep/b.png")
    shutil.copy(CASES / "anim_once.gif", "assets/c.gif")
    Path("assets/notes.txt").write_text("not an image")
    Path("assets/._a.jpg").write_text("what macOS leaves")


@pytest.fixture
def assets(folder):
    make_assets()


def test_a_tree_is_mirrored(run, assets):
    run("assets", "-o", "dist/")
    assert list(files_in("dist")) == ["a.png", "c.gif", "deep/b.png"]


def test_one_bad_file_stops_no_other(run, assets):
    Path("assets/bad.png").write_bytes(PHOTO.read_bytes()[:5000])
    done = run("assets", "-o", "dist/", status=1)
    assert list(files_in("dist")) == ["a.png", "c.gif", "deep/b.png"]
    assert "bad.png: is a damaged" in done.err
    assert "total: 3 files done, 1 failed" in done.err


@pytest.mark.parametrize("options", [[], ["-o", "assets/out/"], ["--skip-if-larger"]], ids=str)
def test_a_second_run_does_not_take_the_first_ones_outputs(run, assets, options):
    n_files_before = len(files_in("assets"))
    run("assets", *options)
    after_first = list(files_in("assets"))
    assert len(after_first) == n_files_before + 3
    run("assets", *options, "-f")
    assert list(files_in("assets")) == after_first


def test_two_inputs_may_not_share_an_output(run, assets):
    shutil.copy(MARBLE, "assets/a.png")  # beside a.jpg
    assert "would share its output" in run("assets", "-o", "dist/", "-f", status=1).err
    assert list(files_in("dist")) == ["c.gif", "deep/b.png"]


def test_stdin_cannot_be_written_into_a_folder(refused):
    assert "stdin has no file name" in refused("-o", "out/", stdin=MARBLE.read_bytes(), status=2)


def test_a_named_pipe_in_a_folder_is_passed_over(run):
    Path("in").mkdir()
    shutil.copy(MARBLE, "in")
    os.mkfifo("in/pipe.png")
    run("in", "-o", "out/")
    assert list(Path("out").iterdir()) == [Path("out/marble.png")]


@pytest.fixture(scope="module")
def skipped_if_larger(in_new_folder):
    """Return the files after a run from assets/ to dist/ with --skip-if-larger."""
    with in_new_folder():
        make_assets()
        run_command("assets", "-o", "dist/", "--skip-if-larger")
        return files_in()


def test_skip_if_larger_passes_an_input_through_under_its_own_extension(skipped_if_larger):
    assert skipped_if_larger["dist/a.jpg"] == skipped_if_larger["assets/a.jpg"]
    assert "dist/a.png" not in skipped_if_larger


def test_skip_if_larger_writes_a_result_that_is_smaller(skipped_if_larger):
    assert len(skipped_if_larger["dist/deep/b.png"]) < len(skipped_if_larger["assets/deep/b.png"])


def test_skip_if_larger_passes_stdin_through(run):
    data = (CASES / "grows_when_quantized.png").read_bytes()
    assert run("--skip-if-larger", stdin=data).stdout == data


@pytest.fixture(scope="module")
def shared_run(in_new_folder):
    """Return the folder of a run that gave assets/ one palette, saved in all.hex, and wrote the pictures to out/."""
    with in_new_folder():
        make_assets()
        fit = ["--shared", "-k", 16, "--lock", "#000000,#ffffff"]
        run_command("assets", *fit, "--format", "png", "-o", "out/", "--save-table", "all.hex")
        return Path.cwd()


def test_a_shared_palette_has_k_entries_with_the_locked_ones_first(shared_run):
    colors = quantize.as_palette(shared_run / "all.hex")
    assert len(colors) == 16
    assert colors[:2, :3].tolist() == [[0, 0, 0], [255, 255, 255]]


@pytest.mark.parametrize("name", ["a.png", "c.png", "deep/b.png"])
def test_every_output_carries_the_shared_palette(shared_run, name):
    np.testing.assert_array_equal(palette(shared_run / "out" / name), quantize.as_palette(shared_run / "all.hex"))


def test_shared_takes_more_tables_than_may_be_open(run):
    def allow_64_open_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))

    for number in range(150):
        Path(f"{number}.csv").write_text(f"{number},1\n{number},2\n")
        np.save(f"{number}.npy", np.ones((2, 2)))
    done = run(*files_in(), "--shared", "-k", 2, preexec_fn=allow_64_open_files)
    _, counts = numbers(done.stdout)
    assert counts.sum() == 600
