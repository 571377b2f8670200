"""The files in faults/ give what faults/expected.json says, through the real command."""

from functools import cache, partial

import numpy as np
import pytest
from expectation_helpers import Expectations
from helpers import FAULTS, assert_stripes, frame_pixels, numbers, opened, palette, rgba, rows, run_command

pytestmark = pytest.mark.xdist_group(__name__)  # one worker makes each run, for all the tests of its row

EXPECTED = Expectations(FAULTS)
having = partial(EXPECTED.having, unless="refuse")


def arguments_for(case):
    """Return the command's arguments for a row. One that names a text file means the file in faults/."""
    options = [FAULTS / word if word.endswith(".txt") else word for word in case.args]
    return [case.path, *options, "-o", "-"]


def output(case):
    """Return what the command writes for a row."""
    return _stdout(*arguments_for(case))


@cache
def _stdout(*arguments):
    return run_command(*arguments).stdout


def border(pixels):
    """Return a picture's outermost pixels."""
    return np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])


def test_every_file_has_a_row_but_those_that_the_readme_names():
    used_elsewhere = {"logo.png", "dashboard.png", "swatches.png", "cropped.avif", "paint_net.txt"}
    assert EXPECTED.files_without_a_row() == used_elsewhere


def test_every_row_is_given_to_a_test():
    assert EXPECTED.untested_files() == set()


def test_every_key_that_states_a_result_runs_a_test():
    assert EXPECTED.untested_keys() == {"file", "args", "expected", "tol", "may_refuse", "says"}


@EXPECTED.having("refuse")
def test_a_refusal_names_the_cause(refused, case):
    assert case.says in refused(*arguments_for(case))


# Tables


@having("columns")
def test_the_right_columns_are_clustered(case):
    assert rows(output(case))[0] == ["cluster", *case.columns, "count", "error"]


@having("centers")
def test_centers_are_right(case):
    centers, _ = numbers(output(case))
    np.testing.assert_allclose(centers, case.centers, rtol=1e-12)


def test_a_code_is_a_missing_value_if_the_user_says_so(run):
    centers, _ = numbers(run(FAULTS / "sentinel.csv", "-k", 2, "--missing", "-9999").stdout)
    assert centers.tolist() == [[2, 11], [102, 51]]


def test_a_code_is_a_number_if_the_user_says_that_none_is_missing(run):
    centers, _ = numbers(run(FAULTS / "sentinel.csv", "-k", 2, "--missing", "").stdout)
    assert centers[0].tolist() == [-9999, 11]


def test_a_small_table_above_the_real_one_is_a_title(run):
    assert run(FAULTS / "site_block.csv", "-k", 2).stdout == b"cluster,sun,air,count,error\n0,2,11,2,4\n1,102,51,2,4\n"


# Pictures


@having("stripes")
def test_stripes_have_their_colors(case):
    assert_stripes(rgba(output(case)), case.stripes, tolerance=getattr(case, "tol", 1))


@having("size")
def test_a_picture_is_written_upright(case):
    assert list(opened(output(case)).size) == case.size


@having("frames")
def test_the_number_of_frames_is_right(case):
    assert opened(output(case)).n_frames == case.frames


@having("clear")
def test_each_frame_has_its_transparent_pixels(case):
    alphas = frame_pixels(output(case))[..., 3]
    assert [(alpha == 0).sum() for alpha in alphas] == case.clear


@having("max_bytes")
def test_the_same_frames_take_no_more_bytes(case):
    np.testing.assert_array_equal(frame_pixels(output(case)), frame_pixels(case.path))
    assert len(output(case)) <= case.max_bytes


@having("exact_border")
def test_the_border_stays_exact(case):
    np.testing.assert_array_equal(border(rgba(output(case))), border(rgba(case.path)))


@having("same_indices")
def test_an_indexed_picture_stays_as_it_is(case):
    assert opened(output(case)).tobytes() == opened(case.path).tobytes()
    np.testing.assert_array_equal(palette(output(case)), palette(case.path))
