"""The sequence that every image goes through.

    read -> edit -> palette -> remap -> encode -> keep the input or not

`PreparedImage` reads and edits. A `Quantizer` makes the palette and remaps, once or under a search. A search for a
quality may do without a palette. The codec encodes, and `keep` weighs the result against the input.
"""

from quantize.cluster.params import Method
from quantize.compare import Comparison, Record, run_methods
from quantize.errors import QuantizeError
from quantize.image import keep
from quantize.image.indexed_input import must_keep_pixels, with_own_palette
from quantize.image.keep import Candidate
from quantize.image.palette.palette import Palette
from quantize.image.picture import Picture
from quantize.image.prepared import PreparedImage
from quantize.image.quantized import PERFECT_SCORE
from quantize.image.quantizer import Quantizer
from quantize.image.settings import ImageSettings
from quantize.rounding import size_change
from quantize.text import floor_score, plural
lazy from quantize.image.comparison import add_comparison_figures
lazy from quantize.image.plot import draw
lazy from quantize.image.search.candidates import smallest_with_quality
lazy from quantize.image.search.error import ErrorSearch
lazy from quantize.image.search.footage import FootageSearch
lazy from quantize.image.search.size import SizeSearch


def reduce(image: PreparedImage, settings: ImageSettings, shared: Palette | None = None) -> Picture:
    """Return all that one image gives: the output's bytes, its figures and any plot. Nothing is written."""
    if settings.methods.are_compared:
        image.histogram()  # every method uses it, so none is charged for its time

    def attempt(method: Method) -> Candidate:
        return _quantize_and_encode(image, settings.with_method(method), shared)

    def measure(result: Candidate) -> Record:
        return _figures(result, image, settings)

    comparison = run_methods(image.input.name, settings.methods, attempt, measure)
    if settings.methods.are_compared:
        add_comparison_figures(comparison, image, settings)
    picture = _picture(comparison, image, settings)
    if settings.output.emit == "image" and keep.is_picture_file(image):
        _weigh_against_input(picture, comparison.chosen.shortfall, image, settings)
    return picture


def quantize(image: PreparedImage, settings: ImageSettings) -> Candidate:
    """Return an image as indices into a palette. The result is not yet encoded."""
    settings = settings._replace(search=settings.search._replace(may_be_true_color=False))
    result = _quantize(image, settings, shared=None)
    _check_quality(result, image, settings)
    return result


def _quantize(image: PreparedImage, settings: ImageSettings, shared: Palette | None) -> Candidate:
    """Return the result that the settings ask for, on the `shared` palette if there is one."""
    settings = settings.for_picture(*image.source.size)
    quality = settings.search.quality
    max_size = settings.search.max_size
    max_error = settings.palette.params.max_error

    as_it_came = with_own_palette(image, settings) if must_keep_pixels(image, settings) else None
    if as_it_came is not None and (max_size is None or len(as_it_came.encode().data) <= max_size):
        return Candidate(as_it_came) if quality is None else Candidate.without_loss(as_it_came)

    if max_size is not None and image.source.can_be_lowered and not settings.methods.are_compared:
        return Candidate(FootageSearch(image, settings, max_size, shared).run())

    quantizer = Quantizer(image, settings, fixed=shared)
    if quality is not None:
        return _with_shortfall(smallest_with_quality(quantizer, quality), quality)
    if max_size is not None:
        return Candidate(SizeSearch(quantizer, max_size).run())
    if max_error is not None and quantizer.fits_palette:
        return Candidate(ErrorSearch(quantizer, max_error).run())
    return Candidate(quantizer.quantize())


def _with_shortfall(result: Candidate, quality: float) -> Candidate:
    """Return a result with the reason why it does not have a quality, if it does not."""
    whole, worst_region = result.reach(quality)
    if whole < quality:
        return result._replace(shortfall=f"the best score that was reached is {floor_score(whole)}")
    if worst_region < quality:
        return result._replace(shortfall=f"its worst region could score only {floor_score(worst_region)}")
    return result


def _check_quality(result: Candidate, image: PreparedImage, settings: ImageSettings) -> None:
    """Raise QuantizeError if a result as a whole falls short of the quality that was asked for."""
    quality = settings.search.quality
    if quality is None or result.score is None or result.score >= quality:
        return
    if settings.search.may_be_true_color:
        obstacle = f"as {image.codec.name}, but could as a PNG or a WebP"
    else:
        obstacle = "with the palette that was asked for"
    raise QuantizeError(f"cannot have a quality of {quality:g} {obstacle}; {result.shortfall}")


