"""The files in cases/ give what cases/expected.json says, most of them through the real command."""

import io
import shutil
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from expectation_helpers import Expectations
from helpers import (
    CASES,
    assert_stripes,
    distinct,
    frame_durations,
    frame_pixels,
    numbers,
    opened,
    palette,
    png_chunks,
    png_size,
    rgba,
    rows,
    run_command,
    squared_distances,
)
from PIL import ImageCms

from quantize import reduce_image, reduce_table

EXPECTED = Expectations(CASES)
having = EXPECTED.having
about = EXPECTED.about

as_png_or_gif = pytest.mark.parametrize("form", ["png", "gif"])
shares_runs = pytest.mark.xdist_group(__name__)  # the tests that call `written` stay with the worker that has its cache

BIT_DEPTH_OFFSET = 8  # in a PNG's IHDR


@cache
def written(path, k, form):
    """Return the picture that the command writes for a file."""
    return run_command(path, "-k", k, "--format", form, "-o", "-").stdout


def in_srgb(data):
    """Return a picture's pixels as a viewer that honors its ICC profile shows them."""
    image = opened(data)
    if "icc_profile" in image.info:
        profile = io.BytesIO(image.info["icc_profile"])
        image = ImageCms.profileToProfile(image.convert("RGBA"), profile, ImageCms.createProfile("sRGB"))
    return rgba(image)


def test_every_file_has_a_row():
    assert EXPECTED.files_without_a_row() == set()


def test_every_row_is_given_to_a_test():
    assert EXPECTED.untested_files() == set()


def test_every_key_that_states_a_result_runs_a_test():
    assert EXPECTED.untested_keys() == {"file", "k", "expected", "tol", "says"}


# Refusals and notices


@having("refuse")
def test_a_refusal_names_the_file_with_the_cause(refused, case):
    message = refused(case.path, "-k", case.k[0], "-o", "out")
    assert case.file in message
    assert case.says in message


@having("notice")
def test_a_notice_is_shown_even_when_quiet(run, case):
    assert case.notice in run(case.path, "-k", 256, "-o", "out", "-q").err


@about("blank_108mp.png")
def test_a_huge_image_is_written_without_a_warning(run, case):
    done = run(case.path, "-o", "-")
    assert png_size(done.stdout) == (12_000, 9_000)
    assert "Warning" not in done.err


@about("blank_108mp.png")
def test_an_image_over_max_pixels_is_refused_with_both_numbers(refused, case):
    message = refused(case.path, "--max-pixels", 100_000_000, "-o", "out.png")
    assert "108,000,000" in message
    assert "100,000,000" in message


@about("same_in_and_out.png")
def test_an_image_does_not_replace_itself_without_force(refused, case):
    shutil.copy(case.path, "image.png")
    assert "-f" in refused("image.png", "-k", case.k[0], "-o", "image.png")
    assert Path("image.png").read_bytes() == case.path.read_bytes()


@about("same_in_and_out.png")
def test_an_image_replaces_itself_with_force(run, case):
    shutil.copy(case.path, "image.png")
    run("image.png", "-k", case.k[0], "-o", "image.png", "-f")
    assert len(distinct(rgba("image.png"))) == case.k[0]


# Colors and palettes


@having("stripes")
def test_stripes_have_their_colors(case):
    for k in case.k:
        assert_stripes(in_srgb(reduce_image(case.path, k).data), case.stripes, case.tol)


@having("size")
def test_a_picture_is_written_upright(case):
    for k in case.k:
        assert list(png_size(reduce_image(case.path, k).data)) == case.size


@having("only_color")
def test_a_picture_of_one_color_has_one_entry(case):
    assert palette(reduce_image(case.path, case.k[0]).data).tolist() == [case.only_color]


@having("only_color")
def test_a_picture_of_one_color_reports_no_error(case):
    record = reduce_image(case.path, case.k[0]).report[0]
    assert record["mse"] == record["rms"] == 0


