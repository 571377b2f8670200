"""The rule that decides whether the input is kept: of all candidates, take the smallest that is good enough."""

from typing import NamedTuple

from quantize.image.codecs.base import Encoded
from quantize.image.indexed_input import must_keep_pixels, with_own_palette
from quantize.image.picture import Picture
from quantize.image.prepared import PreparedImage
from quantize.image.quantized import PERFECT_SCORE, Quantized
from quantize.image.settings import ImageSettings

NO_GAIN = "it would not shrink"
LEAST_SAVING = 0.05  # a loss that saves a smaller share of the bytes is not made
SMALL_SAVING = f"losing detail would save under {LEAST_SAVING:.0%}"
LITTLE_GAIN = 0.9  # a lossy GIF above this share of its source's bytes may be no smaller than a lossless one


class Candidate(NamedTuple):
    """A file that could be written."""

    quantized: Quantized
    encoded: Encoded = Encoded(b"")  # empty where no one needs the image's bytes
    score: float | None = None  # SSIMULACRA2, if a quality was asked for
    worst_region: float | None = None  # the score of the worst region, if a quality was asked for
    shortfall: str | None = None  # why it is not good enough; the phrase completes "kept, as"

    @staticmethod
    def without_loss(quantized: Quantized) -> Candidate:
        """Return a result that keeps every pixel, with the scores that a quality asks for."""
        return Candidate(quantized, score=PERFECT_SCORE, worst_region=PERFECT_SCORE)

    @property
    def size(self) -> int:
        """The file's length in bytes. It is encoded now, if it has not been."""
        return len(self.encoded.data or self.quantized.encode().data)

    @property
    def lower_score(self) -> float:
        """The lower of the whole picture's score and its worst region's."""
        return min(self.reach(PERFECT_SCORE))

    def reach(self, quality: float) -> tuple[float, float]:
        """Return how far the whole picture comes towards a quality, and then how far its worst region does."""
        assert self.score is not None
        worst_region = self.score if self.worst_region is None else self.worst_region
        return min(self.score, quality), min(worst_region, quality)

    def reaches(self, quality: float) -> bool:
        return self.lower_score >= quality

    def beats(self, rival: Candidate, quality: float) -> bool:
        """Return whether this comes closer to a quality than a rival or, where they come equally close, is smaller."""
        if self.reach(quality) == rival.reach(quality):
            return self.size < rival.size
        return self.reach(quality) > rival.reach(quality)


def is_worth_its_loss(size: int, *, lossless_size: float) -> bool:
    """Return whether a file that has lost something is enough smaller than one that has not."""
    return size <= (1 - LEAST_SAVING) * lossless_size


def takes_place_of(size: int, shortfall: str | None, *, rival_size: int) -> bool:
    """Return whether a result beats a rival that is good enough and closer to the input. A tie goes to the rival."""
    return shortfall is None and size < rival_size


def is_picture_file(image: PreparedImage) -> bool:
    """Return whether the input is a picture's file, whose size can be compared with the output's."""
    return image.source.input.format is not None and not image.source.is_footage


def can_pass_through(image: PreparedImage) -> bool:
    """Return whether the input is a picture's file, which could stand for the output."""
    return is_picture_file(image) and image.input_may_stay


def keep_file_unless_beaten(picture: Picture, original: bytes, format: str, shortfall: str | None) -> None:
    """Turn a picture down in favor of the input's `original` file, unless it is smaller and has no `shortfall`."""
    if not takes_place_of(len(picture.data), shortfall, rival_size=len(original)):
        picture.pass_through(original, format, because=shortfall or NO_GAIN)


def keep_frames_unless_beaten(result: Candidate, image: PreparedImage, settings: ImageSettings) -> Candidate:
    """Return the best of a result and the ways of writing a GIF's own pixels again, so that a GIF never grows."""
    own_frames = _own_frames(image, settings)
    if own_frames is None:
        return result

    is_lossy = not result.quantized.is_exact
    has_quality = settings.search.quality is not None
    if is_lossy and must_keep_pixels(image, settings):
        if len(own_frames) <= (settings.search.max_size or len(own_frames)):
            result = result._replace(shortfall="it would lose pixels")
    elif is_lossy and has_quality:
        if not is_worth_its_loss(result.size, lossless_size=len(own_frames)):
            result = result._replace(shortfall=SMALL_SAVING)
    elif is_lossy and len(result.encoded.data) > LITTLE_GAIN * len(own_frames):
        lossless = with_own_palette(image, settings)
        if lossless is not None and lossless.is_exact:
            result = _better(result, Candidate(lossless, lossless.encode()))

    as_source = result.quantized.as_source(image.source.n_frames)
    unchanged = Candidate.without_loss(as_source) if has_quality else Candidate(as_source)
    return _better(result, unchanged._replace(encoded=Encoded(own_frames)))


def _better(result: Candidate, rival: Candidate) -> Candidate:
    if takes_place_of(result.size, result.shortfall, rival_size=rival.size):
        return result
    return rival


def _own_frames(image: PreparedImage, settings: ImageSettings) -> bytes | None:
    """Return the input without its metadata, if that file would be an answer to what the user asked for."""
    source = image.source
    if source.metadata.source_format != image.output.name or not settings.may_keep_colors:
        return None
    if settings.output.save_format is not None:  # the saved palette must be the file's
        return None
    k = settings.palette.params.k
    if k is not None and (source.palette is None or len(source.palette) > k or not source.one_palette):
        return None
    return source.file_without_metadata()
