"""The options of an image run."""

import re
from numbers import Integral
from typing import Any, get_args

lazy from PIL import ImageColor

from quantize import checks
from quantize.checks import Check
from quantize.declarations import IMAGES, option
from quantize.errors import OptionError
from quantize.image import edit_checks
from quantize.image.constants import DEFAULT_MAX_PIXELS, MAX_COLORS, Dither, Fit, SpaceName
from quantize.options import Options


def _opaque_color(value: Any) -> tuple[int, int, int] | None:
    """Return red, green and blue for a color's name, its hex digits or its levels, or None if it is no opaque color."""
    try:
        text = value.strip() if isinstance(value, str) else "#" + bytes(list(value)).hex()
        if re.fullmatch("[0-9a-fA-F]{6}", text):
            text = "#" + text
        red, green, blue, *alpha = ImageColor.getrgb(text)
    except TypeError, ValueError:
        return None
    if alpha not in ([], [255]) or max(red, green, blue) > 255:
        return None
    return red, green, blue


def _bits(value: Any) -> str | None:
    if isinstance(value, str | Integral) and re.fullmatch("[1-8]{3,4}", str(value)):
        return str(value)
    return None


def _patterns(value: Any) -> tuple[str, ...] | None:
    """Return the patterns in a comma-separated string, or in a list of such strings."""
    texts = list(value) if isinstance(value, list | tuple) else [value]
    if not all(isinstance(text, str) for text in texts):
        return None
    patterns = [pattern.strip() for text in texts for pattern in text.split(",")]
    return tuple(filter(None, patterns))


