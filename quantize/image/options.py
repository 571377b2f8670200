"""The options of an image run."""

import re
from dataclasses import dataclass, replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal, Self, get_args

lazy from PIL import ImageColor

from quantize import checks
from quantize.checks import Check
from quantize.errors import OptionError
from quantize.formats import UNCOMPRESSED_FORMATS
from quantize.options import IMAGES, Options, option
lazy from quantize.image.palette.files import load_palette

if TYPE_CHECKING:
    from quantize.arrays import Uint8s

SpaceName = Literal["oklab", "srgb"]
Dither = Literal["diffusion", "ordered", "none"]

MAX_COLORS = 256
SPRITE_PIXELS = 96 * 96  # up to here every pixel counts, and there are few bytes to save
MAX_FPS = 99  # from 100 up, browsers play frames at 10 a second
DEFAULT_LOSSY, IN_PLACE_QUALITY = 20.0, 85.0


def _color(value: Any) -> tuple[int, int, int] | None:
    try:
        text = value.strip() if isinstance(value, str) else "#" + bytes(list(value)).hex()
        red, green, blue, *alpha = ImageColor.getrgb("#" + text if re.fullmatch("[0-9a-fA-F]{6}", text) else text)
    except TypeError, ValueError:
        return None
    return (red, green, blue) if alpha in ([], [255]) and max(red, green, blue) <= 255 else None


def _bits(value: Any) -> str | None:
    digits = str(value) if isinstance(value, str | Integral) else ""
    return digits if re.fullmatch("[1-8]{3,4}", digits) else None


