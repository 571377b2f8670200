"""Stills as the frames of an animation."""

from pathlib import Path

import numpy as np
import pytest
from helpers import CASES, encoded, frame_durations, frame_pixels, opened
from image_read_helpers import gray, levels
from PIL import Image

from quantize import QuantizeError, progress, reduce_image
from quantize.cli.progress_bar import ProgressBar

LEVELS = list(range(20, 241, 20))


@pytest.fixture
def stills(run):
    """The paths of twelve ever lighter stills in the folder `take`, sorted as a shell would, and so out of order."""
    Path("take").mkdir()
    for number, level in enumerate(LEVELS, start=1):
        letter = "F" if number % 2 else "f"
        gray(level).save(f"take/{letter}{number}.png")
    return sorted(map(str, Path("take").iterdir()))


@pytest.fixture
def animation(stills):
    """What the library makes of the folder, at 25 frames a second."""
    return reduce_image("take", fps=25).data


@pytest.fixture
def stream():
    """The same stills, one after another."""
    return b"".join(encoded(gray(level), "PNG") for level in LEVELS)


@pytest.fixture
def progress_calls(stills):
    """What the library tells of its progress while it reads the folder."""
    calls = []
    with progress.listening(lambda *call: calls.append(call)):
        reduce_image("take", fps=5, threads=1)
    return calls


def test_stills_become_an_endless_animation_in_natural_order(animation):
    assert levels(animation) == LEVELS
    assert frame_durations(animation) == [40] * 12
    assert opened(animation).info["loop"] == 0


def test_named_stills_give_the_same_animation(run, stills, animation):
    assert run(*stills, "--fps", 25, "-o", "-").stdout == animation


def test_other_files_in_a_folder_are_passed_over(run, animation):
    Path("take/notes.txt").write_text("x")
    run("take/", "--fps", 25)
    assert Path("take-q.gif").read_bytes() == animation
    assert reduce_image("take", fps=25).data == animation


def test_a_pipe_gives_the_same_animation(run, stream, animation):
    assert run("--fps", 25, stdin=stream).stdout == animation


def test_a_stream_in_memory_gives_the_same_animation(stream, animation):
    assert reduce_image(stream, fps=25).data == animation


def test_each_folder_or_animated_file_is_its_own_animation(run, stills):
    Path("take/more.d").mkdir()
    for number in (1, 2):
        gray(number).save(f"take/more.d/{number}.png")
    Path("take/own.webp").write_bytes((CASES / "anim.webp").read_bytes())
    run("take", "--fps", 30, "-o", "out/")
    assert sorted(path.name for path in Path("out").iterdir()) == ["more.d.gif", "own.png", "take.gif"]
    assert sum(frame_durations(Path("out/take.gif").read_bytes())) == 400


def test_a_frame_of_another_size_is_named(refused, stills):
    gray(0, (32, 24)).save("take/F7.png")
    assert "frame 7 (take/F7.png) is 32 x 24, but the first is 16 x 12" in refused("take", "--fps", 5, "--width", 8)


@pytest.mark.parametrize("ground", [(255, 255, 255, 255), (0, 0, 0, 0)])
def test_frames_of_nearly_one_size_are_padded_with_their_ground(ground):
    def plot(size, mark):
        picture = Image.new("RGBA", size, ground)
        picture.paste(mark, (size[0] // 2 - 5, size[1] // 2 - 5, size[0] // 2 + 5, size[1] // 2 + 5))
        return picture

    picture = reduce_image([plot((40, 30), "red"), plot((44, 28), "blue")])
    np.testing.assert_array_equal(frame_pixels(picture.data), [plot((44, 30), "red"), plot((44, 30), "blue")])
    assert picture.notices == ["its frames differ in size, so they were padded to 44 x 30"]


def test_a_folder_without_fps_is_told_of_it(refused, stills):
    assert "--fps" in refused("take", "-o", "take.gif", status=2)
    with pytest.raises(QuantizeError, match="give fps"):
        reduce_image("take")


def test_an_unreadable_frame_is_named(refused, stills):
    Path("take/F7.png").write_text("no")
    assert "take/F7.png" in refused("take", "--fps", 5)


def test_an_animation_cannot_be_a_frame():
    with pytest.raises(QuantizeError, match="frame 2 is itself an animation"):
        reduce_image([gray(0), CASES / "anim.webp"])


def test_no_frame_is_replaced_by_the_output(refused, stills):
    Path("take-q.gif").symlink_to("take/f4.png")
    assert "would replace take/f4.png" in refused("take", "--fps", 5, "-f")


def test_a_second_run_passes_over_the_first_ones_output(run, stills):
    for _ in range(2):
        run("take", "--fps", 5, "-f", "-o", "take/all.gif")
    assert opened("take/all.gif").n_frames == 12


def test_progress_is_told_frame_by_frame(progress_calls):
    assert ("frames", 0, 12) in progress_calls
    assert progress_calls.count(("frames", 1, None)) >= 12


def test_a_bar_counts_the_frames(progress_calls, monkeypatch):
    with ProgressBar(1, shown=True) as bar:
        monkeypatch.setattr(bar, "_is_enabled", True)
        for call in progress_calls:
            bar.count(*call)
        assert bar._description == "frames: 12 of 12"
