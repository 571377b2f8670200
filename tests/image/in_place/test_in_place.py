"""Which files a run in place replaces, and that it can be repeated."""

import os
import re
import shlex
import stat
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from helpers import (
    CASES,
    PHOTO,
    TESTS,
    animated,
    decode,
    encoded,
    files_in,
    opened,
    png_chunk,
    png_chunks,
    rgba,
    run_command,
    screenshot,
    small_photo,
)
from in_place_helpers import (
    OFFSET_CHUNKS,
    TEXT_CHUNKS,
    few_colors,
    gif_with_extensions,
    loose_png,
    shrunk,
    with_chunks,
)
from quality_helpers import score

from quantize import OptionError, QuantizeError, reduce_image

shares_runs = pytest.mark.xdist_group(__name__)  # one worker makes the run that several tests look at


# A folder, and named files

SHRINKABLE = {"site/shot.png", "site/shot-q.png", "site/docs/LOGO.PNG", "site/docs/old.gif"}


def make_site():
    """Make the folder site/, with the `SHRINKABLE` files among others that must stay, and one picture outside it."""
    Path("site/docs/.cache").mkdir(parents=True)
    for name in ("site/shot.png", "site/shot-q.png", "site/docs/.cache/a.png", "outside.png"):
        screenshot().save(name)
    Path("site/shot.png").chmod(0o640)
    screenshot(shadow=True).save("site/docs/LOGO.PNG")
    screenshot().convert("RGB").save("site/docs/old.gif", interlace=True, comment="x" * 250)
    Path("site/tiny.png").write_bytes(reduce_image(screenshot(), effort="best").data)
    small_photo().save("site/photo.jpg")
    small_photo().save("site/really-a-jpeg.png", "JPEG")
    Path("site/logo.svg").write_text("<svg/>")
    Path("site/data.csv").write_text("x\n1\n")
    Path("site/link.png").symlink_to("../outside.png")


class Outcome(NamedTuple):
    """What one run did to a folder. The dicts are by each file's path in it."""

    folder: Path
    stderr: str
    before: dict[str, bytes]
    after: dict[str, bytes]
    mtimes_before: dict[str, int]

    def changed(self):
        return {name for name, data in self.after.items() if data != self.before[name]}


def run_in_place(*paths, status=0):
    """Run the command on some paths in the current folder."""
    before = files_in()
    mtimes = {name: Path(name).stat().st_mtime_ns for name in before}
    done = run_command(*paths, "--in-place", status=status)
    return Outcome(folder=Path.cwd(), stderr=done.err, before=before, after=files_in(), mtimes_before=mtimes)


@pytest.fixture(scope="module")
def site(in_new_folder):
    """Return the outcome of a run on the whole site."""
    with in_new_folder():
        make_site()
        return run_in_place("site")


@shares_runs
def test_only_true_visible_pngs_or_gifs_are_replaced(site):
    assert site.changed() == SHRINKABLE


@shares_runs
def test_no_file_is_added_or_removed(site):
    assert set(site.after) == set(site.before)


@shares_runs
@pytest.mark.parametrize("name", sorted(SHRINKABLE))
def test_a_replaced_file_is_smaller_in_the_same_format(site, name):
    assert len(site.after[name]) < len(site.before[name])
    assert opened(site.after[name]).format == opened(site.before[name]).format


@shares_runs
def test_the_default_quality_is_85(site):
    assert site.after["site/shot.png"] == reduce_image(site.before["site/shot.png"], quality=85).data


@shares_runs
def test_a_gif_has_the_default_quality(site):
    assert 85 <= score(site.before["site/docs/old.gif"], site.after["site/docs/old.gif"]) < 100


@shares_runs
def test_a_replaced_file_keeps_its_permissions(site):
    assert stat.S_IMODE((site.folder / "site/shot.png").stat().st_mode) == 0o640


@shares_runs
def test_a_kept_file_is_not_written(site):
    assert (site.folder / "site/tiny.png").stat().st_mtime_ns == site.mtimes_before["site/tiny.png"]


@shares_runs
def test_the_total_accounts_for_every_file(site):
    total = site.stderr.splitlines()[-1]
    assert "4 files replaced, 1 kept, 5 passed over" in total
    for kind in (".jpg", ".svg", ".csv", "linked", "misnamed"):
        assert f"1 {kind}" in total


@shares_runs
def test_a_second_run_on_the_folder_keeps_every_file(site, monkeypatch):
    monkeypatch.chdir(site.folder)
    again = run_in_place("site")
    assert "0 files replaced, 5 kept" in again.stderr
    assert again.after == site.after


@pytest.fixture(scope="module")
def named(in_new_folder):
    """Return the outcome of a run on one picture under two names, two paths that are no picture, and two that fail."""
    with in_new_folder():
        make_site()
        os.mkfifo("pipe.png")
        Path("cut.png").write_bytes(Path("outside.png").read_bytes()[:900])
        paths = ["site/link.png", "outside.png", "site/photo.jpg", "cut.png", "gone.png", "pipe.png"]
        return run_in_place(*paths, status=1)


