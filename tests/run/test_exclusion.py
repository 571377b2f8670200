"""Which images of a folder `exclude` passes over."""

import shutil
from pathlib import Path

import pytest
from helpers import FOUR, MARBLE, files_in, screenshot
from PIL import Image

from quantize import OptionError, reduce_image, reduce_images

NAMES = {"a.png", "b.gif", "docs/a.png", "docs/deep/c.gif", "docs/vendor/d.png", "vendor/e.png", "vendor/deep/f.png"}
EXCLUDED = {
    "vendor/*": {"vendor/e.png", "vendor/deep/f.png"},
    "./vendor": {"vendor/e.png", "vendor/deep/f.png"},
    "vendor/": {"vendor/e.png", "vendor/deep/f.png", "docs/vendor/d.png"},
    "*.gif": {"b.gif", "docs/deep/c.gif"},
    "a.png": {"a.png", "docs/a.png"},
    "/a.png": {"a.png"},
    "docs/*.png": {"docs/a.png"},
    "docs/**/*.png": {"docs/a.png", "docs/vendor/d.png"},
    "[ab].*, deep": {"a.png", "b.gif", "docs/a.png", "docs/deep/c.gif", "vendor/deep/f.png"},
    "site/vendor": {"vendor/e.png", "vendor/deep/f.png"},
    "./site/docs/*.png": {"docs/a.png"},
    "*/a.png": {"docs/a.png"},
    "": set(),
}


@pytest.fixture(autouse=True)
def site(folder):
    for shade, name in enumerate(sorted(NAMES)):
        Path("site", name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (4, 4), (30 * shade, 0, 0)).save(Path("site", name))


@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize(("patterns", "excluded"), EXCLUDED.items(), ids=EXCLUDED)
def test_patterns_are_read_as_git_reads_them(patterns, excluded, in_place):
    pictures = reduce_images("site", exclude=patterns, in_place=in_place)
    assert {picture.report[0]["input"] for picture in pictures} == {f"site/{name}" for name in NAMES - excluded}


def test_the_flag_may_be_repeated(run):
    run(Path("site").absolute(), "--exclude", "vendor/*,*.gif", "--exclude", "docs", "-o", "dist/")
    assert set(files_in("dist")) == {"a.png"}


def test_an_excluded_file_is_neither_replaced_nor_read(run):
    screenshot().save("site/vendor/e.png")
    Path("site/vendor/damaged.png").write_bytes(b"no picture")
    before = files_in("site/vendor")
    assert "(3 excluded)" in run("site", "--in-place", "--exclude", "vendor/*").err
    assert files_in("site/vendor") == before


def test_a_file_that_is_named_too_is_done(run):
    run("site", "site/vendor/e.png", "--exclude", "*.png,*.gif", "-o", "dist/")
    assert set(files_in("dist")) == {"e.png"}


@pytest.mark.parametrize("more", ["--in-place --dry-run", "-o dist/"])
def test_a_pattern_that_matches_nothing_gets_a_notice(run, more):
    notices = run("site", "--exclude", "vendors/*,*.gif", *more.split(), "-q").err
    assert notices.count("--exclude") == 1
    assert "vendors/* matches nothing" in notices


@pytest.mark.parametrize("typo", ["vendors", "site", "vendor/*.pgn", "site/vendors/"])
def test_a_pattern_that_matches_nothing_stops_a_run_in_place(refused, typo):
    screenshot().save("site/vendor/e.png")
    before = files_in()
    assert f"{typo} matches nothing" in refused("site", "--in-place", "--exclude", f"*.gif,{typo}", status=2)
    with pytest.raises(OptionError, match="matches nothing"):
        reduce_images("site", in_place=True, exclude=typo)
    assert files_in() == before


@pytest.mark.parametrize("name", ["their logos", "[old] logos?"])
@pytest.mark.parametrize("form", ["{name}", "site/{name}", "./site/{name}/", "{here}/site/{name}"])
@pytest.mark.parametrize("is_absolute", [False, True])
def test_a_path_may_be_typed_as_the_shell_completes_it(name, form, is_absolute):
    Path("site/vendor").rename(Path("site", name))
    site = Path("site").absolute() if is_absolute else Path("site")
    pictures = reduce_images(site, in_place=True, exclude=form.format(name=name, here=Path.cwd()))
    done = {str(Path(picture.report[0]["input"]).relative_to(site)) for picture in pictures}
    assert done == NAMES - {"vendor/e.png", "vendor/deep/f.png"}


def test_a_path_may_hold_a_comma_and_be_one_of_the_inputs(run):
    Path("site/vendor").rename("site/old, new")
    assert "(2 excluded)" in run("site/docs", "site/old, new", "--in-place", "--exclude", "site/old, new").err


@pytest.mark.parametrize("pattern", ["empty", "empty/*", "site/empty/**/*.png", ".cache", ".cache/*.png"])
def test_a_folder_that_is_hidden_or_has_no_images_is_no_typo(pattern):
    Path("site/empty").mkdir()
    Path("site/.cache").mkdir()
    shutil.copy(MARBLE, "site/.cache")
    assert len(reduce_images("site", in_place=True, exclude=pattern)) == len(NAMES)


def test_excluding_every_image_is_no_failure(run):
    assert "every image is excluded" in run("site", "--exclude", "*").err


def test_patterns_without_a_folder_are_refused(refused):
    shutil.copy(MARBLE, "logo.png")
    assert "no input is a folder" in refused("logo.png", "--in-place", "--exclude", "logo*", status=2)
    with pytest.raises(OptionError, match="no input is a folder"):
        reduce_image("logo.png", in_place=True, exclude="logo*")


def test_an_excluded_still_is_no_frame(run):
    Image.new("RGB", (4, 4), "blue").save("site/vendor/g.png")
    Image.new("RGB", (4, 4), "white").save("site/vendor/title.png")
    picture = reduce_image("site/vendor", fps=5, exclude="title*,deep")
    assert picture.n_frames == 2
    assert run("site/vendor", "--fps", 5, "--exclude", "title*,deep", "-o", "-").stdout == picture.data


def test_for_a_table_each_flag_names_columns(run):
    wide = FOUR.replace("\n", ",5,6\n").replace("y,5,6", "y,a,b")
    done = run("-k", 2, "--exclude", "a", "--exclude", "b", stdin=wide.encode())
    assert done.stdout.startswith(b"cluster,x,y,count")
    assert "--exclude" not in done.err
