"""The metric, `quality`, and the parse that graphics get."""

import json
from pathlib import Path

import numpy as np
import pytest
from helpers import CASES, MARBLE, PHOTO, encoded, frames, palette, rgba, screenshot, small_photo
from PIL import Image

from quantize import QuantizeError, palettize, reduce_image
from quantize.image.frames import pack
from quantize.image.measure.ssimulacra2 import Reference


def score(source, result):
    return Reference(pack(rgba(source))).score(pack(rgba(result)))


def damaged(pixels, kind):
    if kind == "banded":
        return pixels & 0xF0 | pixels >> 4
    if kind == "shifted":
        return np.roll(pixels, 1, axis=1)
    return pixels ^ np.uint8([0, 1, 3, 0])


# From the `ssimulacra2` package, version 0.3.0; for the marble, the lower of its scores over black and over white.
SCORES = [
    (PHOTO, 512, 512, "banded", 55.97),
    (PHOTO, 301, 257, "tinted", 93.06),
    (PHOTO, 260, 391, "shifted", 5.11),
    (PHOTO, 131, 500, "banded", 65.38),
    (PHOTO, 33, 47, "banded", 80.15),
    (PHOTO, 9, 130, "shifted", 85.50),
    (MARBLE, 128, 128, "banded", 48.91),
]


@pytest.mark.parametrize(("source", "height", "width", "kind", "expected"), SCORES)
def test_the_metric_agrees_with_its_reference(source, height, width, kind, expected):
    pixels = np.ascontiguousarray(rgba(source)[-height:, :width])
    assert Reference(pack(pixels)).score(pack(damaged(pixels, kind))) == pytest.approx(expected, abs=0.05)


def test_slabs_change_no_score(monkeypatch):
    pixels = np.ascontiguousarray(rgba(PHOTO)[:301, :257])
    whole = score(Image.fromarray(pixels), Image.fromarray(damaged(pixels, "banded")))
    monkeypatch.setattr("quantize.image.measure.ssimulacra2.SLAB_PIXELS", 257 * 50)
    assert Reference(pack(pixels)).score(pack(damaged(pixels, "banded"))) == pytest.approx(whole, abs=1e-3)


def test_the_metric_gives_100_only_for_no_change():
    for height, width in ((1, 1), (3, 200), (200, 7), (64, 64)):
        pixels = np.ascontiguousarray(rgba(PHOTO)[:height, :width])
        assert Reference(pack(pixels)).score(pack(pixels)) == 100
        assert Reference(pack(pixels)).score(pack(pixels ^ np.uint8([16, 16, 0, 0]))) < 100


@pytest.mark.parametrize("form", ["png", "gif", "webp"])
@pytest.mark.parametrize("make", [screenshot, small_photo])
def test_quality_is_met_closely_by_the_written_pixels(make, form):
    sizes = []
    for quality in (75, 65, 50):
        picture = reduce_image(make(), format=form, quality=quality)
        assert picture.report[0]["ssimulacra2"] == pytest.approx(score(make(), picture.data))
        assert quality <= picture.report[0]["ssimulacra2"] < quality + 6
        sizes.append(len(picture.data))
    assert sizes[0] > sizes[1] > sizes[2]


def test_quality_holds_over_black_and_over_white():
    source = screenshot(shadow=True)
    result = Image.fromarray(rgba(reduce_image(source, quality=85).data))
    for ground in ("black", "white"):
        assert (
            score(*(Image.alpha_composite(Image.new("RGBA", one.size, ground), one) for one in (source, result))) > 84.9
        )


def frame_scores(clip, picture):
    """Each frame's score. The clip's frames must all differ, so that none are joined."""
    written = next(frames(picture.data))
    return np.array([score(one, Image.fromarray(other)) for one, other in zip(clip, written, strict=True)])


def slides(n_slides):
    """Flat pictures, which lose nothing."""
    return [Image.new("RGB", (160, 160), "white" if number % 2 else "black") for number in range(n_slides)]


def played_for(clip, durations):
    return encoded(clip[0], "PNG", save_all=True, append_images=clip[1:], duration=durations)


def test_an_animations_score_weighs_its_frames_by_time():
    clip, durations = [small_photo(), screenshot().convert("RGB").crop((20, 20, 180, 180))], [150, 50]
    picture = reduce_image(played_for(clip, durations), quality=60)
    mean = np.average(frame_scores(clip, picture), weights=durations)
    assert picture.report[0]["ssimulacra2"] == pytest.approx(mean)
    assert mean >= 60


@pytest.mark.parametrize(("n_slides", "place", "duration"), [(10, 3, 5000), (100, 41, 300), (100, 100, 300)])
def test_no_lasting_frame_falls_far_under_the_quality(n_slides, place, duration):
    clip, durations = slides(n_slides), [100] * n_slides
    clip.insert(place, small_photo())
    durations.insert(place, duration)
    picture = reduce_image(played_for(clip, durations), quality=70)
    assert frame_scores(clip, picture)[place] >= 65


def test_a_picture_that_lasts_over_many_brief_frames_keeps_its_quality():
    clip = slides(200)
    clip[90:90] = [small_photo().convert("RGB") for _ in range(6)]
    for number, frame in enumerate(clip[90:96]):
        frame.putpixel((0, 0), (40 * number, 0, 0))
    picture = reduce_image(played_for(clip, 50), quality=70)
    assert frame_scores(clip, picture)[90:96].min() >= 64