class ImageOptions(Options):
    """What the user asked of an image run. image/settings.py resolves it."""

    kind = "image"
    subject = "an image"

    quality: float | None = option(
        checks.number(0, 100),
        IMAGES,
        "The smallest file that scores at least Q, by SSIMULACRA2 and in its worst region: 100 is lossless, 90 hard "
        "to tell from the original, 80 very good, 70 good. It may be in true color, unless -k is given.",
        auto=True,
        metavar="Q",
        brief="the smallest file that scores Q, say 85",
    )
    in_place: bool = option(
        checks.FLAG,
        IMAGES,
        "Replace each PNG and GIF with a smaller one, which keeps its metadata. It means --quality 85, unless "
        "--quality, --max-size or --max-error is given. Pictures that may be data keep every sample.",
        default=False,
        brief="replace PNGs and GIFs with smaller ones",
    )
    strip: bool = option(
        checks.FLAG,
        IMAGES,
        "With --in-place, drop the metadata, as runs that write a new file do.",
        default=False,
    )
    review: str | None = option(
        checks.PATH,
        IMAGES,
        "Write one HTML page that shows each picture's worst region, before and after, the worst first.",
        metavar="FILE.html",
    )
    exclude: tuple[str, ...] = option(
        Check(_patterns, "glob patterns, such as 'vendor/*,*.gif'"),
        IMAGES,
        "In a folder of images, pass over what these patterns match, as in 'vendor/*,*.gif'.",
        default=(),
        metavar="LIST",
    )
    lossy: float | None = option(
        checks.number(0, 100),
        IMAGES,
        "Give up detail for a smaller file. Default: auto, which is about 20 for most pictures. It is 0 for one that "
        "has few enough colors already, for a sprite, with --map, and without diffusion.",
        auto=True,
        metavar="0..100",
        brief="give up detail for bytes (default auto)",
    )
    max_size: int | None = option(
        checks.BYTE_SIZE,
        IMAGES,
        "The best picture that fits in, say, 100k. For a video, it chooses the size and the frame rate too.",
        metavar="SIZE",
        brief="the best picture that fits in, say, 100k",
    )
    dither: Dither | None = option(
        checks.one_of(get_args(Dither)),
        IMAGES,
        "How colors are mixed to hide bands. none gives each pixel its nearest color. "
        "Default: auto, which is diffusion, but none for pixel art, or with --max-error or --emit table.",
        auto=True,
        brief="how colors are mixed to hide bands",
    )
    dither_strength: float | None = option(
        checks.number(0, 1),
        IMAGES,
        "From 0, for none, to 1. Default: auto, by the picture and its palette.",
        auto=True,
        metavar="S",
    )
    space: SpaceName = option(
        checks.one_of(get_args(SpaceName)),
        IMAGES,
        "Where colors are compared. D and E are in Oklab x 100, or in 8-bit levels. Default: oklab.",
        default="oklab",
    )
    bits: str | None = option(
        Check(_bits, "a digit from 1 to 8 for each channel, such as 565"),
        IMAGES,
        "Use only colors that so many bits of red, green, blue and alpha can show.",
        metavar="565",
        shapes_fit=True,
    )
    skip_if_larger: bool = option(
        checks.FLAG,
        IMAGES,
        "Keep the input as it is, unless it shrinks.",
        default=False,
        brief="keep the input unless it shrinks",
    )
    background: tuple[int, int, int] | None = option(
        Check(_opaque_color, "an opaque color, such as '#ffffff' or white"),
        IMAGES,
        "Flatten alpha onto this color.",
        metavar="COLOR",
    )
    fps: float | None = option(
        edit_checks.FRAME_RATE,
        IMAGES,
        "Play stills as the frames of one animation, or resample a video or an animation: 12.5 or 30000/1001, say. "
        "Default: auto, which keeps the rate, but divides a video's until it is at most 20.",
        auto=True,
        metavar="N",
        brief="frames a second, for stills or video",
    )
    width: int | None = option(
        checks.whole(1),
        IMAGES,
        "Scale down to this width. Default: auto, which keeps the size, but gives a video's long side at most 800.",
        auto=True,
        metavar="N",
        brief="scale down to this width",
    )
    height: int | None = option(
        checks.whole(1),
        IMAGES,
        "Scale down to this height. Default: auto, as for --width.",
        auto=True,
        metavar="N",
    )
    fit: Fit = option(
        checks.one_of(get_args(Fit)),
        IMAGES,
        "With --width and --height: contain scales down to fit, cover fills them and cuts off the rest, and pad fits "
        "and fills up with --background, or clear. Default: contain.",
        default="contain",
    )
    crop: tuple[int, int, int, int] | None = option(
        edit_checks.CROP,
        IMAGES,
        "Keep this part of the picture as it is shown, before it is turned and scaled.",
        metavar="WxH+X+Y",
        brief="keep this part of the picture",
    )
    rotate: int = option(edit_checks.ROTATION, IMAGES, "Turn clockwise by so many degrees.", default=0)
    trim: tuple[float, float] | None = option(
        edit_checks.TIME_SPAN,
        IMAGES,
        "Keep this part of a video or an animation. Times are seconds or m:ss, and either may be left out.",
        metavar="A-B",
        brief="keep these seconds, say 2-0:08",
    )
    speed: float = option(edit_checks.SPEED, IMAGES, "Play X times as fast. Default: 1.", default=1.0, metavar="X")
    hold: float = option(
        edit_checks.HOLD,
        IMAGES,
        "Show the last frame S seconds longer. Default: 0.",
        default=0.0,
        metavar="S",
    )
    plays: int | None = option(
        edit_checks.PLAYS,
        IMAGES,
        "Play N times, or for ever with 0. Default: auto, which is as the input does, and for ever for a video.",
        auto=True,
        metavar="N",
    )
    max_pixels: int = option(
        checks.whole(1),
        IMAGES,
        f"Refuse a frame of more pixels. Default: {DEFAULT_MAX_PIXELS}.",
        default=DEFAULT_MAX_PIXELS,
        metavar="N",
    )

    def check_together(self) -> None:
        if isinstance(self.k, range):
            problem = "is one number for an image; to have the colors chosen, give"
            raise OptionError("k", problem, "quality", "max_error")
        super().check_together()
        if self.k is not None and self.k > MAX_COLORS:
            raise OptionError("k", f"must be at most {MAX_COLORS} for an image, not {self.k:,}")
        self.forbid("max_size", "chooses the number of colors, so it does not go with", "max_error")
        self.forbid("quality", "chooses the number of colors, so it does not go with", "max_error", "max_size")
        self.forbid(
            "in_place",
            "only makes files smaller, so it does not go with",
            *("format", "map", "lock", "init", "bits", "shared", "fps", "background"),
            *("crop", "rotate", "fit", "trim", "speed", "hold", "plays"),
        )
        if self.fit != "contain" and (self.width is None or self.height is None):
            missing = "width" if self.width is None else "height"
            raise OptionError("fit", f"{self.fit} gives an exact size, so it needs", missing)
        if self.strip and not self.in_place:
            raise OptionError("strip", "changes nothing, since a new file gets no metadata; it goes with", "in_place")
        if self.review and self.review != "-" and not self.review.lower().endswith((".html", ".htm")):
            raise OptionError("review", "writes HTML, so its file's name must end in .html")
        self.forbid("compare", "fits each image alone, so it does not go with", "shared")
