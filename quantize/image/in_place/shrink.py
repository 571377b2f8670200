"""Making the file that is to replace a PNG or a GIF. Nothing here writes."""

from collections.abc import Callable

import numpy as np

from quantize import replacing
from quantize.compare import Methods, Record, chosen_record, run_methods
from quantize.errors import QuantizeError
from quantize.image import keep, pipeline
from quantize.image.constants import DEFAULT_LOSSY, MAX_COLORS
from quantize.image.in_place import exactness
from quantize.image.in_place.container import Container
from quantize.image.in_place.gif import GifFile
from quantize.image.in_place.png import PngFile
from quantize.image.palette.usage import PaletteUsage
from quantize.image.picture import Picture
from quantize.image.prepared import PreparedImage
from quantize.image.quantized import PERFECT_SCORE
from quantize.image.read import gif, png
from quantize.image.read.opening import file_reader
from quantize.image.read.sampling import AS_STORED
from quantize.image.read.splitting import PADDING
from quantize.image.settings import ImageSettings, SearchSettings
from quantize.inputs import Input


def shrink(source: Input, settings: ImageSettings) -> Picture:
    """Return the picture that is to replace a file, or else the file itself, passed through."""
    assert source.path is not None and source.format is not None
    original = source.read()  # once, so that every step sees the same file, whatever is saved meanwhile
    container, has_trailing_data = _take_apart(original, source.name, settings)
    if container.background is not None:
        settings = settings._replace(palette=settings.palette._replace(lock=container.background))
    image = PreparedImage(Input.of(container.picture(), source.name), settings)
    shrinker = _Shrinker(image, container, settings)

    obstacle = replacing.obstacle(source.path) or container.obstacle(scaled=image.source.is_scaled)
    if obstacle is None and has_trailing_data and not settings.keep.strip:
        obstacle = "it has more data after its end, which only --strip drops"
    max_size = settings.search.max_size
    if max_size is not None and container.n_metadata_bytes >= max_size:
        raise QuantizeError(f"has {container.n_metadata_bytes:,} bytes of metadata, over --max-size; --strip drops it")

    picture = shrinker.without_palette(lambda: original) if obstacle else shrinker.smallest()
    picture.input_size = len(original)
    for record in picture.report:
        record["input_bytes"] = len(original)
    picture.replaces = original
    shortfall = obstacle or picture.passed_because or None
    keep.keep_file_unless_beaten(picture, original, source.format.name, shortfall)
    return picture


def _take_apart(data: bytes, name: str, settings: ImageSettings) -> tuple[Container, bool]:
    """Return a file's container, and whether anything but padding follows the picture's end."""
    strip = settings.keep.strip
    max_pixels = settings.read.max_pixels
    with file_reader(Input.of(data, name), max_pixels) as reader:
        trailing_data = data[reader.end or len(data) :].strip(PADDING)
        container: Container
        if isinstance(reader, gif.Reader):
            container = GifFile(data, reader, strip=strip, max_pixels=max_pixels)
        else:
            assert isinstance(reader, png.Reader)
            container = PngFile(data, reader, strip=strip, max_pixels=max_pixels, effort=settings.remap.effort)
    return container, bool(trailing_data)


