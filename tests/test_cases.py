"""The files in cases/, most through the real command."""

import io
import json
import shutil
import struct
from pathlib import Path

import numpy as np
import pytest
from helpers import CASES, TESTS, assert_stripes, distinct, frames, numbers, opened, palette, png_chunks, rgba, rows
from PIL import ImageCms

from quantize import reduce_image, reduce_table

EXPECTED = json.loads((CASES / "expected.json").read_text(encoding="utf-8"))


def having(key):
    return pytest.mark.parametrize("case", [case for case in EXPECTED if key in case], ids=lambda case: case["file"])


def in_srgb(data):
    image = opened(data)
    if "icc_profile" in image.info:
        image = ImageCms.profileToProfile(
            image.convert("RGBA"), io.BytesIO(image.info["icc_profile"]), ImageCms.createProfile("sRGB")
        )
    return rgba(image)


def test_every_row_of_the_expectations_is_checked():
    """A row has a key that a test goes by, or else some test names its file."""
    tests = "".join(path.read_text(encoding="utf-8") for path in TESTS.rglob("test_*.py"))
    keys = {"stripes", "centers", "refuse", "frames"}
    assert [case["file"] for case in EXPECTED if not keys & set(case) and case["file"] not in tests] == []
    assert set().union(*EXPECTED) == keys | {"file", "k", "expected", "tol", "size", "ms", "plays", "opaque"}


@having("stripes")
def test_stripes_look_as_they_should(case):
    for k in case["k"]:
        pixels = in_srgb(reduce_image(CASES / case["file"], k).data)
        assert_stripes(pixels, case["stripes"], case["tol"])
        if "size" in case:
            assert list(pixels.shape[1::-1]) == case["size"]


@having("centers")
def test_centers_are_right(run, case):
    np.testing.assert_allclose(
        numbers(run(CASES / case["file"], "-k", case["k"][0]).stdout)[0], case["centers"], rtol=1e-14
    )


@having("refuse")
def test_refusals_are_one_line_that_names_the_file(refused, case):
    causes = {
        "truncated": "damaged",
        "anim_cut": "damaged",
        "empty": "empty",
        "error_page": "not an image",
        "drawing": "PostScript",
        "float_metres": "-12.5 to 1800",
        "int16": "-1000 to 3000",
        "float_rgb": "unsupported TIFF",
        "infinite": "line 6, column x",
        "mixed": "line 6",
        "short_row": "line 6",
        "stray": "line 3",
        "header_only": "no rows",
    }
    message = refused(CASES / case["file"], "-k", case["k"][0], "-o", "out")
    assert (
        case["file"] in message
        and next(cause for name, cause in causes.items() if case["file"].startswith(name)) in message
    )


@having("frames")
@pytest.mark.parametrize("form", ["png", "gif"])
def test_animations_keep_frames_durations_and_plays(run, case, form):
    data = run(CASES / case["file"], "-k", case["k"][0], "--format", form, "-o", "-").stdout
    pixels, durations = frames(data)
    assert len(pixels) == case["frames"]
    if "ms" in case:
        assert list(durations) == case["ms"]
    if "opaque" in case:
        assert [(frame[..., 3] == 255).sum() for frame in pixels] == case["opaque"]
    if "plays" in case:
        plays = case["plays"]
        assert opened(data).info.get("loop") == (plays if form == "png" else {0: 0, 1: None}.get(plays, plays - 1))
        np.testing.assert_array_equal(pixels, next(frames(CASES / case["file"]))[-3:])


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("icc_unreadable.jpg", "profile"),
        ("two_pages.tif", "page 2"),
        ("grows_when_quantized.png", "larger"),
        ("duplicates.csv", "only 3 distinct"),
        ("missing_cells.csv", "3 rows"),
        ("text_and_id.csv", "id, date, name"),
        ("total_row.csv", "sum of the others"),
    ],
)
def test_quiet_keeps_the_notices(run, name, words):
    assert words in run(CASES / name, "-k", 256, "-o", "out", "-q").err


@pytest.mark.parametrize(
    ("name", "chunk", "body"),
    [
        ("gama_linear.png", "gAMA", struct.pack(">I", 100_000)),
        ("cicp_p3.png", "cICP", bytes([12, 13, 0, 1])),
        ("cicp_hdr_pq.png", "cICP", bytes([9, 16, 0, 1])),
        ("dpi144.png", "pHYs", struct.pack(">IIB", 5669, 5669, 1)),
        ("grey_icc.png", "iCCP", None),
        ("cmyk_icc.jpg", "iCCP", None),
        ("opaque_rgba.png", "tRNS", None),
        ("orientation6.jpg", "eXIf", None),
    ],
)
def test_a_png_carries_what_describes_it_and_nothing_else(run, name, chunk, body):
    assert png_chunks(run(CASES / name, "-o", "-").stdout).get(chunk) == body


