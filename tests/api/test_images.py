"""The library's functions for images take any kind of source, and give images that Pillow can go on with."""

import io

import numpy as np
import pytest
from helpers import CASES, MARBLE, PHOTO, decode, encoded, frame_durations, frame_pixels, opened, rgba, small_photo
from PIL import Image

from quantize import QuantizeError, fit_palette, palettize, reduce_image

MAX_PIXELS = 10**6  # refuses the one huge picture among the cases, which would take long
LINEAR_GRAYS = CASES / "gama_linear.png"
GRAYS_IN_SRGB = [137, 188, 225]

CASE_PICTURES = sorted(path for path in CASES.iterdir() if path.suffix in (".png", ".jpg", ".tif", ".gif", ".webp"))
REFUSED_NAMES = {
    "anim_cut_short.gif",
    "blank_108mp.png",
    "empty.png",
    "error_page.png",
    "float_metres_nan.tif",
    "float_rgb.tif",
    "int16_signed.tif",
    "truncated.gif",
    "truncated.jpg",
    "truncated.png",
    "truncated.tif",
}
USABLE_NAMES = [path.name for path in CASE_PICTURES if path.name not in REFUSED_NAMES]

ignoring_pillows_warnings = pytest.mark.filterwarnings("ignore")


# Kinds of source


@ignoring_pillows_warnings
@pytest.mark.parametrize("name", sorted(REFUSED_NAMES))
def test_bytes_are_refused_where_their_file_is(name):
    path = CASES / name
    for source in (path, path.read_bytes()):
        with pytest.raises(QuantizeError):
            reduce_image(source, 16, max_pixels=MAX_PIXELS)


@ignoring_pillows_warnings
@pytest.mark.parametrize("name", USABLE_NAMES)
def test_every_kind_of_source_gives_what_its_file_does(name):
    path = CASES / name
    expected = reduce_image(path, 16, max_pixels=MAX_PIXELS).data
    assert reduce_image(path.read_bytes(), 16).data == expected
    assert reduce_image(io.BytesIO(path.read_bytes()), 16).data == expected
    with Image.open(path) as image:
        assert reduce_image(image, 16).data == expected
        assert reduce_image(image, 16).data == expected  # the first call did not use the image up


@ignoring_pillows_warnings
@pytest.mark.parametrize("name", USABLE_NAMES)
def test_palettize_gives_a_pillow_image_the_indices_of_its_file(name):
    path = CASES / name
    expected = palettize(path, 16).tobytes()
    with Image.open(path) as image:
        assert palettize(image, 16).tobytes() == expected
        assert palettize(image, 16).tobytes() == expected  # the first call did not use the image up

    picture = reduce_image(path, 16)
    if picture.n_frames == 1:  # of an animation, `palettize` takes one frame alone
        assert picture.image.tobytes() == expected
        assert opened(picture.data).tobytes() == expected


@pytest.mark.parametrize(
    "convert",
    [
        pytest.param(lambda pixels: pixels, id="uint8"),
        pytest.param(lambda pixels: pixels / 255, id="float"),
        pytest.param(lambda pixels: pixels.astype(np.uint16) * 257, id="uint16"),
        pytest.param(lambda pixels: pixels.astype(int), id="int"),
        pytest.param(np.asfortranarray, id="Fortran order"),
    ],
)
def test_an_array_gives_what_its_image_does(convert):
    array = convert(np.asarray(small_photo()))
    assert reduce_image(array, 16).data == reduce_image(small_photo(), 16).data


def test_an_image_that_was_changed_is_not_read_again_from_its_file():
    image = Image.open(PHOTO)
    image.paste((0, 255, 0), (0, 0, 99, 99))
    assert rgba(palettize(image))[5, 5].tolist() == [0, 255, 0, 255]


unread_or_decoded = pytest.mark.parametrize(
    "open_image",
    [pytest.param(opened, id="unread"), pytest.param(lambda path: opened(path).copy(), id="decoded")],
)


@unread_or_decoded
def test_a_locked_color_converts_the_image_to_srgb(open_image):
    pixels = rgba(palettize(open_image(LINEAR_GRAYS), lock="#000000"))
    assert np.unique(pixels[..., 0]).tolist() == GRAYS_IN_SRGB


@unread_or_decoded
def test_fit_palette_gives_srgb(open_image):
    assert fit_palette(open_image(LINEAR_GRAYS))[:, 0].tolist() == GRAYS_IN_SRGB


# Frames


@pytest.fixture
def stills():
    return [small_photo().rotate(angle) for angle in (0, 90, 180)]


@pytest.mark.parametrize(
    "gather",
    [
        pytest.param(lambda stills: [*stills[:2], encoded(stills[2], "PNG")], id="list of images and bytes"),
        pytest.param(iter, id="iterator"),
    ],
)
def test_a_sequence_of_stills_plays_as_an_animation(stills, gather):
    stills[1].info["duration"] = 250
    picture = reduce_image(gather(stills), format="gif")
    assert picture.image.n_frames == 3
    assert frame_durations(picture.data) == [100, 250, 100]
    second_frame = frame_pixels(picture.data)[1].astype(int)
    assert np.abs(second_frame - rgba(stills[1])).mean() < 4


def test_an_array_of_four_axes_is_an_animation(stills):
    assert reduce_image(np.array(stills)).n_frames == 3


def test_a_frame_of_another_size_is_refused():
    with pytest.raises(QuantizeError, match="frame 2 is 9 x 9"):
        reduce_image([small_photo(), Image.new("RGB", (9, 9))])


def test_palettize_takes_an_animations_current_frame_without_moving_on():
    image = Image.open(CASES / "anim.webp")
    image.seek(1)
    np.testing.assert_array_equal(rgba(palettize(image)), decode(CASES / "anim.webp")[1])
    assert image.tell() == 1


# Saving what `palettize` returns with Pillow


def test_pillow_saves_a_result_exactly_as_png():
    image = palettize(MARBLE, 64)
    np.testing.assert_array_equal(rgba(encoded(image, "PNG")), rgba(image))


@pytest.mark.parametrize("n_more_frames", [0, 1], ids=["still", "animation"])
def test_pillow_saves_a_result_as_gif_with_alpha_cut_at_half(n_more_frames):
    image = palettize(MARBLE, 64)
    more_frames = [palettize(MARBLE, 8) for _ in range(n_more_frames)]
    saved = rgba(encoded(image, "GIF", save_all=bool(more_frames), append_images=more_frames))
    is_visible = rgba(image)[..., 3] >= 128
    np.testing.assert_array_equal(saved[..., 3], np.where(is_visible, 255, 0))
    np.testing.assert_array_equal(saved[is_visible, :3], rgba(image)[is_visible, :3])


def test_pillow_saves_a_results_gamma_in_a_png():
    assert opened(encoded(palettize(LINEAR_GRAYS), "PNG")).info["gamma"] == 1


def test_pillow_saves_a_result_in_srgb_as_gif():
    assert rgba(encoded(palettize(LINEAR_GRAYS), "GIF")).min() == min(GRAYS_IN_SRGB)