@shares_runs
def test_the_total_counts_a_file_under_two_names_once(named):
    assert "1 file replaced, 0 kept, 2 passed over" in named.stderr


@shares_runs
def test_a_damaged_or_missing_file_is_a_failure(named):
    assert "2 failed" in named.stderr


@shares_runs
def test_a_named_link_has_only_its_target_replaced(named):
    assert named.changed() == {"outside.png", "site/link.png"}
    assert (named.folder / "site/link.png").is_symlink()


def test_an_empty_folder_is_no_failure(run):
    assert "0 files replaced" in run(".", "--in-place").err


def test_a_quality_out_of_reach_keeps_the_file(run):
    Path("a.png").write_bytes(reduce_image(small_photo(), quality=100).data)
    before = files_in()
    assert "kept, as the best score" in run("a.png", "--in-place", "--quality", 99, "-k", 256).err
    assert files_in() == before


def test_few_colors_that_k_cannot_hold_are_indexed_without_loss(run):
    before = loose_png(small_photo().convert("RGB").quantize(100).convert("RGB"))
    Path("a.png").write_bytes(before)
    run("a.png", "--in-place", "-k", 4)
    assert opened("a.png").mode == "P"
    np.testing.assert_array_equal(rgba("a.png"), rgba(before))
    assert "0 files replaced" in run("a.png", "--in-place", "-k", 4).err


def test_a_quality_out_of_reach_still_gets_better_compression(run):
    before = loose_png(small_photo())
    Path("a.png").write_bytes(before)
    assert "every pixel is kept, as the best score" in run("a.png", "--in-place", "--quality", 99, "-k", 256).err
    assert Path("a.png").stat().st_size < len(before)
    np.testing.assert_array_equal(rgba("a.png"), rgba(before))


@pytest.mark.parametrize(("saving", "is_made"), [(0.04, False), (0.06, True)])
def test_a_loss_is_made_only_if_it_saves_a_twentieth_of_the_file(saving, is_made):
    picture = encoded(screenshot(), "PNG")
    n_saved = len(picture) - len(shrunk(picture))
    text = png_chunk(b"tEXt", b"Comment\0" + b"x" * round(n_saved / saving - len(picture)))
    after = shrunk(with_chunks(picture, text))
    assert np.array_equal(rgba(after), rgba(picture)) != is_made


def test_the_report_has_the_bytes_of_the_whole_input(folder):
    before = with_chunks(loose_png(screenshot()), TEXT_CHUNKS)
    Path("a.png").write_bytes(before)
    assert reduce_image("a.png", in_place=True).report[0]["input_bytes"] == len(before)


# True color


@pytest.fixture(scope="module")
def in_true_color():
    """Return a photo with metadata that depends on the color type, after a run that 256 colors are too few for."""
    leading = TEXT_CHUNKS + png_chunk(b"bKGD", bytes([0, 1, 0, 2, 0, 3])) + png_chunk(b"sBIT", bytes([8, 8, 8, 8]))
    return shrunk(with_chunks(loose_png(small_photo().convert("RGBA")), leading), quality=90)


@shares_runs
def test_a_photo_is_replaced_in_true_color(in_true_color):
    assert opened(in_true_color).mode == "RGB"
    assert 90 <= score(small_photo(), in_true_color) < 93


@shares_runs
def test_the_metadata_suits_the_new_color_type(in_true_color):
    chunks = png_chunks(in_true_color)
    assert TEXT_CHUNKS in in_true_color
    assert (chunks["bKGD"], chunks["sBIT"]) == (bytes([0, 1, 0, 2, 0, 3]), bytes([8, 8, 8]))


@shares_runs
@pytest.mark.parametrize("options", [{"quality": 60}, {"strip": True}], ids=str)
def test_loss_is_never_added_to_true_color_that_has_some(in_true_color, options):
    np.testing.assert_array_equal(rgba(shrunk(in_true_color, **options)), rgba(in_true_color))


@shares_runs
def test_true_color_that_has_lost_detail_can_still_be_scaled(in_true_color):
    assert opened(shrunk(in_true_color, width=80)).size == (80, 80)


# The hook


def test_the_pre_commit_hook_runs(run):
    hook = (TESTS.parent / ".pre-commit-hooks.yaml").read_text()
    command, *options = shlex.split(re.search("entry:(.*)", hook)[1])
    assert command == "quantize"
    screenshot().save("a.png")
    run(*options, "a.png")
    assert opened("a.png").mode == "P"


# Refusals


@pytest.mark.parametrize("more", ["-o b.png", "-", "--format webp", "--emit table", "--shared"])
def test_what_would_write_something_else_is_refused(refused, more):
    screenshot().save("a.png")
    assert "--in-place" in refused("a.png", "--in-place", *more.split(), status=2)


