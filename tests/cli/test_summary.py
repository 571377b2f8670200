"""The line that says what each input gave."""

import re
import shutil
from pathlib import Path

import pytest
from helpers import FOUR, MARBLE, PHOTO, POINTS, animated, encoded, read_report, small_photo
from PIL import Image


def kilobytes(*paths):
    return f"{sum(Path(path).stat().st_size for path in paths) / 1000:.3g} kB"


def test_a_still_gives_its_size_its_colors_and_its_bytes(run):
    shutil.copy(PHOTO, "photo.png")
    summary = run("photo.png").err
    share = Path("photo-q.png").stat().st_size / PHOTO.stat().st_size
    sizes = f"{kilobytes(PHOTO)} -> {kilobytes('photo-q.png')} ({share:.0%})"
    assert summary == f"photo.png -> photo-q.png: 512 x 512, 256 colors, {sizes}\n"


def test_the_size_is_that_of_the_output(run):
    assert ": 30 x 64, " in run(PHOTO, "--crop", "64x30+0+0", "--rotate", 90, "-o", "a.png").err


def test_an_animation_gives_its_frames_and_its_length(run):
    Path("a.png").write_bytes(animated([small_photo(), small_photo().rotate(90)], "PNG", duration=500))
    assert run("a.png", "-k", 8).err.startswith("a.png -> a-q.png: 160 x 160, 2 frames, 1.0 s, 8 colors, ")


def test_a_picture_without_a_palette_is_called_true_color(run):
    Path("a.png").write_bytes(encoded(small_photo(), "PNG"))
    assert re.search(r"160 x 160, true color, .*, quality 9\d\.\d$", run("a.png", "--quality", 92).err)


def test_a_batch_ends_with_its_total(run):
    Path("in").mkdir()
    for name in ("in/a.png", "in/b.png"):
        shutil.copy(MARBLE, name)
    total = run("in", "-o", "out/").err.splitlines()[-1]
    sizes = f"{kilobytes('in/a.png', 'in/b.png')} -> {kilobytes('out/a.png', 'out/b.png')}"
    assert total.startswith(f"total: 2 files done, {sizes} (")


def test_a_palette_has_no_bytes_to_tell_of(run):
    Image.new("RGB", (4, 3), "red").save("a.png")
    assert run("a.png", "--emit", "table").err == "a.png: 4 x 3, 1 color, lossless\n"


def test_a_table_gives_its_rows_its_columns_and_its_clusters(run):
    Path("a.csv").write_text(FOUR)
    assert (
        run("a.csv", "-k", 2, "-o", "model.csv").err.splitlines()[0]
        == "a.csv -> model.csv: 4 rows of x, y -> 2 clusters; the output holds the centers"
    )


def test_a_limit_on_the_error_gets_the_error_that_was_reached(run):
    assert run("--max-error", 2, stdin=FOUR.encode()).err.splitlines()[0].endswith("2 clusters, RMS error 1")


@pytest.mark.parametrize("source", [MARBLE, POINTS], ids=["image", "table"])
def test_a_summary_says_when_max_iter_ended_the_fit(run, source):
    assert "--max-iter was reached" in run(source, "-k", 50, "-o", "out", "--max-iter", 1).err


def test_a_summary_says_nothing_of_a_max_iter_that_was_not_reached(run):
    assert "--max-iter" not in run(MARBLE, "-o", "a.png", "--max-iter", 1000).err


def test_a_comparison_says_why_the_fit_stopped(run):
    shown = run(MARBLE, "-o", "a.png", "--tol", 0.01, "--compare", "--report", "report.jsonl").err
    passes = read_report("report.jsonl")[0]["passes"]
    assert f"kmeans stopped after {passes} passes: the error had leveled off" in shown


def test_a_table_in_a_folder_is_named_by_its_file(run):
    assert "-> out/points.csv: " in run(POINTS, "-k", 2, "-o", "out/").err


def test_a_palette_with_fewer_colors_than_were_asked_for_says_why(run):
    Image.new("RGB", (4, 4), "red").save("red.png")
    assert "has only 1 color to list, not 5" in run("red.png", "-k", 5, "--format", "hex").err
    assert "has only" not in run("red.png", "--format", "hex").err
