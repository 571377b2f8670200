"""Clips to animate, the means to play the results, and inputs for the animation stages."""

import io

import numpy as np
from helpers import PHOTO, frames
from PIL import Image, ImageDraw

from quantize.cluster.params import Params
from quantize.image.animation.changes import find_changes, join_equal_frames
from quantize.image.animation.chooser import OnePalette
from quantize.image.animation.settings import AnimationSettings
from quantize.image.codecs.base import codec_for
from quantize.image.color import PERCEPTUAL
from quantize.image.edit import EditSettings, PreparedFrame
from quantize.image.frames import Frame, unpack
from quantize.image.palette.palette import Palette
from quantize.image.palette.settings import PaletteSettings
from quantize.image.read import gif
from quantize.image.remap.settings import RemapSettings

FORMATS = ["gif", "png", "webp"]

# Packed colors, which read as alpha, blue, green, red.
CLEAR = 0
BLACK = 0xFF000000
WHITE = 0xFFFFFFFF
RED = 0xFF0000FF
BLUE = 0xFFFF0000


def played(data, step=100):
    """Return the screen every `step` milliseconds, (frames, height, width, 4), with no color under transparency."""
    pixels, durations = frames(data)
    repeats = [round(duration / step) for duration in durations]
    shown = np.repeat(pixels, repeats, axis=0)
    return without_hidden_color(shown)


def without_hidden_color(colors):
    """Return (..., 4) colors, with every fully transparent one made 0."""
    return np.where(colors[..., 3:] > 0, colors, 0)


def gif_patches(data):
    """Return a GIF's frames as the rectangles that they are stored as."""
    return gif.Reader(io.BytesIO(data), 10**8).stored_frames


def footage(n_frames=8, *, pan=0, noise=0.0, size=(96, 128)):
    """Return (frames, height, width, 3) of a photograph that a ball crosses, as a still or a panning camera sees it."""
    photo = np.asarray(Image.open(PHOTO).convert("RGB"))
    generator = np.random.default_rng(0)
    height, width = size
    clip = []
    for at in range(n_frames):
        left = 150 + at * pan % 200
        still = Image.fromarray(photo[60 : 60 + height, left : left + width])
        ImageDraw.Draw(still).ellipse((at * 12, 30, at * 12 + 20, 50), (20, 90, 230))
        clip.append(np.asarray(still) + generator.normal(0, noise, (height, width, 3)))
    return np.rint(clip).clip(0, 255).astype(np.uint8)


def canvas(color, size=(16, 16)):
    """Return (height, width) packed pixels of one color."""
    return np.full(size, color, np.uint32)


def with_patch(pixels, area, color):
    """Return a copy of packed pixels, with an area filled."""
    patched = pixels.copy()
    patched[area] = color
    return patched


def grain(size=(16, 16), *, low=100, high=104, seed=0):
    """Return opaque packed pixels whose levels are random, from `low` up to `high`. No block of them is flat."""
    levels = np.random.default_rng(seed).integers(low, high, (*size, 4), dtype=np.uint8)
    return levels.view(np.uint32)[..., 0] | np.uint32(BLACK)


def brighter(pixels, levels):
    """Return packed pixels with so many levels added to red, green and blue."""
    return pixels + np.uint32(levels * 0x010101)


def prepared_frames(clip, duration=100):
    """Return a list of packed pixels as frames that have been read."""
    return [PreparedFrame(Frame(unpack(pixels), duration), EditSettings()) for pixels in clip]


def delta_frames(clip, *, disposes=True, duration=100):
    """Return a list of packed pixels as `find_changes` gives them, with no frames joined."""
    joined = join_equal_frames(prepared_frames(clip, duration), enabled=False)
    return list(find_changes(joined, disposes=disposes))


def animation_settings(*, k=None, lossy=0.0, lossy_is_auto=False):
    """Return settings that do not dither."""
    palette = PaletteSettings(Params(k=k), PERCEPTUAL, perceptual=True, favors_details=True, dithered=False)
    remap = RemapSettings("none", PERCEPTUAL, lossy=lossy, lossy_is_auto=lossy_is_auto)
    return AnimationSettings(palette, remap)


def one_palette(colors, *, format="gif", lossy=0.0):
    """Return a chooser that gives every frame these packed colors."""
    palette = Palette(unpack(np.array(colors, np.uint32)))
    return OnePalette(palette, codec_for(format), animation_settings(lossy=lossy))
