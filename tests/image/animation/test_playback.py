"""What an animation looks like when Pillow plays it."""

from typing import NamedTuple

import numpy as np
import pytest
from animation_helpers import FORMATS, footage, played, without_hidden_color
from helpers import frames, screenshot, small_photo
from PIL import Image, ImageDraw

from quantize import reduce_image

pytestmark = pytest.mark.xdist_group("playback")  # so that its fixtures are made only once


class Run(NamedTuple):
    """A clip, what was made of it, and how that plays."""

    clip: np.ndarray
    picture: object
    shown: np.ndarray


def sprites(generator, alphas=(0, 255)):
    """Return a clip of rectangles in 12 colors that come, go, and come back. Some of them cut holes."""
    height, width = generator.integers(1, 40, 2)
    colors = np.column_stack([generator.integers(0, 256, (12, 3)), generator.choice([*alphas, 255], 12)])
    colors = without_hidden_color(colors).astype(np.uint8)
    n_background_colors = generator.integers(1, 5)
    clip = [colors[generator.integers(n_background_colors, size=(height, width))]]
    for _ in range(generator.integers(2, 8)):
        one_of_last_two = generator.integers(max(len(clip) - 2, 0), len(clip))
        screen = clip[one_of_last_two].copy()
        for _ in range(generator.integers(3)):
            top, left, tall, wide = generator.integers((height, width, 12, 12))
            screen[top : top + tall, left : left + wide] = colors[generator.integers(12)]
        clip.append(screen)
    return np.array(clip)