@pytest.mark.parametrize("name", ["display_p3.png", "chrm_p3.png", "cicp_p3.png"])
def test_tables_and_gifs_are_in_srgb(run, name):
    listed = sorted([int(level) for level in row[2:5]] for row in rows(run(CASES / name, "--emit", "table").stdout)[1:])
    shown = np.unique(rgba(run(CASES / name, "--format", "gif", "-o", "-").stdout)[0, :, :3], axis=0)
    np.testing.assert_allclose([listed, shown], [[[52, 172, 79], [61, 101, 207], [216, 69, 50]]] * 2, atol=2)


def test_linear_gamma_is_converted_and_hdr_is_refused_for_a_gif(run, refused):
    assert np.unique(rgba(run(CASES / "gama_linear.png", "--format", "gif", "-o", "-").stdout)[..., 0]).tolist() == [
        137,
        188,
        225,
    ]
    assert "HDR" in refused(CASES / "cicp_hdr_pq.png", "-o", "out.gif")


def test_partial_alpha_blends_over_the_last_frame(run):
    second = next(frames(run(CASES / "anim_blend_over.png", "-o", "-").stdout))[1]
    np.testing.assert_allclose(second[0, 0], [127, 0, 128, 255], atol=1)


def test_fast_frames_keep_their_time_or_say_that_they_slow(run):
    assert sum(list(frames(run(CASES / "anim_60fps.png", "-o", "-").stdout))[1]) == pytest.approx(200)
    done = run(CASES / "anim_60fps.png", "--format", "gif", "-o", "-")
    assert set(list(frames(done.stdout))[1]) == {20} and "slower" in done.err


def test_a_huge_blank_image_is_written_without_a_warning_or_refused_by_its_header(run, refused):
    done = run(CASES / "blank_108mp.png", "-o", "-")
    assert struct.unpack(">II", png_chunks(done.stdout)["IHDR"][:8]) == (12000, 9000) and "Warning" not in done.err
    message = refused(CASES / "blank_108mp.png", "--max-pixels", 100_000_000, "-o", "out.png")
    assert "108,000,000" in message and "100,000,000" in message


@pytest.mark.parametrize("k", [2, 4, 16])
def test_a_soft_edge_keeps_its_clear_and_its_opaque_pixels(k):
    before, after = (
        rgba(CASES / "alpha_soft_edge.png")[..., 3],
        rgba(reduce_image(CASES / "alpha_soft_edge.png", k).data),
    )
    assert (after[before == 0, 3] == 0).sum() == 1640 and (after[before == 255, 3] == 255).sum() == 616


def test_many_levels_of_alpha_fill_the_palette():
    data = reduce_image(CASES / "alpha_many_levels.png", lossy=0).data
    assert 250 <= len(distinct(rgba(data))) == len(palette(data)) <= 256


def test_an_unused_alpha_channel_changes_nothing():
    data = reduce_image(CASES / "opaque_rgb.png", 16).data
    assert data == reduce_image(CASES / "opaque_rgba.png", 16).data
    assert png_chunks(data)["IHDR"][8] == 4 and len(palette(data)) == 16


@pytest.mark.parametrize(
    ("name", "entry"), [("all_transparent.png", [0, 0, 0, 0]), ("one_pixel.png", [12, 34, 56, 255])]
)
def test_a_picture_of_one_color_has_one_entry_and_no_error(name, entry):
    picture = reduce_image(CASES / name, 16)
    assert palette(picture.data).tolist() == [entry] and picture.report[0]["mse"] == picture.report[0]["rms"] == 0


def test_an_image_replaces_itself_only_with_f(run, refused):
    shutil.copy(CASES / "same_in_and_out.png", "image.png")
    assert "-f" in refused("image.png", "-k", 4, "-o", "image.png")
    assert Path("image.png").read_bytes() == (CASES / "same_in_and_out.png").read_bytes()
    run("image.png", "-k", 4, "-o", "image.png", "-f")
    assert len(distinct(rgba("image.png"))) == 4


def test_a_held_frame_keeps_its_time():
    pixels, durations = frames(reduce_image(CASES / "anim_held.gif", 4).data)
    green = next(at for at, frame in enumerate(pixels) if (frame[..., 1] > 200)[frame[..., 0] < 50].any())
    assert sum(durations) == 300 and sum(durations[:green]) == 200


def test_ties_are_labeled_by_the_printed_centroids_whatever_the_threads():
    model, again = (reduce_table(CASES / "square_ties.csv", 2, threads=threads) for threads in (1, 4))
    points = np.array(rows((CASES / "square_ties.csv").read_bytes())[-4:], float)
    nearest = ((points[:, None] - numbers(model.data)[0]) ** 2).sum(axis=2).argmin(axis=1)
    assert model.data == again.data and model.labels.tolist() == nearest.tolist()
