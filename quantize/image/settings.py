"""The settings of an image run's stages, and how its options are resolved into them."""

from typing import Any, NamedTuple, Self

from quantize.arrays import Uint8s
from quantize.cluster.params import Method
from quantize.compare import Methods
from quantize.errors import OptionError
from quantize.formats import DEVICE_FORMATS
from quantize.image import color
from quantize.image.codecs.base import codec_for
from quantize.image.constants import DEFAULT_LOSSY, MAX_COLORS, Dither, SpaceName
from quantize.image.options import ImageOptions
from quantize.image.palette.names import Names
from quantize.image.palette.settings import PaletteSettings
from quantize.image.read.framing import Box, Framing, Size
from quantize.image.read.sampling import Sampling
from quantize.image.read.timing import Timing
from quantize.image.remap.settings import Device, RemapSettings
from quantize.output_settings import OutputSettings
from quantize.settings import load_tables, resolve_methods, resolve_output, resolve_params
lazy from quantize.image.palette.read import LoadedPalette, load_palette

IN_PLACE_QUALITY = 85.0  # between "very good" and "hard to tell from the original"
SPRITE_PIXELS = 96 * 96  # up to here every pixel counts, and there are few bytes to save
# Each of these asks for a palette, or says how one is to be made or used.
PALETTE_OPTIONS = (
    *("k", "map", "lock", "init", "bits", "shared", "merge", "max_error"),
    *("method", "compare", "dither", "dither_strength"),
)


class ReadSettings(NamedTuple):
    """Which frames are read, and how they are changed before anything is measured."""

    max_pixels: int  # in one frame
    sampling: Sampling  # the edits in space and in time
    background: tuple[int, int, int] | None  # the color that alpha is flattened onto


class SearchSettings(NamedTuple):
    """What a search must reach: at most one of `quality`, `max_size` and the palette's `max_error`."""

    quality: float | None = None  # the least SSIMULACRA2 score
    max_size: int | None = None  # in bytes
    may_vary_dither: bool = False  # other strengths of dithering are tried before a score is called out of reach
    may_be_true_color: bool = False  # no option asks for a palette, so a quality may be reached without one


class KeepSettings(NamedTuple):
    """When the input stands in place of a result."""

    skip_if_larger: bool  # the input is passed through unless the result is smaller and good enough
    in_place: bool  # the result replaces the input's file
    strip: bool  # in place, the metadata is dropped


class ImageSettings(NamedTuple):
    """The settings of every stage of an image run."""

    read: ReadSettings
    palette: PaletteSettings
    remap: RemapSettings
    search: SearchSettings
    keep: KeepSettings
    methods: Methods
    output: OutputSettings
    reports_rms: bool  # report records have the RMS error, which takes time to measure

    @property
    def space_name(self) -> SpaceName:
        """The color space that the user named, as a report calls it."""
        return "srgb" if self.remap.in_srgb else "oklab"

    @property
    def may_keep_colors(self) -> bool:
        """Whether nothing asks for other colors than those that an indexed input has already."""
        return not (self.palette.for_table or self._constrains_palette or self.read.background)

    @property
    def needs_one_palette(self) -> bool:
        """Whether an animation must have one palette for all its frames."""
        is_described = self._writes_palette or self.methods.are_compared
        return self.palette.params.k is not None or self._constrains_palette or is_described

    @property
    def needs_srgb(self) -> bool:
        """Whether colors come from or go to a place that has no color profile, and so must mean sRGB."""
        palette = self.palette
        meets_other_colors = palette.shared or palette.has_supplied_colors or palette.bits or self.read.background
        return self._writes_palette or bool(meets_other_colors)

    @property
    def needs_image_bytes(self) -> bool:
        """Whether the picture is encoded, to be written or to have its size compared."""
        return self.output.emit == "image" or self.methods.are_compared

    @property
    def _writes_palette(self) -> bool:
        """Whether a palette, or indices into it, leave the run apart from an image."""
        return self.output.emit != "image" or self.output.save_format is not None

    @property
    def _constrains_palette(self) -> bool:
        palette = self.palette
        has_size_rule = bool(palette.params.merge) or palette.params.max_error is not None
        return palette.has_supplied_colors or palette.shared or palette.bits is not None or has_size_rule

    def for_picture(self, width: int, height: int) -> Self:
        """Return the settings for a picture of this size. Under `auto`, a sprite gets no loss."""
        if self.remap.lossy_is_auto and width * height <= SPRITE_PIXELS:
            return self.with_remap(lossy=0.0)
        return self

    def with_method(self, method: Method) -> Self:
        return self._replace(palette=self.palette.with_params(method=method))

    def with_remap(self, **changes: Any) -> Self:
        """Return these settings with some of the remap's changed."""
        return self._replace(remap=self.remap._replace(**changes))


def resolve(options: ImageOptions, destination: str | None = None, *, reports_rms: bool = True) -> ImageSettings:
    """Return the settings for some options, with their palettes loaded. Raises OptionError.

    `destination` is the file that the result will be written to, whose extension can choose the format.
    """
    output = resolve_output(options, destination)
    _check_output(options, output)
    dither = _resolve_dither(options, output)
    lossy = _resolve_lossy(options, output, dither)
    if options.shared and options.max_error is not None and (lossy or dither != "none"):
        raise OptionError("max_error", "needs --dither none and --lossy 0 when it is used with", "shared")

    palettes, names, device = _load_palettes(options)
    palette = _resolve_palette(options, output, dither, palettes)._replace(names=names)
    remap = RemapSettings(
        dither=dither,
        space=palette.space,
        in_srgb=options.space == "srgb",
        dither_is_auto=options.dither is None,
        dither_strength=options.dither_strength,
        lossy=lossy,
        lossy_is_auto=options.lossy is None,
        effort=options.effort,
        device=device,
    )
    keep = KeepSettings(
        skip_if_larger=options.skip_if_larger or options.in_place,
        in_place=options.in_place,
        strip=options.strip,
    )
    return ImageSettings(
        read=ReadSettings(options.max_pixels, _resolve_sampling(options), options.background),
        palette=palette,
        remap=remap,
        search=_resolve_search(options, output),
        keep=keep,
        methods=resolve_methods(options),
        output=output,
        reports_rms=reports_rms or options.compare,
    )