def _quantize_and_encode(image: PreparedImage, settings: ImageSettings, shared: Palette | None) -> Candidate:
    result = _quantize(image, settings, shared)
    if settings.needs_image_bytes:
        result = result._replace(encoded=result.quantized.encode())
    # With methods to compare, each shows its own file, even where the input's would be better.
    if settings.output.emit == "image" and not settings.methods.are_compared:
        result = keep.keep_frames_unless_beaten(result, image, settings.for_picture(*image.source.size))
    if not (settings.keep.skip_if_larger and keep.can_pass_through(image)):
        _check_quality(result, image, settings)
    return result


def _figures(result: Candidate, image: PreparedImage, settings: ImageSettings) -> Record:
    """Return a result's part of its report record."""
    quantized = result.quantized
    usage = quantized.usage.listing() if settings.output.emit == "table" else quantized.usage
    losses = image.losses(quantized.frame or quantized.pixels()) if quantized.is_exact else []
    record: Record = {
        "k": max(len(usage.colors), quantized.most_frame_colors) or None,
        "mse": quantized.mse,
        "psnr": quantized.psnr,
        "lossless": quantized.is_exact and not losses,
    }
    if losses:
        record["losses"] = losses
    if settings.reports_rms:
        record["rms"] = quantized.rms_error(settings.palette.space)
        record["space"] = settings.space_name
    if result.encoded.data:
        record["bytes"] = len(result.encoded.data)
    if keep.is_picture_file(image):
        record["input_bytes"] = image.source.input.size()
    if result.score is not None:
        record["ssimulacra2"] = result.score
    if result.worst_region is not None:
        record["worst_region"] = result.worst_region
    if quantized.palette.fit is not None:
        record["passes"] = quantized.palette.fit.passes
        record["stop"] = quantized.palette.fit.stop
    return record


def _picture(comparison: Comparison[Candidate], image: PreparedImage, settings: ImageSettings) -> Picture:
    result = comparison.chosen
    quantized = result.quantized
    usage = quantized.usage._replace(names=quantized.palette.names)
    if settings.remap.device is not None:
        usage = usage._replace(device=settings.remap.device.written_colors(usage.colors))

    match settings.output.emit:
        case "labels":
            data = quantized.labels()
        case "table":
            data = usage.listing().to_bytes(image.output.name)
        case _:
            data = result.encoded.data

    plot = None
    if settings.output.plot_format:
        by_method = {label: candidate.quantized for label, candidate in comparison.results.items()}
        plot = draw(settings.output.plot_format, image.input.name, image.first.source.pixels, by_method)

    notices = [*image.notices(), *comparison.notices, *quantized.palette.notices, *result.encoded.notices]
    if settings.output.emit == "table":
        notices += _too_few_colors_notices(len(usage.listing().colors), settings)
    if result.shortfall and not (settings.keep.skip_if_larger and keep.can_pass_through(image)):
        notices.append(f"with a palette, {result.shortfall}")
    may_have_grown = image.is_animation and quantized.frame is None and not settings.keep.skip_if_larger
    if may_have_grown and settings.search.quality != PERFECT_SCORE:
        notices.append(
            "is written without loss, since no palette reaches this --quality; a lower one may be far smaller"
        )

    return Picture(
        data=data,
        format=image.output.name,
        frame=None if quantized.frame is None else image.as_written(quantized.frame),
        size=image.source.size,
        n_frames=quantized.n_frames,
        seconds=image.source.seconds,
        usage=usage,
        report=comparison.records,
        notices=notices,
        metadata=image.source.metadata,
        settings=settings._replace(read=settings.read._replace(sampling=image.source.sampling)),  # as it was used
        plot=plot,
    )


def _too_few_colors_notices(n_colors: int, settings: ImageSettings) -> list[str]:
    """Return why a palette lists fewer colors than were asked for, if no option is the reason."""
    palette = settings.palette
    k = palette.params.k
    may_give_fewer = palette.is_plain_fit or palette.params.max_error is not None or palette.has_supplied_colors
    if k is None or n_colors >= k or may_give_fewer or palette.params.method != "kmeans":
        return []
    return [f"has only {plural(n_colors, 'color')} to list, not {k}; soft edges and transparent pixels do not count"]


def _weigh_against_input(
    picture: Picture, shortfall: str | None, image: PreparedImage, settings: ImageSettings
) -> None:
    """Pass the input's file through where that is allowed and better. Otherwise note it if the output grew."""
    source = image.source.input
    assert source.format is not None
    picture.input_size = source.size()
    if not keep.can_pass_through(image):
        return
    if settings.keep.skip_if_larger:
        keep.keep_file_unless_beaten(picture, source.read(), source.format.name, shortfall)
    elif len(picture.data) > picture.input_size and image.codec.costs:
        growth = size_change(picture.input_size, len(picture.data))
        picture.notices.append(f"the output is larger than the input, {growth}; --skip-if-larger keeps the input")
