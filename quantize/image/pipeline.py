"""The one path from a prepared image to its result: palette, indices, bytes."""

from typing import NamedTuple

from quantize.cluster.smallest_k import smallest_k
from quantize.compare import Record, run_methods
from quantize.errors import QuantizeError
from quantize.image.codecs import Encoded
from quantize.image.indexed_input import keep_indexed, keeps_colors, keeps_pixels
from quantize.image.options import ImageOptions
from quantize.image.palette.fit import Palette, PaletteFitter, supplied_palette
from quantize.image.picture import NO_GAIN, Picture
from quantize.image.prepared import PreparedImage
from quantize.image.quantized import Quantized
from quantize.text import floor_score, shrinkage
lazy from quantize.image.plot import draw
lazy from quantize.image.quality import reach_quality
lazy from quantize.image.sizing import fit_size

LITTLE_GAIN = 0.9  # a lossy GIF above this share of its source's bytes may be no smaller than a lossless one


class Attempt(NamedTuple):
    quantized: Quantized
    encoded: Encoded | None  # None where no one needs the image's bytes
    score: float | None = None  # SSIMULACRA2, where `quality` asks for it
    unfit: str | None = None  # why the input is to be passed through, whatever the size


def quantize(image: PreparedImage, options: ImageOptions, shared: Palette | None = None) -> Attempt:
    """The image's frames as indices, into the `shared` palette if there is one. Only `max_size` encodes them."""
    kept = keep_indexed(image, options)
    if options.quality is not None:
        return _within_quality(image, options, shared) if kept is None else Attempt(kept, None, 100.0)
    if options.max_size is not None:
        if kept is not None and len((encoded := kept.encode(image)).data) <= options.max_size:
            return Attempt(kept, encoded)
        return Attempt(*fit_size(image, options, shared))
    if kept is not None:
        return Attempt(kept, None)
    if shared is not None:
        return Attempt(Quantized.by_remapping(image, shared, options), None)
    if image.has_frame_palettes(options):
        return Attempt(Quantized.by_remapping(image, None, options), None)
    if options.map is not None:
        palette = supplied_palette(image.histogram() if options.lossy else None, image.has_transparency(), options)
        return Attempt(Quantized.by_remapping(image, palette, options), None)
    fitter = PaletteFitter(image.histogram(), options)
    quantized = Quantized.by_remapping(image, fitter.fit(), options)
    return Attempt(quantized if options.max_error is None else _within_error(image, options, fitter, quantized), None)


def _within_quality(image: PreparedImage, options: ImageOptions, shared: Palette | None) -> Attempt:
    assert options.quality is not None
    quantized, score = reach_quality(image, options, shared)
    if score >= options.quality:
        return Attempt(quantized, None, score)
    reason = f"the best score that was reached is {floor_score(score)}"
    if not (options.skip_if_larger and _can_pass(image)):
        raise QuantizeError(f"cannot have a quality of {options.quality:g}; {reason}")
    return Attempt(quantized, None, score, reason)


def _can_pass(image: PreparedImage) -> bool:
    """Whether the input is a picture's file, which could stand for the output."""
    return image.source.input.format is not None and not image.source.is_footage


def _no_worse_than_source(image: PreparedImage, options: ImageOptions, result: Attempt) -> Attempt:
    """A GIF's own frames in place of the result, if they are smaller, or the result failed to keep their pixels."""
    assert result.encoded is not None
    if image.source.metadata.source_format != image.output.name or not keeps_colors(options):
        return result
    palette = image.source.palette
    within_k = "k" not in options.given or (
        palette is not None and len(palette) <= options.k and image.source.one_palette
    )
    if not within_k or options.save_table or (bare := image.source.bare()) is None:
        return result
    if result.quantized.mse and not keeps_pixels(options) and len(result.encoded.data) > LITTLE_GAIN * len(bare):
        kept = keep_indexed(image, options.without_given_lossy())
        if kept and not kept.mse and len((encoded := kept.encode(image)).data) <= len(result.encoded.data):
            result = Attempt(kept, encoded)
    assert result.encoded is not None
    lost = result.quantized.mse and keeps_pixels(options) and len(bare) <= (options.max_size or len(bare))
    if len(bare) > len(result.encoded.data) and not lost:
        return result
    return Attempt(result.quantized.as_source(image), Encoded(bare), None if result.score is None else 100.0)