def _check_output(options: ImageOptions, output: OutputSettings) -> None:
    """Raise OptionError if an option makes no sense for what is written."""
    about_bytes = options.changed("max_size", "quality", "in_place", "skip_if_larger", "review")
    if about_bytes and output.emit != "image":
        problem = f"is only for writing a picture, and this run writes the {output.emit}; see"
        raise OptionError(about_bytes[0], problem, "emit")
    if options.review and output.format == "bin":
        raise OptionError("review", "cannot show a bin file; choose another", "format")
    if options.skip_if_larger and output.format in DEVICE_FORMATS:
        problem = f"could write the input where a device expects {output.format}; drop it, or choose another"
        raise OptionError("skip_if_larger", problem, "format")


def _resolve_sampling(options: ImageOptions) -> Sampling:
    crop: Box | Size | None = None
    if options.crop is not None:
        width, height, *corner = options.crop
        crop = Box(width, height, *corner) if corner else (width, height)
    framing = Framing(
        crop=crop,
        rotation=options.rotate,
        width=options.width,
        height=options.height,
        fit=options.fit,
    )
    timing = Timing(fps=options.fps, hold=options.hold, plays=options.plays)
    if options.speed is not None:
        timing = timing._replace(speed=options.speed, is_speed_given=True)
    if options.trim is not None:
        start, end = options.trim
        timing = timing._replace(start=start, end=end)
    return Sampling(framing, timing)


def _resolve_dither(options: ImageOptions, output: OutputSettings) -> Dither:
    if options.dither is not None:
        return options.dither
    # Dithering adds error, and a table alone should describe the pixels as they are.
    if options.max_error is not None or output.emit == "table":
        return "none"
    return "diffusion"


def _resolve_lossy(options: ImageOptions, output: OutputSettings, dither: Dither) -> float:
    is_uncompressed = output.emit == "image" and output.format and codec_for(output.format).costs is None
    if is_uncompressed:  # a loss would save no bytes
        return 0.0
    if options.lossy is not None:
        return options.lossy
    if dither == "diffusion" and options.map is None:
        return DEFAULT_LOSSY
    return 0.0


def _resolve_search(options: ImageOptions, output: OutputSettings) -> SearchSettings:
    quality = options.quality
    if options.in_place and not options.changed("quality", "max_size", "max_error"):
        quality = IN_PLACE_QUALITY
    return SearchSettings(
        quality=quality,
        max_size=options.max_size,
        may_vary_dither=not options.changed("dither", "dither_strength"),
        may_be_true_color=not (options.changed(*PALETTE_OPTIONS) or output.save_format or output.plot_format),
    )


def _resolve_palette(
    options: ImageOptions,
    output: OutputSettings,
    dither: Dither,
    palettes: dict[str, Uint8s],
) -> PaletteSettings:
    dithered = dither != "none"
    # These options state distances in the named space, or promise plain k-means in it.
    needs_named_space = bool(options.changed("merge", "max_error", "init"))
    perceptual = dithered and options.space == "oklab" and not needs_named_space
    named_space = color.OKLAB if options.space == "oklab" else color.SRGB
    return PaletteSettings(
        params=resolve_params(options),
        space=color.PERCEPTUAL if perceptual else named_space,
        perceptual=perceptual,
        # With sRGB and no dithering, the user wants the least plain error, which entries for details would raise.
        favors_details=dithered or options.space == "oklab",
        dithered=dithered,
        dither_strength=options.dither_strength,
        map=palettes.get("map"),
        lock=palettes.get("lock"),
        init=palettes.get("init"),
        bits=options.bits,
        shared=options.shared,
        for_table=output.emit == "table",
    )


def _load_palettes(options: ImageOptions) -> tuple[dict[str, Uint8s], Names, Device | None]:
    """Return the (entries, 4) colors of `map`, `lock` and `init` by name, their names, and the device of `map`."""
    may_be_catalog = options.map is not None and options.k is not None

    def load(colors: Any) -> LoadedPalette:
        return load_palette(colors, may_be_catalog=may_be_catalog)

    def count_kept_entries(palette: LoadedPalette) -> int:
        """Return how many entries must fit in k. A catalog is chosen from, but a device's codes are all fixed."""
        return 0 if may_be_catalog and palette.device_colors is None else len(palette.colors)

    k = options.k if isinstance(options.k, int) else MAX_COLORS
    loaded = load_tables(options, load, count_entries=count_kept_entries, k=k)
    names: Names = ()
    device = None
    for option, palette in loaded.items():
        if option != "init":  # whose colors move
            names = palette.names
        if palette.device_colors is None:
            continue
        if option != "map":
            raise OptionError(option, "takes plain colors; SEEN=WRITTEN pairs are only for", "map")
        device = Device(inks=palette.colors, colors=palette.device_colors)
    return {option: palette.colors for option, palette in loaded.items()}, names, device