@having("bit_depths")
def test_a_png_has_the_least_bit_depth_that_holds_k(case):
    headers = [png_chunks(reduce_image(case.path, k).data)["IHDR"] for k in case.k]
    assert [header[BIT_DEPTH_OFFSET] for header in headers] == case.bit_depths


@about("ramp_k_sweep.png")
def test_a_palette_has_at_most_k_entries_all_in_use(case):
    for k in case.k:
        data = reduce_image(case.path, k).data
        assert len(distinct(rgba(data))) == len(palette(data)) <= k


@about("opaque_rgb.png")
def test_a_picture_of_many_colors_gets_k_entries(case):
    assert len(palette(reduce_image(case.path, case.k[0]).data)) == case.k[0]


@about("rare_accent.png")
def test_a_rare_accent_survives_whatever_the_seed(case):
    for seed in range(10):
        pixels = rgba(reduce_image(case.path, case.k[0], seed=seed).data)
        np.testing.assert_allclose(pixels[2, 2, :3].astype(int), [220, 20, 20], atol=10)


@about("flat_white_beside_ramp.png")
def test_dithering_leaves_a_flat_area_exact(case):
    pixels = rgba(reduce_image(case.path, case.k[0], dither="diffusion").data)
    _, right_half = np.hsplit(pixels, 2)
    assert (right_half == 255).all()


# Alpha


@about("alpha_soft_edge.png")
@pytest.mark.parametrize(("alpha", "n_pixels"), [(0, 1640), (255, 616)], ids=["clear", "opaque"])
def test_a_soft_edge_keeps_every_pixel_of_extreme_alpha(case, alpha, n_pixels):
    had_alpha = rgba(case.path)[..., 3] == alpha
    for k in case.k:
        has_alpha = rgba(reduce_image(case.path, k).data)[..., 3] == alpha
        assert (had_alpha & has_alpha).sum() == n_pixels


@about("alpha_dark_fringe.png")
def test_a_white_edge_gets_no_dark_fringe(case):
    pixels = rgba(reduce_image(case.path, case.k[0]).data)
    is_visible = pixels[..., 3] > 0
    assert pixels[is_visible, :3].min() >= 254


@about("alpha_hidden_noise.png")
def test_colors_under_transparent_pixels_take_no_entries(case):
    np.testing.assert_array_equal(rgba(reduce_image(case.path, case.k[0]).data), rgba(case.path))


@about("alpha_many_levels.png")
def test_many_levels_of_alpha_fill_the_palette(case):
    data = reduce_image(case.path, lossy=0).data
    assert 250 <= len(distinct(rgba(data))) == len(palette(data)) <= 256


@about("opaque_rgba.png")
def test_an_unused_alpha_channel_changes_nothing(case):
    assert reduce_image(case.path, case.k[0]).data == reduce_image(CASES / "opaque_rgb.png", case.k[0]).data


# Color spaces and other metadata


@having("has_chunk")
def test_a_png_keeps_a_chunk_that_still_describes_it(run, case):
    kind, hex_body = case.has_chunk
    assert png_chunks(run(case.path, "-o", "-").stdout)[kind].hex() == hex_body


@having("lacks_chunk")
def test_a_png_has_no_chunk_that_does_not_describe_it(run, case):
    assert case.lacks_chunk not in png_chunks(run(case.path, "-o", "-").stdout)


@having("srgb")
def test_a_table_of_colors_is_in_srgb(run, case):
    header, *entries = rows(run(case.path, "--emit", "table").stdout)
    red = header.index("r")
    colors = [[int(level) for level in entry[red : red + 3]] for entry in entries]
    np.testing.assert_allclose(sorted(colors), case.srgb, atol=2)


@having("srgb")
def test_a_gif_is_in_srgb(run, case):
    top_row = rgba(run(case.path, "--format", "gif", "-o", "-").stdout)[0]
    np.testing.assert_allclose(distinct(top_row)[:, :3].astype(int), case.srgb, atol=2)