@dataclass(frozen=True, init=False, repr=False, eq=False)
class ImageOptions(Options):
    kind = "image"

    k: int = MAX_COLORS
    map: Uint8s | None = None  # (entries, 4) RGBA, as are `lock` and `init`
    lock: Uint8s | None = None
    init: Uint8s | None = None
    device: Uint8s | None = None  # the colors that stand in the file for the inks of `map`, where those differ

    quality: float | None = option(
        None, checks.number(0, 100), IMAGES,
        "The smallest file whose SSIMULACRA2 is at least Q: 90 is hard to tell from the original, 80 very good, "
        "70 good.",
        "Q", brief="the smallest file that scores Q, say 85",
    )  # fmt: skip
    in_place: bool = option(
        False, checks.FLAG, IMAGES,
        "Replace each PNG and GIF with a smaller one, which keeps its metadata. It means --quality 85, unless "
        "--quality, --max-size or --max-error is given. Pictures that may be data keep every sample.",
        brief="replace PNGs and GIFs with smaller ones",
    )  # fmt: skip
    strip: bool = option(
        False, checks.FLAG, IMAGES, "With --in-place, drop the metadata, as runs that write a new file do."
    )
    lossy: float = option(
        DEFAULT_LOSSY, checks.number(0, 100), IMAGES,
        "Give up detail for a smaller file. Default: 20, but 0 for a picture that has few enough colors already, "
        "for a sprite, with --map, and without diffusion.",
        "0..100", brief="give up detail for bytes (default 20)",
    )  # fmt: skip
    max_size: int | None = option(
        None, checks.BYTE_SIZE, IMAGES, "The best picture that fits in, say, 100k.", "SIZE",
        brief="the best picture that fits in, say, 100k",
    )  # fmt: skip
    dither: Dither = option(
        "diffusion", checks.one_of(get_args(Dither)), IMAGES,
        "How colors are mixed to hide bands. Default: diffusion. none gives each pixel its nearest color.",
        brief="how colors are mixed to hide bands",
    )  # fmt: skip
    dither_strength: float | None = option(None, checks.number(0, 1), IMAGES, "From 0, for none, to 1.", "S")
    space: SpaceName = option(
        "oklab", checks.one_of(get_args(SpaceName)), IMAGES,
        "Where colors are compared. D and E are in Oklab x 100 (the default), or in 8-bit levels.",
    )  # fmt: skip
    bits: str | None = option(
        None, Check(_bits, "a digit from 1 to 8 for each channel, such as 565"), IMAGES,
        "Use only colors that so many bits of red, green, blue and alpha can show.", "565", fits=True,
    )  # fmt: skip
    skip_if_larger: bool = option(
        False, checks.FLAG, IMAGES, "Keep the input as it is, unless it shrinks.",
        brief="keep the input unless it shrinks",
    )  # fmt: skip
    background: tuple[int, int, int] | None = option(
        None, Check(_color, "an opaque color, such as '#ffffff' or white"), IMAGES, "Flatten alpha onto this color.",
        "COLOR",
    )  # fmt: skip
    fps: float | None = option(
        None, checks.number(0.001, MAX_FPS), IMAGES,
        "Play stills as the frames of one animation, or resample a video or an animation. A video gets at most 20.",
        "N", brief="frames a second, for stills or video",
    )  # fmt: skip
    width: int | None = option(
        None, checks.whole(1), IMAGES, "Scale down to this width. A video gets at most 800.", "N",
        brief="scale down to this width",
    )  # fmt: skip
    max_pixels: int = option(
        256_000_000, checks.whole(1), IMAGES, "Change the limit of 256,000,000 pixels a frame.", "N"
    )

    # The palette is fitted for the eye. If not, it minimizes plain squared error in the named space.
    perceptual: bool = True
    full_report: bool = False  # records are to have the `rms` that takes time to measure

    def _check_together(self) -> None:
        super()._check_together()
        if self.k > MAX_COLORS:
            raise OptionError("k", f"must be at most {MAX_COLORS} for an image, not {self.k:,}")
        self._forbid("max_size", "chooses the number of colors, so it does not go with", "max_error")
        self._forbid("quality", "chooses the number of colors, so it does not go with", "max_error", "max_size")
        self._forbid(
            "in_place",
            "only makes files smaller, so it does not go with",
            "format",
            "map",
            "lock",
            "init",
            "bits",
            "shared",
            "fps",
            "background",
        )
        if self.strip and not self.in_place:
            raise OptionError("strip", "changes nothing, since a new file gets no metadata; it goes with", "in_place")
        self._forbid("compare", "fits each image alone, so it does not go with", "shared")

    def _resolved(self) -> Self:
        if self.emit != "image" and (wrong := self.in_use("max_size", "quality", "in_place", "skip_if_larger")):
            raise OptionError(wrong[0], f"is about the image's bytes, so it does not go with {self.emit} for", "emit")
        if self.format in UNCOMPRESSED_FORMATS and (wrong := self.in_use("skip_if_larger")):
            raise OptionError(
                wrong[0], f"would give a device another format, so it does not go with {self.format} for", "format"
            )
        # Dithering adds error, and a table alone should describe the pixels as they are.
        undithered = self.max_error is not None or self.emit == "table"
        dither: Dither = "none" if undithered and "dither" not in self.given else self.dither
        lossy = self.lossy if "lossy" in self.given or (dither == "diffusion" and self.map is None) else 0.0
        lossy = 0.0 if self.format in UNCOMPRESSED_FORMATS else lossy
        if self.shared and self.max_error is not None and (lossy or dither != "none"):
            raise OptionError("max_error", "cannot be held with dithering or loss on a palette that is", "shared")
        perceptual = dither != "none" and self.space == "oklab" and not self.in_use("merge", "max_error", "init")
        quality = (
            IN_PLACE_QUALITY
            if self.in_use("in_place", "quality", "max_size", "max_error") == ["in_place"]
            else self.quality
        )
        resolved = replace(
            self,
            dither=dither,
            lossy=lossy,
            perceptual=perceptual,
            quality=quality,
            skip_if_larger=self.skip_if_larger or self.in_place,
        )
        return resolved._load_tables(_load_palette, len)._with_device()

    def _with_device(self) -> Self:
        """A loaded palette has eight columns where it pairs inks with device colors. Those go to `device`."""
        for name in self.in_use("lock", "init"):
            if getattr(self, name).shape[1] > 4:
                raise OptionError(name, "takes plain colors; a device's pairs are for", "map")
        if self.map is None or self.map.shape[1] == 4:
            return self
        return replace(self, map=self.map[:, :4].copy(), device=self.map[:, 4:].copy())

    def for_frames_of(self, n_pixels: int) -> Self:
        """These options for a picture of that size."""
        return replace(self, lossy=0.0) if n_pixels <= SPRITE_PIXELS and "lossy" not in self.given else self

    def lossy_for(self, exact: bool) -> float:
        """A picture that its palette holds exactly loses nothing, unless that was asked for."""
        return 0 if exact and "lossy" not in self.given else self.lossy

    def without_given_lossy(self) -> Self:
        """These options as if `lossy` had not been named, so that an exact palette loses nothing."""
        return replace(self, given=self.given - {"lossy"})

    def without_loss(self) -> Self:
        """These options with every one that would give up colors or detail set back to its default."""
        names = ("k", "quality", "max_size", "max_error", "merge", "lossy", "width")
        defaults = {name: getattr(ImageOptions, name) for name in names}
        return replace(self, **defaults, given=self.given.difference(names))

    def locking(self, colors: Uint8s) -> Self:
        """These options as if (entries, 4) colors had been given for `lock`."""
        return replace(self, lock=colors, given=self.given | {"lock"})

    def written_colors(self, colors: Uint8s) -> Uint8s:
        """An (entries, 4) palette with the device's colors in place of its inks, if there is a device."""
        if self.device is None:
            return colors
        written = colors.copy()
        written[: len(self.device)] = self.device
        return written

    @property
    def has_one_bit_alpha(self) -> bool:
        return (self.bits or "")[3:] == "1"

    @property
    def fixes_palette(self) -> bool:
        """Whether an animation must have one palette for all its frames."""
        one = self.in_use("k", "map", "lock", "init", "bits", "shared", "merge", "max_error", "save_table", "compare")
        return self.emit != "image" or bool(one)

    @property
    def needs_srgb(self) -> bool:
        """Whether colors meet or leave for somewhere that has no color profile, and so must mean sRGB."""
        return self.emit != "image" or bool(
            self.in_use("shared", "map", "lock", "init", "save_table", "bits", "background")
        )


def _load_palette(colors: Any) -> Uint8s:
    """Naming `load_palette` would import it, which only a run with a palette should pay for."""
    return load_palette(colors)
