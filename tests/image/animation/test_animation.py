"""What the animation encoder writes, as Pillow plays it."""

import io
import tracemalloc

import numpy as np
import pytest
from helpers import FAULTS, PHOTO, encoded, frames, opened, screenshot, small_photo
from PIL import Image, ImageDraw

from quantize import QuantizeError, reduce_image
from quantize.image.read import gif

FORMS = ["gif", "png", "webp"]


def played(data, step=100):
    """The screen every `step` milliseconds, (frames, height, width, 4), with no color under transparency."""
    pixels, durations = frames(data)
    shown = np.repeat(pixels, [round(duration / step) for duration in durations], axis=0)
    return shown * (shown[..., 3:] > 0)


def patches(data):
    return gif.Reader(io.BytesIO(data), 10**8)._patches


def footage(count=8, pan=0, noise=0.0, size=(96, 128)):
    """A photograph, as a panning or a still camera would see it, with a ball that crosses it."""
    photo, generator, clip = np.asarray(Image.open(PHOTO).convert("RGB")), np.random.default_rng(0), []
    for at in range(count):
        still = Image.fromarray(photo[60 : 60 + size[0], 150 + at * pan % 200 :][:, : size[1]])
        ImageDraw.Draw(still).ellipse((at * 12, 30, at * 12 + 20, 50), (20, 90, 230))
        clip.append(np.asarray(still) + generator.normal(0, noise, (*size, 3)))
    return np.rint(clip).clip(0, 255).astype(np.uint8)


def sprites(generator, alphas=(0, 255)):
    """Rectangles of few colors that come, go, and come back, some of which cut holes."""
    height, width = generator.integers(1, 40, 2)
    colors = np.column_stack([generator.integers(0, 256, (12, 3)), generator.choice([*alphas, 255], 12)])
    colors = (colors * (colors[:, 3:] > 0)).astype(np.uint8)
    clip = [colors[generator.integers(generator.integers(1, 5), size=(height, width))]]
    for _ in range(generator.integers(2, 8)):
        screen = clip[generator.integers(max(len(clip) - 2, 0), len(clip))].copy()
        for _ in range(generator.integers(3)):
            top, left, tall, wide = generator.integers((height, width, 12, 12))
            screen[top : top + tall, left : left + wide] = colors[generator.integers(12)]
        clip.append(screen)
    return np.array(clip)


def blurred_error(shown, source, side=8):
    steps = shown[..., :3].astype(float) - source[..., :3]
    height, width = steps.shape[-3] // side, steps.shape[-2] // side
    return np.abs(steps[..., : height * side, : width * side, :].reshape(-1, height, side, width, side, 3).mean((2, 4)))


@pytest.mark.parametrize("seed", range(25))
def test_few_colors_play_exactly_in_every_format(seed):
    clip = sprites(np.random.default_rng(seed))
    for form in FORMS:
        for options in ({}, {"k": 12}):
            picture = reduce_image(clip, format=form, **options)
            if picture.n_frames > 1:
                np.testing.assert_array_equal(played(picture.data), clip)
            assert picture.report[0]["mse"] == 0


@pytest.mark.parametrize("seed", range(25))
def test_under_any_loss_alpha_is_exact_and_the_reported_error_is_what_plays(seed):
    generator = np.random.default_rng(seed)
    form = FORMS[seed % 3]
    clip = sprites(generator, (0, 255) if form == "gif" or seed % 2 else (0, 90))
    clip[..., :3] = (clip[..., :3] + generator.integers(0, 9, clip[0, ..., :3].shape)).clip(0, 255) * (
        clip[..., 3:] > 0
    )
    options = {
        "lossy": generator.choice([0, 5, 20, 100]),
        "dither": generator.choice(["diffusion", "ordered", "none"]),
        **[{}, {"k": 4}, {"k": 32}, {"map": "#000,#fff,#f00,#00f"}][generator.integers(4)],
    }
    picture = reduce_image(clip, format=form, **options)
    shown = played(picture.data) if picture.n_frames > 1 else np.array(next(frames(picture.data)) * len(clip))
    solid = np.isin(clip[..., 3], (0, 255))
    np.testing.assert_array_equal(shown[..., 3][solid], clip[..., 3][solid])
    ours, theirs = (np.concatenate([one[..., :3] * (one[..., 3:] / 255), one[..., 3:]], -1) for one in (shown, clip))
    assert picture.report[0]["mse"] == pytest.approx(np.square(ours - theirs).sum(-1).mean(), rel=1e-4)


@pytest.mark.parametrize("form", FORMS)
def test_a_still_camera_costs_little_more_than_one_frame_and_leaves_no_trail(form):
    clip = footage(10, noise=0.8)
    data = reduce_image(clip, format=form).data
    assert len(data) < 2.6 * len(reduce_image(clip[0], format=form).data)
    errors = blurred_error(played(data), clip)
    assert errors[-1].max() < 5 and errors[-1].mean() < 1.5 * errors[0].mean()