@about("gama_linear.png")
def test_linear_gamma_is_converted_for_a_gif(run, case):
    pixels = rgba(run(case.path, "--format", "gif", "-o", "-").stdout)
    assert np.unique(pixels[..., 0]).tolist() == [137, 188, 225]


@about("cicp_hdr_pq.png")
def test_hdr_is_refused_for_a_gif(refused, case):
    assert "HDR" in refused(case.path, "-o", "out.gif")


# Animations


@shares_runs
@having("frames")
@as_png_or_gif
def test_the_number_of_frames_is_right(case, form):
    assert len(frame_pixels(written(case.path, case.k[0], form))) == case.frames


@shares_runs
@having("ms")
@as_png_or_gif
def test_frames_keep_their_durations(case, form):
    assert frame_durations(written(case.path, case.k[0], form)) == case.ms


@shares_runs
@having("ms")
@as_png_or_gif
def test_frames_keep_their_pixels(case, form):
    played = frame_pixels(case.path)[-case.frames :]  # Pillow gives an APNG's default image as a first frame
    np.testing.assert_array_equal(frame_pixels(written(case.path, case.k[0], form)), played)


@shares_runs
@having("opaque")
@as_png_or_gif
def test_a_frame_leaves_no_trail(case, form):
    alphas = frame_pixels(written(case.path, case.k[0], form))[..., 3]
    assert [(alpha == 255).sum() for alpha in alphas] == case.opaque


@shares_runs
@having("plays")
def test_an_apng_states_its_plays(case):
    assert opened(written(case.path, case.k[0], "png")).info["loop"] == case.plays


@shares_runs
@having("plays")
def test_a_gif_states_its_plays_as_repeats(case):
    if case.plays == 0:
        repeats = 0  # endless
    elif case.plays == 1:
        repeats = None  # no loop extension
    else:
        repeats = case.plays - 1
    assert opened(written(case.path, case.k[0], "gif")).info.get("loop") == repeats


@about("anim_blend_over.png")
def test_partial_alpha_blends_over_the_frame_before(run, case):
    second_frame = frame_pixels(run(case.path, "-o", "-").stdout)[1]
    np.testing.assert_allclose(second_frame[0, 0], [127, 0, 128, 255], atol=1)


@about("anim_60fps.png")
def test_fast_frames_keep_their_time_in_an_apng(run, case):
    assert sum(frame_durations(run(case.path, "-o", "-").stdout)) == pytest.approx(200)


@about("anim_60fps.png")
def test_fast_frames_are_slowed_in_a_gif_with_a_notice(run, case):
    done = run(case.path, "--format", "gif", "-o", "-")
    assert set(frame_durations(done.stdout)) == {20}
    assert "slower" in done.err


@about("anim_held.gif")
def test_a_held_frame_keeps_its_time(case):
    data = reduce_image(case.path, case.k[0]).data
    pixels = frame_pixels(data)
    is_green = (pixels[..., 0] < 50) & (pixels[..., 1] > 200)
    first_green = is_green.any(axis=(1, 2)).tolist().index(True)
    durations = frame_durations(data)
    assert sum(durations[:first_green]) == 200
    assert sum(durations) == 300


# Tables


@having("centers")
def test_centers_are_right(run, case):
    centers, _ = numbers(run(case.path, "-k", case.k[0]).stdout)
    np.testing.assert_allclose(centers, case.centers, rtol=1e-14)


@about("square_ties.csv")
def test_ties_fall_alike_whatever_the_threads(case):
    assert reduce_table(case.path, case.k[0], threads=1).data == reduce_table(case.path, case.k[0], threads=4).data


@about("square_ties.csv")
def test_ties_are_labeled_by_the_printed_centers(case):
    model = reduce_table(case.path, case.k[0], threads=1)
    corners = np.array(rows(case.path.read_bytes())[-4:], float)
    printed_centers, _ = numbers(model.data)
    assert model.labels.tolist() == squared_distances(corners, printed_centers).argmin(axis=1).tolist()
