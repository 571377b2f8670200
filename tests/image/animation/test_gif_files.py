"""The palettes, rectangles and sizes of the GIFs that are written, also from other GIFs."""

import numpy as np
import pytest
from animation_helpers import footage, gif_patches, played
from helpers import FAULTS, PHOTO, encoded, opened, small_photo
from PIL import Image

from quantize import QuantizeError, reduce_image

pytestmark = pytest.mark.xdist_group("gif_files")  # so that its fixtures are made only once

RESTORE = 3  # GIF's code for that disposal


def count_palettes(clip, **options):
    data = reduce_image(clip, format="gif", **options).data
    return len({patch.palette.tobytes() for patch in gif_patches(data)})


def gif_with_frame_palettes(**options):
    """Return a GIF by Pillow, in which each frame has its own palette."""
    stills = [Image.fromarray(still).quantize(256, Image.Quantize.MEDIANCUT) for still in footage(4, pan=7)]
    return encoded(stills[0], "GIF", save_all=True, append_images=stills[1:], duration=100, **options)


@pytest.mark.parametrize("options", [{"k": 256}, {"shared": True}], ids=str)
def test_a_full_palette_leaves_an_index_to_keep_pixels_with(options):
    clip = footage(noise=0.5)
    with_free_index = reduce_image(clip, 255, "gif")
    assert len(reduce_image(clip, format="gif", **options).data) < 1.05 * len(with_free_index.data)


@pytest.fixture(scope="module")
def two_scenes():
    scene = footage(2, pan=9)
    in_other_colors = scene[..., ::-1]
    return np.concatenate([scene, in_other_colors])


def test_scenes_get_their_own_palettes(two_scenes):
    assert count_palettes(two_scenes) > 1


@pytest.mark.parametrize(
    "options", [{"k": 256}, {"lock": "#000"}, {"bits": 565}, {"shared": True}, {"map": "#000,#fff"}], ids=str
)
def test_an_option_fixes_one_palette_for_all_scenes(two_scenes, options):
    assert count_palettes(two_scenes, **options) == 1


@pytest.fixture(scope="module")
def blinking():
    """A clip in which one mark comes and goes, and then another comes; and its GIF."""
    plain = np.asarray(small_photo().quantize(50).convert("RGB"))
    marked = plain.copy()
    marked[11:30, 23:28] = 0, 255, 0
    other = plain.copy()
    other[70:73, 5:9] = 0, 0, 255
    clip = [plain, plain, marked, other]
    return clip, reduce_image(clip, format="gif").data


def test_rectangles_are_the_smallest_that_hold_the_changes(blinking):
    _, data = blinking
    _, second, third = gif_patches(data)
    assert (second.left, second.top, second.size) == (23, 11, (5, 19))
    assert (third.left, third.top, third.size) == (5, 70, (4, 3))


def test_a_blinking_mark_is_taken_away_by_its_disposal(blinking):
    clip, data = blinking
    assert gif_patches(data)[1].control.disposal == RESTORE
    np.testing.assert_array_equal(played(data)[..., :3], clip)


@pytest.fixture(scope="module")
def gif_sources():
    return [
        gif_with_frame_palettes(),
        gif_with_frame_palettes(disposal=2),
        (FAULTS / "sprite_on_clear.gif").read_bytes(),
        reduce_image(footage(4, pan=7), format="gif").data,
    ]


@pytest.fixture(scope="module", params=[{}, {"quality": 100}, {"max_size": "1M"}, {"dither": "none"}], ids=str)
def gifs_from_gifs(request, gif_sources):
    """Each source, and the picture that is made of it once it has been given a comment."""
    comment = b"!\xfe\x06secret\0"
    trailer = b";"
    return [(source, reduce_image(source[:-1] + comment + trailer, **request.param)) for source in gif_sources]


def test_a_gif_from_a_gif_keeps_its_pixels(gifs_from_gifs):
    for source, picture in gifs_from_gifs:
        assert picture.report[0]["mse"] == 0
        np.testing.assert_array_equal(played(picture.data, step=10), played(source, step=10))


def test_a_gif_from_a_gif_never_grows(gifs_from_gifs):
    for source, picture in gifs_from_gifs:
        assert len(picture.data) <= len(source)


def test_a_gif_from_a_gif_drops_its_comment(gifs_from_gifs):
    for _, picture in gifs_from_gifs:
        assert b"secret" not in picture.data


@pytest.fixture(scope="module")
def gif_of_halves():
    """A GIF whose frames each repaint one half. At half its rate, each frame has the colors of two palettes."""
    clip = footage(5, pan=7)
    for at in range(1, 5):
        still_half = np.s_[:, 64:] if at % 2 else np.s_[:, :64]
        clip[at][still_half] = clip[at - 1][still_half]
    return reduce_image(clip, format="gif").data


def test_a_resampled_gif_that_cannot_keep_its_pixels_is_held_to_the_quality(gif_of_halves):
    [record] = reduce_image(gif_of_halves, fps=5, quality=70).report
    assert record["mse"] > 0
    assert 70 <= record["ssimulacra2"] < 100


def test_a_resampled_gif_that_cannot_reach_the_quality_is_refused(gif_of_halves):
    with pytest.raises(QuantizeError, match="best score"):
        reduce_image(gif_of_halves, fps=5, quality=99.9)


@pytest.fixture(scope="module")
def gifs_by_lossy(gif_sources):
    return {lossy: reduce_image(gif_sources[0], lossy=lossy) for lossy in (0, 10, 25, 50, 75, 100)}


def test_lossy_shrinks_a_gif_step_by_step(gifs_by_lossy):
    sizes = np.array([len(picture.data) for picture in gifs_by_lossy.values()])
    ratios = sizes[1:] / sizes[:-1]
    assert ratios.max() < 1
    assert ratios.min() > 0.6
    assert len(gifs_by_lossy[50].data) < 0.6 * len(gifs_by_lossy[0].data)


def test_the_most_loss_still_leaves_a_fair_picture(gifs_by_lossy):
    assert gifs_by_lossy[100].report[0]["psnr"] > 25


@pytest.fixture(scope="module")
def photo():
    return Image.open(PHOTO).convert("RGB")


@pytest.fixture(scope="module", params=[2, 5, 16, 256])
def still_gif(request, photo):
    k = request.param
    return k, reduce_image(photo, k, "gif", dither_strength=0.7)


def test_a_still_gif_is_smaller_than_plain_lzw(photo, still_gif):
    k, picture = still_gif
    plain = reduce_image(photo, k, "gif", lossy=0, dither_strength=0.7)
    most_share = 0.85 if k == 256 else 1.02
    assert len(picture.data) < most_share * len(plain.data)


def test_a_still_gif_has_the_reported_error(photo, still_gif):
    _, picture = still_gif
    errors = np.asarray(opened(picture.data).convert("RGB"), float) - photo
    assert picture.report[0]["mse"] == pytest.approx(np.square(errors).sum(axis=-1).mean())
