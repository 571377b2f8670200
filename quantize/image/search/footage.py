"""The search for the best size, frame rate and loss at which a video or a list of stills fits in a number of bytes.

A simple model gives the bytes of each choice. It is corrected by encoding a sample of the clip, and then by each pass
over the whole clip. Most searches end after one large pass, or after two or three small ones.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from quantize.image.constants import DEFAULT_LOSSY
from quantize.image.palette.palette import Palette
from quantize.image.prepared import PreparedImage
from quantize.image.quantized import Quantized
from quantize.image.quantizer import Quantizer
from quantize.image.read.framing import size_text
from quantize.image.read.source_image import SourceImage
from quantize.image.search.footage_choices import Choice, Choices
from quantize.image.search.footage_sample import FootageSample
from quantize.image.search.size import POOR_LOSSY, SizeSearch, advice_for
from quantize.image.settings import ImageSettings

# The model: a frame that changes all over takes USUAL_BYTES * pixels ** PIXELS_POWER bytes with no loss.
USUAL_BYTES = 12
PIXELS_POWER = 0.75  # under 1, since a smaller picture has more detail in each pixel
LOSSY_UNIT = 25  # the bytes fall as (1 + lossy / LOSSY_UNIT) ** LOSSY_POWER
LOSSY_POWER = -0.68

# These are shares of the limit.
AIM = 0.96
LAST_AIM = 0.86  # for a pass that there is no time to repeat
CLOSE_ENOUGH = 0.92
TOO_SMALL = 0.8  # below this, a clip that is small enough to be kept in memory always gets another pass
RETREAT = 0.75  # the aim falls by this with each further pass that is too large

POOR_FPS = 7  # below this, motion is so jerky that a user who has fixed the size is told to lower it

# Work is counted in plain runs.
MAX_WORK = 1.8
READING_WORK = 0.15  # of decoding the clip, which takes as long at any size and rate
MAX_PASSES = 6
MAX_SAMPLINGS = 3
NEAR_RATIO = 1.4  # a sample also serves for choices whose bytes are within this factor of its own


class _Pass(NamedTuple):
    """The whole clip, encoded in one way."""

    choice: Choice
    source: SourceImage
    quantized: Quantized
    n_bytes: int


class FootageSearch:
    """Finds the best animation that fits. It leaves the image at the size and the rate of that one."""

    def __init__(self, image: PreparedImage, settings: ImageSettings, limit: int, shared: Palette | None) -> None:
        self._image = image
        self._plain = image.source
        self._settings = settings
        self._limit = limit
        self._shared = shared
        self._sample = FootageSample(image)
        self._choices = Choices(image.source, settings, is_screen=self._sample.is_screen_recording)
        self._work = READING_WORK
        self._sampled_bytes: dict[Choice, float] = {}
        self._passed_bytes: dict[Choice, float] = {}

    def run(self) -> Quantized:
        """Return the best result. Raises QuantizeError if nothing fits."""
        self._try_samples()
        best = self._make_passes()
        if best is None:
            return self._last_resort()
        self._image.use_source(best.source)
        is_jerky = (best.choice.lower_fps or math.inf) < POOR_FPS and self._settings.read.sampling.framing.has_size
        self._tell(f" with --lossy {best.choice.lossy:.0f}", is_poor=is_jerky or best.choice.lossy > POOR_LOSSY)
        return best.quantized

    def _try_samples(self) -> None:
        """Encode the sample by the choice that seems best, until that stays about the same."""
        for _ in range(MAX_SAMPLINGS):
            choice = self._choices.best(self._within(AIM))
            distances = (abs(self._log_model(choice) - self._log_model(known)) for known in self._sampled_bytes)
            if min(distances, default=math.inf) <= math.log(NEAR_RATIO):
                return
            self._sampled_bytes[choice] = self._sample.predict_bytes(self._settings_for(choice), self._shared)
            self._work += self._pixel_share(choice) * self._sample.n_frames / self._plain.n_frames

    def _make_passes(self) -> _Pass | None:
        """Encode the whole clip until it comes close under the limit, and return the largest result that fits."""
        best = None
        for n_passes in range(MAX_PASSES):
            choice = self._choice_to_fit(n_passes) if best is None else self._choice_to_improve(best)
            if choice is None or choice in self._passed_bytes:
                break
            latest = self._encode(choice)
            if latest.n_bytes <= self._limit and (best is None or latest.n_bytes > best.n_bytes):
                best = latest
        return best

    def _choice_to_fit(self, n_passes: int) -> Choice:
        """Return what to try while nothing has fitted."""
        aim = AIM * RETREAT ** max(0, n_passes - 1)
        choice = self._choices.best(self._within(aim))
        if self._has_time_for(choice, n_passes=2):
            return choice
        return self._choices.best(self._within(min(aim, LAST_AIM)))

    def _choice_to_improve(self, best: _Pass) -> Choice | None:
        """Return what to try once a result fits, or None if there is too little to gain for the time."""
        share = best.n_bytes / self._limit
        if share >= CLOSE_ENOUGH:
            return None
        choice = self._choices.best(self._within(AIM))
        if not self._has_time_for(choice, n_passes=2):  # predictions for another rate are rough
            choice = self._choices.best_at_rate_of(best.choice, self._within(CLOSE_ENOUGH))
        if self._log_model(choice) <= self._log_model(best.choice):
            return None
        is_wasteful = share < TOO_SMALL and self._plain.cached
        return choice if is_wasteful or self._has_time_for(choice, n_passes=1) else None

    def _has_time_for(self, choice: Choice, *, n_passes: int) -> bool:
        return self._work + n_passes * self._work_of(choice) <= MAX_WORK

    def _last_resort(self) -> Quantized:
        """Return the clip at its least size and rate, with as many colors as fit."""
        sampling = self._settings_for(self._choices.harshest).read.sampling
        self._image.use_source(self._image.open_source(sampling))
        quantized = SizeSearch(Quantizer(self._image, self._settings, fixed=self._shared), self._limit).run()
        self._tell("", is_poor=False)  # that search gives its own advice
        return quantized

    def _encode(self, choice: Choice) -> _Pass:
        settings = self._settings_for(choice)
        self._image.use_source(self._image.open_source(settings.read.sampling))
        quantizer = Quantizer(self._image, settings, fixed=self._shared)
        quantized = quantizer.quantize_with(quantizer.max_k, settings)
        n_bytes = len(quantized.encode().data)
        self._passed_bytes[choice] = n_bytes
        self._work += self._work_of(choice)
        return _Pass(choice, self._image.source, quantized, n_bytes)

    def _within(self, aim: float) -> Callable[[Choice], bool]:
        """Return a test of whether a choice is predicted to take at most this share of the limit."""
        return partial(self._fits, aim * self._limit)

    def _fits(self, n_bytes: float, choice: Choice) -> bool:
        """Return whether the model, corrected by the nearest measurements, gives a choice at most so many bytes."""
        measured = self._passed_bytes or self._sampled_bytes
        nearest = [known for known in measured if known.lower_fps == choice.lower_fps] or list(measured)[-1:]
        nearest.sort(key=self._log_model)
        log_models = [self._log_model(known) for known in nearest]
        log_bytes = self._log_model(choice)
        if nearest:
            misses = np.log([measured[known] for known in nearest]) - log_models
            log_bytes += float(np.interp(log_bytes, log_models, misses))
        return log_bytes <= math.log(n_bytes)

    def _log_model(self, choice: Choice) -> float:
        """Return the logarithm of the bytes that the model gives a choice."""
        width, height = self._plain.size
        n_pixels = width * height * self._pixel_share(choice)
        frame_bytes = USUAL_BYTES * n_pixels**PIXELS_POWER * (1 + choice.lossy / LOSSY_UNIT) ** LOSSY_POWER
        return math.log(frame_bytes * (1 + self._sample.change(choice.lower_fps)))

    def _pixel_share(self, choice: Choice) -> float:
        return (choice.side / max(self._plain.size)) ** 2

    def _work_of(self, choice: Choice) -> float:
        assert self._plain.fps is not None
        frame_share = (choice.lower_fps or self._plain.fps) / self._plain.fps
        return READING_WORK + (1 - READING_WORK) * frame_share * self._pixel_share(choice)

    def _settings_for(self, choice: Choice) -> ImageSettings:
        read = self._settings.read
        sampling = read.sampling.lowered(max_side=choice.side, fps=choice.lower_fps)
        settings = self._settings._replace(read=read._replace(sampling=sampling))
        keeps_exact_frames = settings.remap.lossy_is_auto and choice.lossy <= DEFAULT_LOSSY  # as a plain run does
        return settings.with_remap(lossy=choice.lossy, lossy_is_auto=keeps_exact_frames)

    def _tell(self, about_loss: str, *, is_poor: bool) -> None:
        """Add a notice of what was chosen."""
        source = self._image.source
        notice = f"to fit in {self._limit:,} bytes, it is written at {size_text(source.size)}"
        notice += f" and {source.fps:.3g} frames a second{about_loss}"
        if is_poor:
            notice += f"; it would look better with {advice_for(self._settings, source)}"
        source.notices.append(notice)
