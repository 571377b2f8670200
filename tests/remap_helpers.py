"""Small pictures, palettes and settings for the direct tests of the remaps."""

import zlib
from types import SimpleNamespace

import numpy as np
from helpers import rgba
from PIL import Image

from quantize.image.codecs.base import codec_for
from quantize.image.color import OKLAB
from quantize.image.frames import pack
from quantize.image.palette.palette import Palette
from quantize.image.remap.choice import remapper_for
from quantize.image.remap.settings import Device, RemapSettings
from quantize.image.texture import Texture

BLACK = (0, 0, 0, 255)
WHITE = (255, 255, 255, 255)
RED = (255, 0, 0, 255)
CLEAR = (0, 0, 0, 0)

E_INK = Device(
    inks=np.array([(40, 40, 40, 255), (200, 200, 200, 255), (130, 100, 100, 255)], np.uint8),
    colors=np.array([BLACK, WHITE, RED], np.uint8),
)


def colors_of(*colors):
    return np.array(colors, np.uint8)


def filled(color, height=32, width=32):
    """Return a picture of one color."""
    return np.full((height, width, 4), color, np.uint8)


def supplied(*colors):
    """Return a palette as `--map` gives it."""
    return Palette(colors_of(*colors), n_supplied=len(colors))


def median_cut(pixels, k):
    """Return Pillow's palette of k colors for opaque pixels, with its mean squared error."""
    quantized = Image.fromarray(pixels).convert("RGB").quantize(k)
    colors = np.array(quantized.getpalette("RGBA"), np.uint8).reshape(-1, 4)
    errors = OKLAB.points(pack(pixels).ravel()) - OKLAB.points(pack(rgba(quantized)).ravel())
    return Palette(colors, error=float((errors**2).sum(axis=1).mean()))


def settings_with(dither="diffusion", **fields):
    return RemapSettings(dither=dither, space=OKLAB)._replace(**fields)


def remap(pixels, palette, *, form="png", lossy=0, backdrop=None, **fields):
    """Return (height, width, 4) pixels as an `IndexedFrame`, by any remap but the parse."""
    remapper = remapper_for(palette, settings_with(**fields), codec_for(form), lossy)
    return remapper.remap(pack(pixels), Texture.of(pack(pixels)), backdrop)


def as_frame(pixels):
    """Return what a `StillRemapper` needs of a frame."""
    return SimpleNamespace(pixels=pack(pixels), texture=Texture.of(pack(pixels)))


def shown(indexed):
    """Return the (height, width, 4) pixels of an `IndexedFrame`."""
    return indexed.palette[indexed.indices]


def block_means(pixels, side=8):
    """Return the mean of each channel in each square block."""
    height, width, n_channels = pixels.shape
    return pixels.reshape(height // side, side, width // side, side, n_channels).mean(axis=(1, 3))


def deflated_size(indices):
    return len(zlib.compress(indices.tobytes(), 9))
