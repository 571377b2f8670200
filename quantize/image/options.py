"""The options of an image run."""

import os
import re
from numbers import Integral
from typing import Any, get_args

lazy from PIL import ImageColor

from quantize import checks
from quantize.checks import Check
from quantize.declarations import (
    ANIMATING,
    CLUSTERING,
    FILES,
    FRAMING,
    REPORTING,
    SHRINKING,
    TUNING,
    option,
)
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
    """Return the patterns in a comma-separated string, or in a list of such strings. A file's path stays whole."""
    texts = list(value) if isinstance(value, list | tuple) else [value]
    if not all(isinstance(text, str) for text in texts):
        return None
    patterns: list[str] = []
    for text in texts:
        patterns += [text] if os.path.lexists(text) else map(str.strip, text.split(","))
    return tuple(filter(None, patterns))


class ImageOptions(Options):
    """What the user asked of an image run. image/settings.py resolves it."""

    kind = "image"
    subject = "an image"

    quality: float | None = option(
        checks.number(0, 100),
        SHRINKING,
        "Write the smallest file that looks this good: 70 is good, 80 very good, 90 hard to tell from the original, "
        "and 100 lossless. The score is SSIMULACRA2. Without -k, it may take more than 256 colors.",
        auto=True,
        metavar="Q",
        brief="the smallest file that looks this good, say 85",
    )
    in_place: bool = option(
        checks.FLAG,
        SHRINKING,
        "Replace each PNG and GIF with a smaller one. This loses detail: it means --quality 85, unless you set "
        "another limit. Metadata is kept.",
        default=False,
        brief="replace PNGs and GIFs with smaller, lossy ones",
    )
    strip: bool = option(
        checks.FLAG,
        SHRINKING,
        "With --in-place, drop the metadata too. Other runs always do.",
        default=False,
    )
    review: str | None = option(
        checks.PATH,
        REPORTING,
        "Write a web page of the pictures before and after, the worst first.",
        metavar="FILE.html",
    )
    exclude: tuple[str, ...] = option(
        Check(_patterns, "glob patterns, such as 'vendor/*,*.gif'"),
        FILES,
        "In a folder of pictures, skip the files that match, as in 'vendor/*,*.gif'.",
        default=(),
        metavar="LIST",
    )
    lossy: float | None = option(
        checks.number(0, 100),
        SHRINKING,
        "Give up detail for a smaller file. Most pictures get about 20, and 0 turns it off.",
        auto=True,
        metavar="0..100",
        brief="give up more or less detail for a smaller file",
    )
    max_size: int | None = option(
        checks.BYTE_SIZE,
        SHRINKING,
        "Write the best picture that fits in a size such as 100k or 5M. A video may also get fewer pixels and frames.",
        metavar="SIZE",
        brief="the best picture that fits in, say, 100k",
    )
    dither: Dither | None = option(
        checks.one_of(get_args(Dither)),
        CLUSTERING,
        "Choose how colors are mixed to hide banding. Most pictures get diffusion, and none gives each pixel its "
        "nearest color.",
        auto=True,
        brief="how colors are mixed to hide banding",
    )
    dither_strength: float | None = option(
        checks.number(0, 1),
        CLUSTERING,
        "Dither less or more, from 0 to 1.",
        auto=True,
        metavar="S",
    )
    space: SpaceName = option(
        checks.one_of(get_args(SpaceName)),
        TUNING,
        "Compare colors in this space. oklab follows the eye. It sets the units of --merge and "
        "--max-error: Oklab x 100, or else levels of 0 to 255.",
        default="oklab",
    )
    bits: str | None = option(
        Check(_bits, "a digit from 1 to 8 for each channel, such as 565"),
        CLUSTERING,
        "Use only colors that a display can show with so many bits of red, green, blue and perhaps alpha.",
        metavar="565",
        shapes_fit=True,
    )
    skip_if_larger: bool = option(
        checks.FLAG,
        SHRINKING,
        "If the result would be no smaller, write the input as it is.",
        default=False,
    )
    background: tuple[int, int, int] | None = option(
        Check(_opaque_color, "an opaque color, such as '#ffffff' or white"),
        FRAMING,
        "Put this color behind whatever is transparent.",
        metavar="COLOR",
    )
    fps: float | None = option(
        edit_checks.FRAME_RATE,
        ANIMATING,
        "Play N frames a second. It also joins still pictures into one animation. A video gets at most 20 unless you "
        "say.",
        auto=True,
        metavar="N",
        brief="frames a second, for stills or video",
    )
    width: int | None = option(
        checks.whole(1),
        FRAMING,
        "Scale down to this width. Only --fit cover scales up. A video's long side is at most 800 unless you say.",
        auto=True,
        metavar="N",
        brief="scale down to this width",
    )
    height: int | None = option(
        checks.whole(1),
        FRAMING,
        "Scale down to this height.",
        auto=True,
        metavar="N",
    )
    fit: Fit = option(
        checks.one_of(get_args(Fit)),
        FRAMING,
        "Choose how to meet both --width and --height. contain fits inside them. cover fills them, even if it "
        "must enlarge, and cuts off the rest. pad fits inside and adds a border.",
        default="contain",
    )
    crop: tuple[int, ...] | None = option(
        edit_checks.CROP,
        FRAMING,
        "Keep W by H pixels, starting X from the left and Y from the top, or from the middle if you give only WxH. It "
        "comes before turning and scaling.",
        metavar="WxH+X+Y",
        brief="keep this part of the picture",
    )
    rotate: int = option(edit_checks.ROTATION, FRAMING, "Turn clockwise by so many degrees.", default=0)
    trim: tuple[float, float] | None = option(
        edit_checks.TIME_SPAN,
        ANIMATING,
        "Keep the part from A to B, in seconds or m:ss. Either may be left out.",
        metavar="A-B",
        brief="keep these seconds, say 2-0:08",
    )
    speed: float | None = option(
        edit_checks.SPEED, ANIMATING, "Play X times as fast. For the time that a run takes, see --effort.", metavar="X"
    )
    hold: float = option(
        edit_checks.HOLD,
        ANIMATING,
        "Show the last frame S seconds longer. Default: 0.",
        default=0.0,
        metavar="S",
    )
    plays: int | None = option(
        edit_checks.PLAYS,
        ANIMATING,
        "Play N times, or for ever with 0.",
        auto=True,
        metavar="N",
    )
    max_pixels: int = option(
        checks.whole(1),
        FILES,
        "Refuse a picture of more than N pixels.",
        default=DEFAULT_MAX_PIXELS,
        metavar="N",
    )

    def check_together(self) -> None:
        if isinstance(self.k, range):
            problem = "must be one number for an image; to have that number chosen for you, use"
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
            *("crop", "rotate", "fit", "trim", "hold", "plays"),
        )
        if self.in_place and self.speed not in (None, 1):
            problem = "only makes files smaller, so it does not go with --speed; to trade time for size, use"
            raise OptionError("in_place", problem, "effort")
        if self.fit != "contain" and (self.width is None or self.height is None):
            raise OptionError("fit", f"{self.fit} gives an exact size, so it needs both --width and --height")
        if self.review and self.review != "-" and not self.review.lower().endswith((".html", ".htm")):
            raise OptionError("review", "writes HTML, so its file's name must end in .html")
        self.forbid("compare", "fits each image alone, so it does not go with", "shared")