@pytest.mark.parametrize("form", FORMS)
def test_a_fade_too_slow_to_see_is_followed(form):
    clip = np.array([footage(1, size=(32, 48))[0] * (1 - at / 400) for at in range(60)]).astype(np.uint8)
    assert blurred_error(played(reduce_image(clip, format=form).data), clip).mean((1, 2, 3)).max() < 4


@pytest.mark.parametrize("options", [{}, {"k": 256}, {"format": "png"}], ids=str)
def test_in_a_screen_recording_flat_areas_are_exact_and_what_is_unchanged_is_still(options):
    clip = [screenshot().convert("RGB") for _ in range(6)]
    for at, still in enumerate(clip):
        still.paste(small_photo().rotate(at * 20).resize((60, 60)), (150, 100))
        ImageDraw.Draw(still).rectangle((20 + 9 * at, 130, 60 + 9 * at, 150), (200, 30 * at, 77))
    source = np.array(clip)
    step = 5 if options else 1  # one palette for all takes such near colors for a gradient's bands
    for at, still in enumerate(source):
        still[(still == (250, 250, 245)).all(-1)] = 250 - at * step, 250, 245
    shown = played(reduce_image(source, **{"format": "gif", **options}).data)[..., :3]
    unchanged = (source[1:] == source[:-1]).all(-1)
    np.testing.assert_array_equal(shown[1:][unchanged], shown[:-1][unchanged])
    for at in range(6):
        for color in (200, 30 * at, 77), (221, 223, 226), (250 - at * step, 250, 245):
            assert (shown[at][(source[at] == color).all(-1)] == color).all()


def test_tiny_footage_does_not_spiral_into_few_colors():
    clip = footage(30, pan=1, noise=0.5, size=(48, 64))
    shown = played(reduce_image(clip, format="gif").data)
    errors = np.square(shown[..., :3] - clip.astype(float)).mean((1, 2, 3))
    assert errors[-5:].mean() < 3 * errors[0]


def test_a_sticker_does_not_shimmer_though_its_transparency_begins_late():
    clip = np.concatenate([footage(1).repeat(6, axis=0), np.full((6, 96, 128, 1), 255, np.uint8)], axis=3)
    for at in range(2, 6):
        clip[at, : 9 * at, :9], clip[at, -9:, -9 * at :] = 0, 0
    shown = played(reduce_image(clip, format="gif").data)
    assert (shown[:, 20:80, 20:] == shown[0, 20:80, 20:]).all() and (shown[..., 3] == clip[..., 3]).all()


def test_a_small_newcomer_keeps_its_color():
    clip = footage(6, noise=1.5, size=(200, 260)).astype(int)
    for at in range(2, 6):
        grain = np.random.default_rng(at).integers(-9, 9, (10, 10, 1))
        clip[at, 150:160, 20 * at : 20 * at + 10] = np.add(grain, (150, 40, 110))
    shown = played(reduce_image(clip, format="gif").data)
    for at in range(2, 6):
        assert np.abs(shown[at, 150:160, 20 * at : 20 * at + 10, :3].mean((0, 1)) - (150, 40, 110)).max() < 8


def test_k_256_leaves_an_index_to_keep_with():
    clip = footage(noise=0.5)
    for options in ({"k": 256}, {"shared": True}):
        assert len(reduce_image(clip, format="gif", **options).data) < 1.05 * len(reduce_image(clip, 255, "gif").data)


@pytest.mark.parametrize(
    "options", [{"k": 256}, {"lock": "#000"}, {"bits": 565}, {"shared": True}, {"map": "#000,#fff"}]
)
def test_scenes_get_their_own_palettes_unless_an_option_fixes_one(options):
    clip = np.concatenate([footage(2, pan=9), footage(2, pan=9)[..., ::-1]])

    def n_palettes(**options):
        return len({patch.palette.tobytes() for patch in patches(reduce_image(clip, format="gif", **options).data)})

    assert n_palettes() > 1 and n_palettes(**options) == 1


def test_rectangles_are_the_smallest_and_a_blinking_one_is_taken_away():
    plain = np.asarray(small_photo().quantize(50).convert("RGB"))
    marked, other = plain.copy(), plain.copy()
    marked[11:30, 23:28], other[70:73, 5:9] = (0, 255, 0), (0, 0, 255)
    data = reduce_image([plain, plain, marked, other], format="gif").data
    _, second, third = patches(data)
    assert (second.left, second.top, second.size, second.control.dispose) == (23, 11, (5, 19), 3)
    assert (third.left, third.top, third.size) == (5, 70, (4, 3))
    np.testing.assert_array_equal(played(data)[..., :3], [plain, plain, marked, other])


def with_own_palettes(**options):
    stills = [Image.fromarray(still).quantize(256, Image.Quantize.MEDIANCUT) for still in footage(4, pan=7)]
    return encoded(stills[0], "GIF", save_all=True, append_images=stills[1:], duration=100, **options)