def _within_error(image: PreparedImage, options: ImageOptions, fitter: PaletteFitter, first: Quantized) -> Quantized:
    """Add colors until the written pixels meet `max_error`. The fit met it, but dithering and loss add error."""
    assert options.max_error is not None
    least = len(first.palette.colors)

    def attempt(k: int) -> tuple[Quantized, float]:
        quantized = first if k == least else Quantized.by_remapping(image, fitter.fit_k(k), options)
        return quantized, quantized.rms_error(image, options)

    return smallest_k(attempt, least, fitter.max_k, options.max_error)


def reduce(image: PreparedImage, shared: Palette | None) -> Picture:
    """Everything that one image gives."""
    options = image.options
    if options.compare:
        image.histogram()  # every method uses it, so none is charged for it

    def attempt(options: ImageOptions) -> Attempt:
        result = quantize(image, options, shared)
        if result.encoded is None and ((options.emit == "image" and not result.unfit) or options.compare):
            result = result._replace(encoded=result.quantized.encode(image))
        if result.encoded is None or options.emit != "image" or options.compare:
            return result
        return _no_worse_than_source(image, options, result)

    def measure(result: Attempt) -> Record:
        quantized, fit = result.quantized, result.quantized.palette.fit
        usage = quantized.usage.listing() if options.emit == "table" else quantized.usage
        k = max(len(usage.colors), quantized.animation.k if quantized.animation else 0)
        record: Record = {"k": k, "mse": quantized.mse, "psnr": quantized.psnr}
        losses = [] if quantized.mse else image.losses(quantized.frame)
        record["lossless"] = not quantized.mse and not losses
        record |= {"losses": losses} if losses else {}
        if options.full_report:
            record |= {"rms": quantized.rms_error(image, options), "space": options.space}
        record |= {"bytes": len(result.encoded.data)} if result.encoded else {}
        record |= {} if result.score is None else {"ssimulacra2": result.score}
        return record | ({"passes": fit.passes, "stop": fit.stop} if fit else {})

    results, records, notices = run_methods(image.input.name, options, attempt, measure)
    quantized, encoded, _, unfit = results[options.method]
    notices = [*image.notices(), *notices, *quantized.palette.notices, *(encoded.notices if encoded else ())]
    device = None if options.device is None else options.written_colors(quantized.usage.colors)
    usage = quantized.usage._replace(device=device)
    picture = Picture(
        b"" if unfit else _output_bytes(quantized._replace(usage=usage), encoded, image.output.name, options),
        image.output.name,
        image.as_written(quantized.frame),
        quantized.animation.n_frames if quantized.animation else 1,
        usage,
        records,
        notices,
        image.source.metadata,
        options,
    )
    if options.plot:
        by_method = {method if options.map is None else "map": result.quantized for method, result in results.items()}
        picture.plot = draw(options.plot, image.input.name, image.first.source.pixels, by_method)
    if options.emit == "image":
        _compare_with_input(picture, image, options, unfit)
    return picture


def _output_bytes(quantized: Quantized, encoded: Encoded | None, format: str, options: ImageOptions) -> bytes:
    if options.emit == "labels":
        return quantized.animation.labels if quantized.animation else quantized.frame.indices.tobytes()
    if options.emit == "table":
        return quantized.usage.listing().to_bytes(format)
    assert encoded is not None
    return encoded.data


def _compare_with_input(picture: Picture, image: PreparedImage, options: ImageOptions, unfit: str | None) -> None:
    """Pass the input through if the result is `unfit`, or is no smaller under `skip_if_larger`. Else note growth."""
    source = image.source.input
    if source.format is None or not _can_pass(image):  # there is no size to beat
        return
    picture.input_size = source.size()
    if unfit or (options.skip_if_larger and len(picture.data) >= picture.input_size):
        with source.open() as file:
            picture.pass_through(file.read(), source.format.name, unfit or NO_GAIN)
    elif len(picture.data) > picture.input_size and image.codec.costs:
        growth = shrinkage(picture.input_size, len(picture.data))
        picture.notices.append(f"the output is larger than the input, {growth}; --skip-if-larger keeps the input")
