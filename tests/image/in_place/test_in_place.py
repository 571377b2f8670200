"""Shrinking files where they are."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import CASES, PHOTO, TESTS, encoded, opened, rgba, screenshot, small_photo

from quantize import OptionError, reduce_image


def tree(folder="."):
    return {str(path): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture
def site(run):
    Path("site/docs/.cache").mkdir(parents=True)
    for name in ("site/shot.png", "site/shot-q.png", "site/docs/LOGO.PNG", "site/docs/.cache/a.png", "outside.png"):
        screenshot(shadow="LOGO" in name).save(name, "PNG")
    small_photo().save("site/photo.jpg")
    small_photo().save("site/really-a-jpeg.png", "JPEG")
    screenshot().convert("RGB").save("site/docs/old.gif", interlace=True, comment="x" * 250)
    Path("site/tiny.png").write_bytes(reduce_image(screenshot(), effort="best").data)
    Path("site/logo.svg").write_text("<svg/>")
    Path("site/data.csv").write_text("x\n1\n")
    Path("site/link.png").symlink_to("../outside.png")
    Path("site/shot.png").chmod(0o640)


def test_only_pngs_and_gifs_are_replaced_and_only_once(run, site):
    before, stamp = tree(), Path("site/tiny.png").stat().st_mtime_ns
    total = run("site", "--in-place").err.splitlines()[-1]
    after = tree()
    changed = {name for name in before if before[name] != after[name]}
    assert set(after) == set(before)
    assert changed == {"site/shot.png", "site/shot-q.png", "site/docs/LOGO.PNG", "site/docs/old.gif"}
    for name in changed:
        assert len(after[name]) < len(before[name]) and opened(after[name]).format == opened(before[name]).format
    assert after["site/shot.png"] == reduce_image(before["site/shot.png"], quality=85).data
    assert (rgba(after["site/docs/old.gif"]) == rgba(before["site/docs/old.gif"])).all()
    assert Path("site/shot.png").stat().st_mode & 0o777 == 0o640 and Path("site/tiny.png").stat().st_mtime_ns == stamp
    assert "4 files replaced, 1 kept, 5 passed over" in total
    assert all(f"1 {kind}" in total for kind in (".jpg", ".svg", ".csv", "linked", "misnamed"))
    assert "0 files replaced, 5 kept" in run("site", "--in-place").err and tree() == after


def test_named_files_are_done_once_and_a_bad_one_is_left(run, site):
    Path("cut.png").write_bytes(Path("outside.png").read_bytes()[:900])
    os.mkfifo("pipe.png")
    before = tree()
    done = run(
        "site/link.png", "outside.png", "site/photo.jpg", "cut.png", "gone.png", "pipe.png", "--in-place", status=1
    )
    assert "1 file replaced, 0 kept, 2 passed over" in done.err and "2 failed" in done.err
    assert {name for name, data in tree().items() if data != before[name]} == {"outside.png", "site/link.png"}
    assert Path("site/link.png").is_symlink()


def test_a_folder_with_nothing_to_do_and_a_quality_out_of_reach_succeed(run):
    assert "0 files replaced" in run(".", "--in-place").err
    small_photo().save("a.png")
    before = tree()
    assert "kept, as the best score" in run("a.png", "--in-place", "--quality", 99).err and tree() == before


@pytest.mark.parametrize("more", [["-o", "b.png"], ["-"], ["--format", "webp"], ["--emit", "table"], ["--shared"]])
def test_what_would_write_something_else_is_refused(refused, more):
    screenshot().save("a.png")
    assert "--in-place" in refused("a.png", "--in-place", *more, status=2)


TARGETS = [{}, {"k": 40, "quality": 30}, {"lossy": 60}, {"max_size": "9k"}, {"max_error": 4}, {"effort": "fast"}]


@pytest.mark.parametrize("options", TARGETS)
def test_a_second_run_changes_no_byte(tmp_path, options):
    clip = [screenshot(shadow=True).crop((at, 0, at + 90, 90)) for at in (0, 0, 40, 200)]
    for form in ("png", "gif"):
        clip[0].save(tmp_path / f"clip.{form}", save_all=True, append_images=clip[1:], duration=70, disposal=1)
    screenshot().save(tmp_path / "shot.png", dpi=(144, 144))
    for name in ("anim_patches.gif", "display_p3.png", "gama_linear.png"):
        shutil.copy(CASES / name, tmp_path)
    for path in sorted(tmp_path.iterdir()):
        size, once = path.stat().st_size, reduce_image(path, in_place=True, **options).data
        assert path.read_bytes() == once and len(once) <= size
        assert reduce_image(path, in_place=True, **options).passed_through and path.read_bytes() == once


def test_the_library_replaces_only_a_file_of_its_own(tmp_path):
    small_photo().save(tmp_path / "a.jpg")
    for source in (tmp_path / "a.jpg", encoded(screenshot(), "PNG"), screenshot()):
        with pytest.raises(OptionError, match="PNG and GIF"):
            reduce_image(source, in_place=True)


def test_the_pre_commit_hook_runs(run):
    hook = (TESTS.parent / ".pre-commit-hooks.yaml").read_text()
    command, *options = shlex.split(hook.partition("entry:")[2].splitlines()[0])
    screenshot().save("a.png")
    run(*options, "a.png")
    assert command == "quantize" and opened("a.png").mode == "P"


@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="needs Linux's figure for peak memory")
def test_sixty_files_take_little_more_memory_than_six(tmp_path):
    photo = encoded(opened(PHOTO), "PNG", compress_level=1)
    # A child's own peak, since the one that `wait4` gives includes its parent's.
    program = "from quantize.cli.command import execute; execute(); print(open('/proc/self/status').read())"

    def peak(n_files):
        for number in range(n_files):
            (tmp_path / f"{number}.png").write_bytes(photo)
        command = [sys.executable, "-c", program, tmp_path, "--in-place", "--threads", "2", "--quality", "70"]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        assert f"{n_files} files replaced" in done.stderr
        return int(done.stdout.partition("VmHWM:")[2].split()[0])

    few = peak(6)
    assert peak(60) <= 1.3 * few