@pytest.mark.parametrize("options", [{}, {"quality": 60}, {"max_size": "1M"}, {"dither": "none"}], ids=str)
def test_a_gif_keeps_its_pixels_never_grows_and_drops_its_comment(options):
    ours = reduce_image(footage(4, pan=7), format="gif").data
    comment = b"!\xfe\x06secret\0"
    for source in (
        with_own_palettes(),
        with_own_palettes(disposal=2),
        (FAULTS / "sprite_on_clear.gif").read_bytes(),
        ours,
    ):
        picture = reduce_image(source[:-1] + comment + b";", **options)
        assert len(picture.data) <= len(source) and b"secret" not in picture.data and picture.report[0]["mse"] == 0
        np.testing.assert_array_equal(played(picture.data, 10), played(source, 10))


def test_a_resampled_gif_that_cannot_keep_its_pixels_is_scored_and_held_to_the_quality():
    clip = footage(5, pan=7)
    for at in range(1, 5):  # each frame repaints one half, so every second one has the colors of two palettes
        half = np.s_[:, 64:] if at % 2 else np.s_[:, :64]
        clip[at][half] = clip[at - 1][half]
    source = reduce_image(clip, format="gif").data
    record = reduce_image(source, fps=5, quality=70).report[0]
    assert record["mse"] > 0 and 70 <= record["ssimulacra2"] < 100
    with pytest.raises(QuantizeError, match="best score"):
        reduce_image(source, fps=5, quality=99.9)


def test_lossy_shrinks_a_gif_step_by_step():
    source = with_own_palettes()
    pictures = [reduce_image(source, lossy=lossy) for lossy in (0, 10, 25, 50, 75, 100)]
    sizes = np.array([len(picture.data) for picture in pictures])
    assert (sizes[1:] < sizes[:-1]).all() and (sizes[1:] > 0.6 * sizes[:-1]).all() and sizes[3] < 0.6 * sizes[0]
    assert pictures[-1].report[0]["psnr"] > 25


@pytest.mark.parametrize("form", FORMS)
def test_max_size_holds_for_an_animation(form):
    clip = footage(4, pan=7)
    for limit in (20_000, 5_000):
        assert 0.8 * limit < len(reduce_image(clip, format=form, max_size=limit).data) <= limit


def test_threads_change_no_byte():
    clip = footage(5, pan=5, size=(180, 240))
    assert len({reduce_image(clip, format="gif", threads=threads).data for threads in (1, 2, 5)}) == 1


def test_labels_have_every_frame_and_name_the_entries_that_are_shown():
    clip = footage(3)[[0, 1, 1, 2]]
    picture, labels = reduce_image(clip, 32), reduce_image(clip, 32, emit="labels")
    indices = np.frombuffer(labels.data, np.uint8).reshape(clip.shape[:3])
    np.testing.assert_array_equal(labels.palette[indices], played(picture.data))


@pytest.mark.parametrize("options", [{}, {"k": 64}, {"format": "webp", "effort": "fast"}], ids=str)
def test_memory_does_not_grow_with_the_frames(monkeypatch, options):
    monkeypatch.setattr("quantize.image.read.CACHED_PIXELS", 0)
    stills, peaks = [encoded(Image.new("RGB", (200, 150), (at, 9, 9)), "PNG") for at in (0, 99)], []
    for count in (2, 20, 100):
        tracemalloc.start()
        reduce_image(stills * count, threads=1, **{"format": "gif", **options})
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.3 * peaks[1]


def test_the_pixel_limit_is_for_a_frame_and_forty_times_it_for_all():
    clip = [Image.new("L", (10, 10), at) for at in range(41)]
    assert reduce_image(clip[:40], max_pixels=100).n_frames == 40
    with pytest.raises(QuantizeError, match=r"41 frames .* limit of 4,000"):
        reduce_image(clip, max_pixels=100)
    with pytest.raises(QuantizeError, match="limit of 99"):
        reduce_image(clip[:2], max_pixels=99)


def test_a_frame_that_is_held_too_long_for_one_delay_keeps_its_time():
    stills = [Image.new("L", (4, 4), level) for level in (0, 0, 0, 255)]
    for still in stills:
        still.info["duration"] = 400_000
    assert sum(list(frames(reduce_image(stills, format="gif").data))[1]) == 1_600_000


@pytest.mark.parametrize("k", [2, 5, 16, 256])
def test_a_still_gif_is_smaller_than_plain_lzw_and_as_reported(k):
    photo = Image.open(PHOTO).convert("RGB")
    picture = reduce_image(photo, k, "gif", dither_strength=0.7)
    assert len(picture.data) < (0.85 if k == 256 else 1.02) * len(
        reduce_image(photo, k, "gif", lossy=0, dither_strength=0.7).data
    )
    errors = np.asarray(opened(picture.data).convert("RGB"), float) - photo
    assert picture.report[0]["mse"] == pytest.approx(np.square(errors).sum(-1).mean())