def blurred_errors(shown, source, side=8):
    """Return the size of the mean error in each square of each frame, as (frames, rows, columns, 3)."""
    errors = shown[..., :3].astype(float) - source[..., :3]
    n_frames, height, width, _ = errors.shape
    squares = errors.reshape(n_frames, height // side, side, width // side, side, 3)
    return np.abs(squares.mean(axis=(2, 4)))


def premultiplied(pixels):
    alphas = pixels[..., 3:]
    return np.concatenate([pixels[..., :3] * (alphas / 255), alphas], axis=-1)


@pytest.mark.parametrize("seed", range(25))
def test_few_colors_play_exactly_in_every_format(seed):
    clip = sprites(np.random.default_rng(seed))
    for format in FORMATS:
        for options in ({}, {"k": 12}):
            picture = reduce_image(clip, format=format, **options)
            if picture.n_frames > 1:
                np.testing.assert_array_equal(played(picture.data), clip)
            assert picture.report[0]["mse"] == 0


@pytest.fixture(scope="module", params=range(25))
def lossy_sprites(request):
    """Grainy sprites, under random options."""
    seed = request.param
    generator = np.random.default_rng(seed)
    format = FORMATS[seed % 3]
    is_translucent = format != "gif" and seed % 2 == 0
    clip = sprites(generator, alphas=(0, 90) if is_translucent else (0, 255))
    grain = generator.integers(0, 9, clip[0, ..., :3].shape)
    clip[..., :3] = (clip[..., :3] + grain).clip(0, 255)
    clip = without_hidden_color(clip)

    lossy = generator.choice([0, 5, 20, 100])
    dither = generator.choice(["diffusion", "ordered", "none"])
    palette_options = [{}, {"k": 4}, {"k": 32}, {"map": "#000,#fff,#f00,#00f"}][generator.integers(4)]
    picture = reduce_image(clip, format=format, lossy=lossy, dither=dither, **palette_options)
    if picture.n_frames > 1:
        return Run(clip, picture, played(picture.data))
    only_frame, _ = frames(picture.data)
    return Run(clip, picture, np.repeat(only_frame, len(clip), axis=0))


def test_full_and_zero_alpha_are_exact_under_any_loss(lossy_sprites):
    alphas = lossy_sprites.clip[..., 3]
    is_binary = np.isin(alphas, (0, 255))
    np.testing.assert_array_equal(lossy_sprites.shown[..., 3][is_binary], alphas[is_binary])


def test_the_reported_error_is_what_plays(lossy_sprites):
    clip, picture, shown = lossy_sprites
    mse = np.square(premultiplied(shown) - premultiplied(clip)).sum(axis=-1).mean()
    assert picture.report[0]["mse"] == pytest.approx(mse, rel=1e-4)


@pytest.fixture(scope="module", params=FORMATS)
def still_camera(request):
    clip = footage(10, noise=0.8)
    picture = reduce_image(clip, format=request.param)
    return request.param, Run(clip, picture, played(picture.data))


def test_a_still_camera_costs_little_more_than_one_frame(still_camera):
    format, run = still_camera
    one_frame = reduce_image(run.clip[0], format=format)
    assert len(run.picture.data) < 2.6 * len(one_frame.data)


def test_a_moving_ball_leaves_no_trail(still_camera):
    _, run = still_camera
    errors = blurred_errors(run.shown, run.clip)
    assert errors[-1].max() < 5
    assert errors[-1].mean() < 1.5 * errors[0].mean()


@pytest.mark.parametrize("format", FORMATS)
def test_a_fade_too_slow_to_see_is_followed(format):
    [still] = footage(1, size=(32, 48))
    clip = np.array([still * (1 - at / 400) for at in range(60)]).astype(np.uint8)
    shown = played(reduce_image(clip, format=format).data)
    frame_errors = blurred_errors(shown, clip).mean(axis=(1, 2, 3))
    assert frame_errors.max() < 4


@pytest.fixture(scope="module", params=[{}, {"k": 256}, {"format": "png"}], ids=str)
def screen_recording(request):
    """A window with a turning photograph, a moving box and a fading desktop; and the flat colors of each frame."""
    options = request.param
    fade_step = 5 if options else 1  # one palette for all takes such near colors for a gradient's bands
    clip = []
    flat_colors = []
    for at in range(6):
        box_color = 200, 30 * at, 77
        panel_color = 221, 223, 226
        desktop_color = 250 - at * fade_step, 250, 245
        still = screenshot().convert("RGB")
        still.paste(small_photo().rotate(at * 20).resize((60, 60)), (150, 100))
        ImageDraw.Draw(still).rectangle((20 + 9 * at, 130, 60 + 9 * at, 150), box_color)
        pixels = np.array(still)
        pixels[(pixels == (250, 250, 245)).all(axis=-1)] = desktop_color
        clip.append(pixels)
        flat_colors.append([box_color, panel_color, desktop_color])
    picture = reduce_image(np.array(clip), **{"format": "gif", **options})
    return Run(np.array(clip), picture, played(picture.data)[..., :3]), flat_colors


def test_what_is_unchanged_in_a_screen_recording_is_still(screen_recording):
    (clip, _, shown), _ = screen_recording
    is_unchanged = (clip[1:] == clip[:-1]).all(axis=-1)
    np.testing.assert_array_equal(shown[1:][is_unchanged], shown[:-1][is_unchanged])


def test_the_flat_areas_of_a_screen_recording_are_exact(screen_recording):
    run, flat_colors = screen_recording
    for source, screen, colors in zip(run.clip, run.shown, flat_colors, strict=True):
        for color in colors:
            has_color = (source == color).all(axis=-1)
            assert (screen[has_color] == color).all()


def test_tiny_footage_does_not_spiral_into_few_colors():
    clip = footage(30, pan=1, noise=0.5, size=(48, 64))
    shown = played(reduce_image(clip, format="gif").data)
    frame_errors = np.square(shown[..., :3] - clip.astype(float)).mean(axis=(1, 2, 3))
    assert frame_errors[-5:].mean() < 3 * frame_errors[0]


@pytest.fixture(scope="module")
def sticker():
    """A still picture, from whose edges ever more is cut away, beginning with the third frame."""
    clip = np.full((6, 96, 128, 4), 255, np.uint8)
    clip[..., :3] = footage(1)
    for at in range(2, 6):
        clip[at, : 9 * at, :9] = 0
        clip[at, -9:, -9 * at :] = 0
    picture = reduce_image(clip, format="gif")
    return Run(clip, picture, played(picture.data))


def test_a_sticker_does_not_shimmer_though_its_transparency_begins_late(sticker):
    middles = sticker.shown[:, 20:80, 20:]
    assert (middles == middles[0]).all()


def test_transparency_that_begins_late_is_exact(sticker):
    np.testing.assert_array_equal(sticker.shown[..., 3], sticker.clip[..., 3])


def test_a_small_newcomer_keeps_its_color():
    color = 150, 40, 110
    places = {at: np.s_[at, 150:160, 20 * at : 20 * at + 10, :3] for at in range(2, 6)}
    clip = footage(6, noise=1.5, size=(200, 260)).astype(int)
    for at, place in places.items():
        grain = np.random.default_rng(at).integers(-9, 9, (10, 10, 1))
        clip[place] = grain + color
    shown = played(reduce_image(clip, format="gif").data)
    for place in places.values():
        mean_color = shown[place].mean(axis=(0, 1))
        assert np.abs(mean_color - color).max() < 8


def test_labels_name_the_entries_that_are_shown_in_every_source_frame():
    clip = footage(3)[[0, 1, 1, 2]]
    picture = reduce_image(clip, 32)
    labels = reduce_image(clip, 32, emit="labels")
    indices = np.frombuffer(labels.data, np.uint8).reshape(clip.shape[:3])
    np.testing.assert_array_equal(labels.palette[indices], played(picture.data))


def test_a_frame_that_is_held_too_long_for_one_delay_keeps_its_time():
    stills = [Image.new("L", (4, 4), level) for level in (0, 0, 0, 255)]
    for still in stills:
        still.info["duration"] = 400_000
    _, durations = frames(reduce_image(stills, format="gif").data)
    assert sum(durations) == 1_600_000