def test_strip_is_accepted_for_a_new_file(run):
    assert run(PHOTO, "-k", 2, "--strip", "-o", "-").stdout == run(PHOTO, "-k", 2, "-o", "-").stdout


def test_strip_says_that_a_file_which_is_passed_through_keeps_its_metadata(run):
    run(PHOTO, "-k", 2, "-o", "a.png")
    assert "keeps its metadata" in run("a.png", "--strip", "--skip-if-larger").err


@pytest.mark.parametrize(
    "make_source",
    [lambda: Path("a.jpg"), lambda: encoded(screenshot(), "PNG"), screenshot],
    ids=["JPEG file", "bytes", "Pillow image"],
)
def test_the_library_replaces_only_a_png_or_gif_file(folder, make_source):
    small_photo().save("a.jpg")
    with pytest.raises(OptionError, match="PNG and GIF"):
        reduce_image(make_source(), in_place=True)


# Any file, any options


@cache
def varied_files():
    """Return the bytes of stills and animations, some with a resolution or color tags, by their names."""
    stills = [screenshot(shadow=True).crop((left, 0, left + 90, 90)) for left in (0, 0, 40, 200)]
    return {
        "clip.png": animated(stills, "PNG", duration=70, disposal=1),
        "clip.gif": animated(stills, "GIF", duration=70, disposal=1),
        "shot.png": encoded(screenshot(), "PNG", dpi=(144, 144)),
        "patches.gif": (CASES / "anim_patches.gif").read_bytes(),
        "p3.png": (CASES / "display_p3.png").read_bytes(),
        "linear.png": (CASES / "gama_linear.png").read_bytes(),
    }


@pytest.mark.parametrize("name", ["clip.png", "clip.gif", "shot.png", "patches.gif", "p3.png", "linear.png"])
@pytest.mark.parametrize(
    "options",
    [{}, {"k": 40, "quality": 30}, {"lossy": 60}, {"max_size": "9k"}, {"max_error": 4}, {"effort": "fast"}],
    ids=str,
)
def test_a_file_settles_after_one_run_without_growing(name, options):
    before = varied_files()[name]
    assert len(shrunk(before, name, **options)) <= len(before)  # `shrunk` checks the second run


@cache
def file_with_metadata(form):
    if form == "gif":
        return gif_with_extensions()
    leading = TEXT_CHUNKS + png_chunk(b"bKGD", bytes(6)) + png_chunk(b"sBIT", bytes([8, 8, 8]))
    return with_chunks(loose_png(few_colors()), leading, trailing=OFFSET_CHUNKS)


def damaged(data, generator):
    """Return a file with one byte changed in the metadata near its start or its end, and perhaps cut short."""
    changed = bytearray(data)
    place = generator.choice([*range(8, 140), *range(-50, 0)])
    changed[place] ^= generator.integers(1, 256)
    n_cut = generator.choice([0, 0, 1, 20])
    return bytes(changed[: len(changed) - n_cut])


@pytest.mark.parametrize("seed", range(40))
def test_a_damaged_file_is_left_or_shows_what_it_did(tmp_path, seed):
    form = "gif" if seed % 2 else "png"
    before = damaged(file_with_metadata(form), np.random.default_rng(seed))
    path = tmp_path / "a.png"
    path.write_bytes(before)
    try:
        reduce_image(path, in_place=True, quality=100 if form == "gif" else None, max_pixels=10**6)
    except QuantizeError:
        assert path.read_bytes() == before
    else:
        np.testing.assert_array_equal(decode(path), decode(before))


# Memory

# The command prints its own peak, since the one that `wait4` gives includes its parent's.
RUN_THEN_PRINT_STATUS = "from quantize.cli.command import execute; execute(); print(open('/proc/self/status').read())"


def peak_kilobytes(folder, n_files):
    """Return the peak memory of a run in place on some copies of the photo."""
    photo = loose_png(opened(PHOTO))
    for number in range(n_files):
        (folder / f"{number}.png").write_bytes(photo)
    arguments = [folder, "--in-place", "--threads", "2", "--quality", "70", "-k", "256", "--effort", "fast"]
    done = subprocess.run(
        [sys.executable, "-c", RUN_THEN_PRINT_STATUS, *arguments],
        capture_output=True,
        text=True,
        check=True,
    )
    assert f"{n_files} files replaced" in done.stderr
    return int(re.search(r"VmHWM:\s*(\d+)", done.stdout)[1])


@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="needs Linux's figure for peak memory")
def test_sixty_files_take_little_more_memory_than_six(tmp_path):
    for_six = peak_kilobytes(tmp_path, 6)
    for_sixty = peak_kilobytes(tmp_path, 60)
    assert for_sixty <= 1.3 * for_six