def test_quality_stays_within_what_was_given():
    free = reduce_image(screenshot(), quality=60)
    assert len(reduce_image(screenshot(), 24, quality=40).palette) <= 24
    assert reduce_image(screenshot(), quality=60, lock="#123456").palette[0].tolist() == [0x12, 0x34, 0x56, 255]
    assert not (reduce_image(screenshot(), quality=40, bits="444").palette % 17).any()
    plain = reduce_image(screenshot(), quality=60, lossy=0, dither="none")
    assert (rgba(plain.data) == rgba(palettize(screenshot(), map=plain.palette, dither="none"))).all()
    assert len(free.data) < len(plain.data)


def test_the_command_shows_the_score_only_when_asked(run):
    screenshot().save("a.png")
    done = run("a.png", "--quality", 80, "--compare", "--report", "r.jsonl")
    records = [json.loads(line) for line in Path("r.jsonl").read_text().splitlines()]
    assert done.err.count("SSIMULACRA2") == 2 and all(record["ssimulacra2"] >= 80 for record in records)
    assert records[0]["ssimulacra2"] == pytest.approx(score("a.png", "a-q.png"))
    assert "SSIMULACRA2" not in run("a.png", "-f").err


def test_a_quality_out_of_reach_writes_nothing_or_keeps_the_input(run, refused):
    small_photo().save("a.png")
    assert "the best score that was reached is 7" in refused("a.png", "--quality", 99)
    assert "passed through" in run("a.png", "--quality", 99, "--skip-if-larger").err
    assert Path("a-q.png").read_bytes() == Path("a.png").read_bytes()
    with pytest.raises(QuantizeError, match="best score"):
        reduce_image(small_photo(), quality=99, skip_if_larger=True)  # pixels in memory are no file to keep


def test_a_quality_of_100_is_lossless_where_the_colors_fit():
    few = screenshot().convert("RGB").quantize(200).convert("RGB")
    assert (rgba(reduce_image(few, quality=100).data) == rgba(few)).all()
    assert len(reduce_image(few, quality=80).data) < len(reduce_image(few).data)


def test_an_indexed_input_keeps_its_pixels():
    once = reduce_image(screenshot(shadow=True), quality=90).data
    assert reduce_image(once, quality=50, lossy=90).data == once
    halves = [small_photo().quantize(256), small_photo().rotate(90).point(lambda level: 255 - level).quantize(256)]
    clip = encoded(halves[0], "GIF", save_all=True, append_images=halves[1:])  # a palette for each frame
    assert reduce_image(clip, quality=50).data == clip
    patches = CASES / "anim_patches.gif"
    assert np.array_equal(next(frames(reduce_image(patches, quality=10).data)), next(frames(patches)))


def test_a_tiny_icon_is_not_spoiled_for_a_score_that_cannot_see_it():
    icon = Image.open(MARBLE).resize((12, 12))
    assert (rgba(reduce_image(icon, quality=50).data) == rgba(icon)).all()


@pytest.mark.parametrize("form", ["png", "gif", "webp"])
def test_bytes_fall_as_lossy_rises_and_flat_areas_stay_exact(form):
    source = rgba(screenshot())
    flat = np.isin(pack(source), pack(np.uint8([[250, 250, 245, 255], [221, 223, 226, 255], [46, 160, 67, 255]])))
    results = [reduce_image(source, format=form, lossy=lossy) for lossy in (0, 20, 40, 60, 80, 100)]
    assert (np.diff([len(result.data) for result in results]) < 0).all()
    assert all((rgba(result.data)[flat] == source[flat]).all() for result in results)
    assert len(results[-1].palette) < len(results[1].palette) / 3  # entries must earn their bytes


def test_a_graphic_beats_plain_nearest_colors_at_the_same_score():
    plain = reduce_image(screenshot(), 64, dither="none").data
    assert len(reduce_image(screenshot(), quality=score(screenshot(), plain)).data) < 0.9 * len(plain)


def test_a_gradient_keeps_its_tones():
    source = rgba(screenshot()).astype(float)
    error = (rgba(reduce_image(screenshot(), quality=80).data) - source)[22:38, 20:300, :3]
    assert np.abs(error.reshape(2, 8, 35, 8, 3).mean(axis=(1, 3))).max() < 3


@pytest.mark.parametrize("seed", range(40))
def test_the_parse_keeps_its_promises_on_random_graphics(seed):
    generator = np.random.default_rng(seed)
    height, width = generator.choice([1, 2, 3, 9, 40, 130, 700], 2) if seed % 2 else generator.integers(20, 90, 2)
    pixels = np.tile(np.uint8([200, 210, 220, 255 * (seed % 3 > 0)]), (height, width, 1))
    glyphs = generator.integers(0, 256, (3, 4, 4, 4), np.uint8) | np.uint8([0, 0, 0, 255 * (seed % 4 > 0)])
    for y, x in generator.integers(0, (height, width), (1 + height * width // 150, 2)):
        patch = pixels[y : y + 4, x : x + 4]
        patch[:] = glyphs[generator.integers(3), : len(patch), : patch.shape[1]]
    options = {"lossy": generator.uniform(1, 100), "effort": ["fast", "default", "best"][seed % 3]}
    options |= {"lock": "#fff,#fff,#00f8"} if seed % 5 == 0 else {}
    picture = reduce_image(pixels, threads=2, **options)
    result, alpha = rgba(picture.data), pixels[..., 3]
    assert picture.data == reduce_image(pixels, threads=1, **options).data
    assert (result[alpha == 255, 3] == 255).all() and not result[alpha == 0].any()
    fitted = palette(picture.data)[3 * ("lock" in options) :]
    assert len(np.unique(fitted, axis=0)) == len(fitted) and np.isin(pack(np.uint8(fitted)), pack(result)).all()
    assert alpha.all() or not fitted[0, 3]