class _Shrinker:
    """The ways of making one file smaller, from only compressing it better to giving up detail."""

    def __init__(self, image: PreparedImage, container: Container, settings: ImageSettings) -> None:
        self._image = image
        self._container = container
        self._settings = settings
        output = settings.output
        self._describes_palette = bool(output.save_format or output.plot_format or settings.methods.are_compared)

    def smallest(self) -> Picture:
        """Return the smallest whole file that loses no more than this one may."""
        image = self._image
        reason = self._container.reason_for_stored_form()
        if reason:
            return self._recompressed(reason)

        reason = exactness.reason_for_every_sample(image)
        if reason:
            return self._with_every_sample(reason)

        lossless = self._lossless_if_it_serves()
        if lossless is None:
            return self._lossy(image, lossless=None)
        if image.output.name != "gif" or self._settings.search.quality is None or self._container.has_lost_detail():
            return lossless
        # A GIF is indexed because its format must be, so it may lose more. A second run would begin with the lossless
        # file, and must come to the same result.
        return self._lossy(PreparedImage(Input.of(lossless.data, image.input.name), self._settings), lossless)

    def without_palette(self, make_file: Callable[[], bytes]) -> Picture:
        """Return the picture for a file that has the input's samples as they are stored."""
        settings = self._settings
        if self._describes_palette:
            raise QuantizeError("is only compressed again, so there is no palette to save, plot or compare")

        def measure(data: bytes) -> Record:
            errors = {"mse": 0.0, "psnr": None, "lossless": True, "rms": 0.0, "space": settings.space_name}
            return {"k": None, **errors, "bytes": len(data), **self._perfect_score()}

        comparison = run_methods(self._image.input.name, settings.methods, lambda _method: make_file(), measure)
        no_colors = np.empty((0, 4), np.uint8)
        return Picture(
            data=comparison.chosen,
            format=self._image.output.name,
            frame=None,
            size=self._image.source.unscaled_size,
            n_frames=self._image.source.n_frames,
            seconds=self._image.source.seconds,
            usage=PaletteUsage(no_colors, n_supplied=0, counts=np.empty(0), errors=np.empty(0)),
            report=comparison.records,
            notices=[],
            metadata=self._image.source.metadata,
            settings=settings,
        )

    def _with_every_sample(self, reason: str) -> Picture:
        """Return the picture without any loss: indexed if it has few colors, and otherwise as it is stored."""
        may_be_indexed = self._image.source.palette is not None or exactness.has_at_most(self._image, MAX_COLORS)
        return self._exact(reason) if may_be_indexed else self._recompressed(reason)

    def _recompressed(self, reason: str = "") -> Picture:
        picture = self.without_palette(self._container.recompressed)
        picture.exact_because = reason
        return picture

    def _exact(self, reason: str = "") -> Picture:
        """Return a picture of few colors with every sample: indexed if that keeps them, and otherwise as stored."""
        picture = _reduce(self._image.input, _without_loss(self._settings))
        was_indexed = self._image.source.palette is not None
        palette_costs_more = picture.passed_through and not was_indexed
        if palette_costs_more or not _is_lossless(picture):
            return self._recompressed(reason)
        picture.exact_because = reason
        for record in picture.report:
            record.update(self._perfect_score())
        return self._as_whole_file(picture)

    def _lossless_if_it_serves(self) -> Picture | None:
        """Return a picture with every pixel, if it has few colors or has lost detail before, and meets the options."""
        settings = self._settings
        asks_for_change = self._image.source.is_scaled or settings.palette.params.k is not None
        if self._image.source.palette is None and self._container.has_lost_detail() and not asks_for_change:
            picture = self._recompressed()
        elif exactness.has_few_colors(self._image, settings.palette):
            picture = self._exact()
        else:
            return None
        max_size = settings.search.max_size
        return picture if max_size is None or self._whole_size(picture) <= max_size else None

    def _lossy(self, image: PreparedImage, lossless: Picture | None) -> Picture:
        """Return the file with loss if that is worth it, and otherwise without, which may be at hand as `lossless`."""
        settings = self._settings
        n_metadata_bytes = self._container.n_metadata_bytes
        max_size = settings.search.max_size
        if max_size is not None:
            settings = settings._replace(search=settings.search._replace(max_size=max_size - n_metadata_bytes))
        picture = pipeline.reduce(image, settings)

        if not picture.passed_through and not _is_lossless(picture):
            size_before = self._whole_size(lossless) if lossless else image.input.size() + n_metadata_bytes
            must_shrink = max_size is not None and size_before > max_size
            if must_shrink or keep.is_worth_its_loss(len(picture.data) + n_metadata_bytes, lossless_size=size_before):
                return self._as_whole_file(picture)
            picture.pass_through(image.input.read(), picture.format, because=keep.SMALL_SAVING)

        if lossless is not None:
            return lossless
        if picture.passed_through and not self._describes_palette and self._image.source.palette is None:
            reason = "" if picture.passed_because == keep.NO_GAIN else picture.passed_because
            unchanged = self._with_every_sample(reason)
            if len(unchanged.data) < self._whole_size(picture):
                return unchanged
        return self._as_whole_file(picture)

    def _whole_size(self, picture: Picture) -> int:
        """Return the bytes of a finished picture's file. One that was passed through lacks its metadata."""
        return len(picture.data) + (self._container.n_metadata_bytes if picture.passed_through else 0)

    def _as_whole_file(self, picture: Picture) -> Picture:
        """Return a result of the pipeline with the file's metadata put back."""
        if picture.passed_through:
            # Under `strip` the metadata is to go, even from a picture that cannot be bettered.
            return self._recompressed() if self._settings.keep.strip else picture
        data = self._container.with_metadata(self._settled(picture.data))
        if data is None:
            return self._recompressed("its metadata depends on the exact pixels")
        if not _is_lossless(picture):
            data = self._container.marked_as_lossy(data)
        picture.data = data
        chosen_record(picture.report, self._settings.methods)["bytes"] = len(data)
        return picture

    def _settled(self, data: bytes) -> bytes:
        """Return what further runs would make of a file, so that a second run changes no byte.

        The same pixels of a GIF or an animation can be written in several ways, and a new run may find a smaller one.
        """
        if not self._image.is_animation and self._image.output.name != "gif":
            return data
        method = self._settings.methods.chosen
        settings = _without_loss(self._settings)._replace(
            methods=Methods(chosen=method, every=(method,)),
            output=self._settings.output._replace(plot_format=None),
        )
        while True:
            again = _reduce(Input.of(data), settings)
            if again.passed_through or not _is_lossless(again):
                return data
            data = again.data

    def _perfect_score(self) -> Record:
        """Return the scores for the record of a result that keeps every sample, if a quality was asked for."""
        if self._settings.search.quality is None:
            return {}
        return {"ssimulacra2": PERFECT_SCORE, "worst_region": PERFECT_SCORE}


def _reduce(source: Input, settings: ImageSettings) -> Picture:
    return pipeline.reduce(PreparedImage(source, settings), settings)


def _without_loss(settings: ImageSettings) -> ImageSettings:
    """Return the settings with all that would give up colors or detail set back to its default."""
    return settings._replace(
        read=settings.read._replace(sampling=AS_STORED),
        palette=settings.palette.with_params(k=None, merge=0.0, max_error=None),
        remap=settings.remap._replace(lossy=DEFAULT_LOSSY, lossy_is_auto=True),
        search=SearchSettings(),
    )


def _is_lossless(picture: Picture) -> bool:
    return all(record["lossless"] for record in picture.report)
