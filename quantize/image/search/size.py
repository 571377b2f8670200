"""The search for the best picture that fits in a number of bytes.

It gives up loss as far as the knee first, and then colors. Loss past the knee is the last resort.
"""

from collections.abc import Callable

from quantize.bracket import Bracket, Trial, narrow
from quantize.errors import QuantizeError
from quantize.image.quantized import Quantized
from quantize.image.read.source_image import SourceImage
from quantize.image.search.base import MAX_LOSSY, Search
from quantize.image.settings import ImageSettings

# These three are shares of the limit.
AIM = 0.98  # each guess aims here, so that it is likely to fit
CLOSE_ENOUGH = 0.95  # a try from here up ends the search
TOO_SMALL = 0.9  # below this, one more color with more loss is worth a try

# Bytes go about as the logarithm of k. The k that follows from that is lowered twice, so that it is likely to fit.
EXPONENT_SHADE = 0.97
K_SHADE = 0.9

MAX_TRIES = 12  # in one bracket
LEAST_LOSSY_STEP = 0.05  # a smaller change of `lossy` is not worth a try
BRACKET_MARGIN = 0.1
POOR_LOSSY = 130  # with more loss than this, an animation has plain streaks


class SizeSearch(Search):
    """The cost is the file's size in bytes. A `lossy` that the user gave stays as it is."""

    def measure(self, quantized: Quantized) -> float:
        return len(quantized.encode().data)

    def prefers(self, cost: float) -> bool:
        return cost > self.best_cost

    def explore(self) -> None:
        """Make the tries. An animation that fits badly, or not at all, is told what would help."""
        remap = self.quantizer.settings.remap
        if remap.lossy_is_auto:
            self._explore(gentlest=0.0, knee=self.knee(), harshest=max(self.knee(), MAX_LOSSY))
        else:
            self._explore(gentlest=remap.lossy, knee=remap.lossy, harshest=remap.lossy)
        if not self.has_passed:
            problem = f"does not fit in {self.limit:,} bytes; the smallest that was reached is {self.best_cost:,}"
            if self.quantizer.image.is_animation:
                problem += f", so try {self._advice()}"
            raise QuantizeError(problem)
        k, lossy = next(setting for setting, cost in self.costs.items() if cost == self.best_cost)
        if self.quantizer.image.is_animation and (k < self.quantizer.max_k or lossy > POOR_LOSSY):
            notice = f"fits in {self.limit:,} bytes only with much loss; it would look better with {self._advice()}"
            self.quantizer.image.source.notices.append(notice)

    def _advice(self) -> str:
        return advice_for(self.quantizer.settings, self.quantizer.image.source)

    def _explore(self, *, gentlest: float, knee: float, harshest: float) -> None:
        """Make the tries, with these three amounts of loss as landmarks."""
        max_k = self.quantizer.max_k
        k, too_many = self._drop_colors(knee)
        if self.cost(k, knee) > self.limit:
            if self.cost(k, harshest) <= self.limit:
                self._narrow_lossy(k, fitting=harshest, too_large=knee)
            return

        if k < max_k:
            k = self._narrow_k(knee, fitting=k, too_large=too_many)
            if self.cost(k, knee) >= CLOSE_ENOUGH * self.limit:
                return

        # One more color is too large a step. So spend what is left on less loss, or take that color with more loss.
        size = self.cost(k, gentlest)
        if size > self.limit:
            self._narrow_lossy(k, fitting=knee, too_large=gentlest)
        elif k < max_k and size < TOO_SMALL * self.limit and self.cost(k + 1, harshest) <= self.limit:
            self._narrow_lossy(k + 1, fitting=harshest, too_large=knee)

    def _drop_colors(self, lossy: float) -> tuple[int, int]:
        """Return the first k that fits, or else the least that there can be, and the k that was tried before it."""
        min_k = self.quantizer.min_k
        k = earlier_k = self.quantizer.max_k
        while k > min_k and self.cost(k, lossy) > self.limit:
            exponent = EXPONENT_SHADE * self.limit / self.cost(k, lossy)
            guess = int(k**exponent * K_SHADE)
            earlier_k = k
            k = max(min_k, min(guess, k - 1))
        return k, earlier_k

    def _narrow_k(self, lossy: float, *, fitting: int, too_large: int) -> int:
        """Return a k between two that comes close under the limit."""

        def k_at(bracket: Bracket, share: float) -> float:
            low = bracket.passed.setting
            high = bracket.failed.setting
            return min(max(round(low * (high / low) ** share), low + 1), high - 1)

        def size_of(k: float) -> float:
            return self.cost(int(k), lossy)

        return int(self._narrow(size_of, fitting, too_large, setting_at=k_at, least_step=1))

    def _narrow_lossy(self, k: int, *, fitting: float, too_large: float) -> None:
        """Try amounts of loss between two, until one comes close under the limit."""

        def size_of(lossy: float) -> float:
            return self.cost(k, lossy)

        self._narrow(size_of, fitting, too_large, setting_at=Bracket.at, least_step=LEAST_LOSSY_STEP)

    def _narrow(
        self,
        size_of: Callable[[float], float],
        fitting: float,
        too_large: float,
        *,
        setting_at: Callable[[Bracket, float], float],
        least_step: float,
    ) -> float:
        def next_setting(bracket: Bracket, n_tries: int) -> float | None:
            is_close = bracket.passed.cost >= CLOSE_ENOUGH * self.limit
            # Sizes do not always fall in step with the settings, so what was taken to be too large may fit after all.
            both_fit = bracket.failed.cost <= self.limit
            if is_close or both_fit or bracket.width <= least_step or n_tries >= MAX_TRIES:
                return None
            return setting_at(bracket, bracket.share_to(AIM * self.limit, BRACKET_MARGIN))

        bracket = Bracket(passed=Trial(fitting, size_of(fitting)), failed=Trial(too_large, size_of(too_large)))
        return narrow(bracket, size_of, self.limit, next_setting).setting


def advice_for(settings: ImageSettings, source: SourceImage) -> str:
    """Return the options that would make an animation smaller, but for those that a search has lowered already."""
    framing, timing = settings.read.sampling
    if settings.keep.in_place:
        return "a lower --width"
    changes = []
    if framing.has_size or not source.can_be_lowered:
        changes.append("a lower --width and --height" if framing.height else "a lower --width")
    if timing.fps is not None or not source.can_be_lowered:
        changes.append("a lower --fps")
    return " or ".join([*changes, "a shorter --trim"])
