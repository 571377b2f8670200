"""The smallest file that reaches a quality, of all the ways of writing a picture that its options allow.

Those are a palette, true color with rounded residuals, a codec's own lossy mode, and no loss at all. An animation
has only the first and the last.
"""

import math

from quantize.image import keep
from quantize.image.frames import pack
from quantize.image.indexed_input import with_own_palette
from quantize.image.keep import Candidate
from quantize.image.measure.worst_region import DistanceMeter
from quantize.image.quantized import PERFECT_SCORE, Quantized
from quantize.image.quantizer import Quantizer
from quantize.image.search.dials import Dial, LossyModeDial, PaletteDial, ResidualDial, can_be_judged
from quantize.image.search.quality import QualitySearch
from quantize.image.true_color import TrueColorWriter
lazy from quantize.image.true_color_animation import TrueColorAnimator

# A file's bytes go about as this power of its score's shortfall from 100. So one try tells what a search would end at.
BYTES_POWER = -0.55
PROMISING = 1.1  # a search is run if it should end within this factor of the smallest file so far
LOSSLESS_REACH = 0.7  # a picture without loss is never under this share of the size that a quick trial gives


def smallest_with_quality(quantizer: Quantizer, quality: float) -> Candidate:
    """Return the smallest result that reaches a quality or, if there is none, the one that comes closest."""
    image = quantizer.image
    settings = quantizer.settings
    writer = _true_color_writer(quantizer)

    lossless = None
    if image.source.palette is not None and settings.may_keep_colors:
        lossless = _if_exact(with_own_palette(image, settings))
    if lossless is None and writer is not None and quality == PERFECT_SCORE and not _has_exact_palette(quantizer):
        lossless = _if_exact(writer.without_loss())
    if lossless is not None and quality == PERFECT_SCORE:
        return lossless

    still_writer = writer if isinstance(writer, TrueColorWriter) else None
    lossless_size = math.inf if lossless is None else lossless.size
    result = _best_with_loss(quantizer, still_writer, quality, lossless_size=lossless_size)
    is_good = result.reaches(quality)
    if (
        lossless is None
        and writer is not None
        and not (is_good and writer.is_roughly_over(result.size / LOSSLESS_REACH))
    ):
        lossless = _if_exact(writer.without_loss())
    if lossless is None or (is_good and keep.is_worth_its_loss(result.size, lossless_size=lossless.size)):
        return result
    return lossless


def _true_color_writer(quantizer: Quantizer) -> TrueColorWriter | TrueColorAnimator | None:
    """Return what makes the picture without a palette, if its format and its options allow that."""
    image = quantizer.image
    settings = quantizer.settings
    if not settings.search.may_be_true_color or image.codec.encode_true_color is None:
        return None
    return TrueColorAnimator(image, settings) if image.is_animation else TrueColorWriter(image, settings)


def _if_exact(quantized: Quantized | None) -> Candidate | None:
    if quantized is None or not quantized.is_exact:
        return None
    return Candidate.without_loss(quantized)


def _has_exact_palette(quantizer: Quantizer) -> bool:
    palette = quantizer.palette(quantizer.max_k)
    return palette is not None and palette.exact


def _best_with_loss(
    quantizer: Quantizer, writer: TrueColorWriter | None, quality: float, *, lossless_size: float
) -> Candidate:
    """Return the best result of all the searches. `lossless_size` is as in `QualitySearch`."""
    image = quantizer.image
    meter = None if image.is_animation else DistanceMeter(pack(image.first.source.pixels))
    palette_dial = PaletteDial(quantizer)
    dials = [palette_dial] if writer is None else [palette_dial, *_true_color_dials(quantizer, writer)]
    searches = [QualitySearch(dial, quality, meter, lossless_size) for dial in dials]

    best = None
    suits_palette = quantizer.parses() and image.first.texture.graphic  # it serves best there, if it serves at all
    if len(searches) == 1 or suits_palette:
        best = searches.pop(0).run()
        if best.reaches(quality):
            return best
    may_keep_input = quantizer.settings.keep.skip_if_larger and keep.can_pass_through(image)
    return _best_of(searches, quality, best, kept_size=image.source.input.size() if may_keep_input else math.inf)


def _true_color_dials(quantizer: Quantizer, writer: TrueColorWriter) -> list[Dial]:
    """Return the ways of writing a still in true color with loss."""
    image = quantizer.image
    remap = quantizer.settings.remap
    forbids_loss = remap.lossy == 0 and not remap.lossy_is_auto
    if forbids_loss or not can_be_judged(image):
        return []
    if image.codec.encode_lossy is None or image.first.texture.graphic:  # a lossy mode keeps no flat area exact
        return [ResidualDial(writer)]
    return [LossyModeDial(writer), ResidualDial(writer)]


def _best_of(searches: list[QualitySearch], quality: float, best: Candidate | None, *, kept_size: float) -> Candidate:
    """Return the best result of some searches, the likeliest first. Those that cannot win are left at one try.

    `kept_size` is the bytes of the input if it would be kept in place of a larger result, or else infinity.
    """

    def likely_size(search: QualitySearch) -> float:
        first = search.first_try()
        assert first.score is not None
        shortfall_ratio = (PERFECT_SCORE - quality + 1) / (PERFECT_SCORE - first.score + 1)
        return float(first.quantized.estimated_size() * shortfall_ratio**BYTES_POWER)

    likely_sizes = {search: likely_size(search) for search in searches}
    for search in sorted(searches, key=likely_sizes.__getitem__):
        if best is not None:
            size_to_beat = min(best.size, kept_size) if best.reaches(quality) else kept_size
            if likely_sizes[search] > PROMISING * size_to_beat:
                break
        result = search.run()
        if best is None or result.beats(best, quality):
            best = result
    assert best is not None
    return best
