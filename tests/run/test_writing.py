"""How outputs are written: over old files, through pipes and links, and under a name that tells their format."""

import os
import resource
import shutil
import stat
import subprocess
from pathlib import Path

import numpy as np
import pytest
from helpers import FOUR, FOUR_TABLE, MARBLE, PHOTO, POINTS, files_in, opened, rgba, small_photo

every_output = pytest.mark.parametrize("option", ["-o", "--save-table", "--report", "--plot"])


# Old files


@every_output
def test_no_file_is_replaced_without_force(refused, option):
    Path("old").write_text("precious")
    assert "-f" in refused(POINTS, "-k", 2, option, "old")
    assert Path("old").read_text() == "precious"


@every_output
def test_force_replaces_a_file_but_not_its_permissions(run, option):
    old = Path("old")
    old.write_text("precious")
    old.chmod(0o640)
    run(POINTS, "-k", 2, option, old, "-f")
    assert old.read_bytes() != b"precious"
    assert stat.S_IMODE(old.stat().st_mode) == 0o640


@pytest.mark.skipif(os.geteuid() != 0, reason="only root may give a file away")
def test_a_replaced_file_keeps_its_owner(run):
    old = Path("old.csv")
    old.touch()
    os.chown(old, uid=1234, gid=5678)
    run(POINTS, "-k", 2, "-o", old, "-f")
    assert (old.stat().st_uid, old.stat().st_gid) == (1234, 5678)


def test_a_failed_write_leaves_the_old_file(refused):
    def allow_only_small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))

    shutil.copy(PHOTO, "image.png")
    assert "cannot write" in refused("image.png", "-o", "image.png", "-f", preexec_fn=allow_only_small_files)
    assert Path("image.png").read_bytes() == PHOTO.read_bytes()


# Targets that are no plain files


@pytest.mark.parametrize(
    ("device", "stdout"), [("/dev/null", b""), ("/dev/stdout", FOUR_TABLE)], ids=["null", "stdout"]
)
def test_output_goes_to_a_device(run, device, stdout):
    assert run("-k", 2, "-o", device, stdin=FOUR.encode()).stdout == stdout


def test_output_goes_through_a_named_pipe(run):
    os.mkfifo("pipe")
    with subprocess.Popen(["cat", "pipe"], stdout=subprocess.PIPE) as reader:
        run("-k", 2, "-o", "pipe", stdin=FOUR.encode())
        assert reader.stdout.read() == FOUR_TABLE


def test_output_goes_through_a_symbolic_link(run):
    Path("link").symlink_to("real.csv")
    run("-k", 2, "-o", "link", "-f", stdin=FOUR.encode())
    assert Path("link").is_symlink()
    assert Path("real.csv").read_bytes() == FOUR_TABLE


# Extensions


@pytest.fixture
def jpeg(folder):
    """Return the path of a JPEG that is smaller than its result, so that --skip-if-larger passes it through."""
    small_photo().save("a.jpg", quality=10)
    return Path("a.jpg")


@pytest.mark.parametrize(
    ("arguments", "output"),
    [
        pytest.param(["a.jpg", "--format", "gif"], "b.png", id="another picture format"),
        pytest.param(["a.jpg"], "b.svg", id="a format that is not written"),
        pytest.param([POINTS, "-k", 2, "--format", "json"], "b.csv", id="another table format"),
    ],
)
def test_an_extension_that_would_mislead_is_refused(refused, jpeg, arguments, output):
    assert output in refused(*arguments, "-o", output, status=2)


def test_an_input_is_not_passed_through_under_another_formats_extension(refused, jpeg):
    assert "JPEG" in refused(jpeg, "--skip-if-larger", "-o", "b.png")


def test_a_misnamed_input_is_passed_through_under_its_true_extension(run, jpeg):
    jpeg.rename("misnamed.png")
    run("misnamed.png", "--skip-if-larger", "-o", "out/")
    assert list(files_in("out")) == ["misnamed.jpg"]
    assert opened("out/misnamed.jpg").format == "JPEG"


def test_the_extension_raw_gives_a_byte_for_each_pixel(run, jpeg):
    run(jpeg, "-o", "frame.raw")
    assert Path("frame.raw").stat().st_size == 160 * 160


# Plots

BAD_MATHTEXT = r"$\bad{$"  # matplotlib raises an error if it takes this for a formula


def assert_plot_is_drawn(run, source):
    run(source, "-k", 4, "--compare", "--plot", "plot.png", "-o", "out")
    packed_pixels = rgba("plot.png").view(np.uint32)
    assert len(np.unique(packed_pixels)) > 100


def test_a_pictures_plot_takes_its_name_as_plain_text(run):
    shutil.copy(MARBLE, BAD_MATHTEXT)
    assert_plot_is_drawn(run, BAD_MATHTEXT)


@pytest.mark.parametrize("n_columns", [1, 2, 5])
def test_a_tables_plot_takes_its_names_as_plain_text(run, n_columns):
    points = np.random.default_rng(0).random((300, n_columns))
    names = [rf"$\x{column}$" for column in range(n_columns)]
    np.savetxt(BAD_MATHTEXT, points, header=" ".join(names))
    assert_plot_is_drawn(run, BAD_MATHTEXT)
