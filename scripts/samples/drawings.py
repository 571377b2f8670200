"""A logo in flat colors, a chart, and sprites of pixel art."""

import colorsys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.ndimage
from matplotlib.figure import Figure
from PIL import Image, ImageDraw

SEED = 0
LOGO_SIDE = 256
LOGO_OVERSAMPLING = 4  # it is drawn larger and scaled down, for soft edges
SPRITE_SIDE = 32
OUTLINE = (0, 0, 0, 255)
SHADE_LIGHTNESS = (0.22, 0.34, 0.48, 0.62, 0.8)
SHADE_STEPS = (-0.12, -0.03, 0.04, 0.13)  # the slopes towards the light at which one shade gives way to the next
ROUNDNESS = 2  # the blur, in pixels, that turns a part's shape into its height


class Part(NamedTuple):
    """One part of a sprite."""

    shape: str  # a method of ImageDraw
    corners: tuple[int, ...]  # x and y in turn
    hue: int  # in degrees
    saturation: float


SPRITES = {
    "coin": (Part("ellipse", (4, 4, 27, 27), 42, 0.9), Part("rectangle", (14, 10, 17, 21), 32, 0.8)),
    "gem": (
        Part("polygon", (3, 13, 28, 13, 16, 28, 15, 28), 205, 0.8),
        Part("polygon", (9, 5, 22, 5, 28, 12, 3, 12), 188, 0.8),
    ),
    "potion": (
        Part("rectangle", (12, 6, 19, 14), 200, 0.25),
        Part("rectangle", (13, 2, 18, 6), 26, 0.45),
        Part("ellipse", (6, 11, 25, 29), 350, 0.8),
    ),
    "sword": (
        Part("polygon", (28, 3, 27, 9, 14, 22, 9, 17, 22, 4), 215, 0.15),
        Part("polygon", (9, 19, 12, 22, 5, 29, 2, 26), 20, 0.5),
        Part("polygon", (7, 13, 18, 24, 16, 26, 5, 15), 45, 0.85),
    ),
    "tree": (
        Part("rectangle", (13, 18, 18, 29), 24, 0.4),
        Part("ellipse", (3, 8, 28, 22), 135, 0.5),
        Part("ellipse", (8, 2, 23, 15), 110, 0.55),
    ),
}


def write(samples: Path) -> None:
    logo = _logo()
    logo.save(samples / "logo.png")
    for folder in ("site/img", "site/vendor", "sprites"):
        (samples / folder).mkdir(parents=True, exist_ok=True)
    logo.save(samples / "site/img/logo.png")
    _chart().savefig(samples / "site/img/chart.png", metadata={"Software": None})
    for name, parts in SPRITES.items():
        _sprite(parts).save(samples / f"sprites/{name}.png")
    _sprite(SPRITES["gem"]).save(samples / "site/vendor/icon.png")


def _logo() -> Image.Image:
    """Return a sun behind two hills, on a rounded square."""
    side = LOGO_SIDE * LOGO_OVERSAMPLING
    logo = Image.new("RGBA", (side, side), "#1d3557")
    draw = ImageDraw.Draw(logo)
    draw.circle((0.66 * side, 0.36 * side), 0.17 * side, fill="#f4a261")
    draw.circle((0.85 * side, 1.15 * side), 0.58 * side, fill="#2a9d8f")
    draw.circle((0.15 * side, 1.2 * side), 0.6 * side, fill="#e9f5db")
    mask = Image.new("L", logo.size)
    ImageDraw.Draw(mask).rounded_rectangle((0, 0, side, side), 0.22 * side, fill=255)
    logo.putalpha(mask)
    return logo.reduce(LOGO_OVERSAMPLING)


def _chart() -> Figure:
    rng = np.random.default_rng(SEED)
    weeks = np.arange(1, 53)
    figure = Figure((4.8, 3), layout="constrained")
    axes = figure.subplots()
    for channel, growth in (("web", 4), ("app", 9), ("store", 1)):
        orders = 200 + rng.normal(growth, 14, len(weeks)).cumsum()
        axes.plot(weeks, orders, label=channel)
        axes.fill_between(weeks, 0.88 * orders, 1.12 * orders, alpha=0.2)
    axes.set(xlabel="week", ylabel="orders")
    axes.legend()
    return figure


def _sprite(parts: tuple[Part, ...]) -> Image.Image:
    """Return the parts, each lit from the top left in a few shades, within an outline."""
    pixels = np.zeros((SPRITE_SIDE, SPRITE_SIDE, 4), np.uint8)
    for part in parts:
        drawn = Image.new("1", (SPRITE_SIDE, SPRITE_SIDE))
        getattr(ImageDraw.Draw(drawn), part.shape)(part.corners, fill=1)
        inside = np.asarray(drawn)
        height = scipy.ndimage.gaussian_filter(inside.astype(float), ROUNDNESS)
        slope = sum(np.gradient(height))
        shades = np.digitize(slope, SHADE_STEPS)
        pixels[inside] = _ramp(part)[shades[inside]]
    filled = pixels[..., 3] > 0
    pixels[scipy.ndimage.binary_dilation(filled) & ~filled] = OUTLINE
    return Image.fromarray(pixels)


def _ramp(part: Part) -> np.ndarray:
    """Return a part's (shades, 4) RGBA colors, from dark to light."""
    colors = [colorsys.hls_to_rgb(part.hue / 360, lightness, part.saturation) for lightness in SHADE_LIGHTNESS]
    return np.round([(*color, 1) for color in colors] * np.array(255))
