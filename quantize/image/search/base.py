"""What the searches for a size and for an error share: making a try, and keeping the best one."""

from abc import ABC, abstractmethod

from quantize.image.quantized import Quantized
from quantize.image.quantizer import Quantizer
from quantize.image.settings import ImageSettings

# The knee is the `lossy` past which fewer colors score better than more loss. A parse drops colors itself, so its knee
# is higher. An animation gains so little by fewer colors that its knee lies past the end of the option.
STILL_KNEE = 65.0
PARSE_KNEE = 90.0
ANIMATION_KNEE = 250.0
MAX_LOSSY = 100.0  # the end of the option


class Search(ABC):
    """Quantizes one image again and again, to find the result that best meets a limit on some cost."""

    def __init__(self, quantizer: Quantizer, limit: float) -> None:
        self.quantizer = quantizer
        self.limit = limit
        self.best: Quantized | None = None  # only this try is kept in memory
        self.best_cost = 0.0
        self.costs: dict[tuple[int, float], float] = {}  # by k and `lossy`

    @abstractmethod
    def measure(self, quantized: Quantized) -> float:
        """Return what a result costs."""

    @abstractmethod
    def explore(self) -> None:
        """Make the tries, by calling `cost` or `consider`."""

    def prefers(self, cost: float) -> bool:
        """Return whether a new try that is within the limit beats an earlier one that is too.

        Tries close in on the limit, so unless a subclass knows better, the later one does.
        """
        return True

    @property
    def has_passed(self) -> bool:
        """Whether any try was within the limit."""
        return self.best is not None and self.best_cost <= self.limit

    def run(self) -> Quantized:
        """Return the best result that is within the limit or, if there is none, the one that came closest."""
        self.explore()
        assert self.best is not None
        return self.best

    def cost(self, k: int, lossy: float) -> float:
        """Return the cost of the image with k colors and this much loss. No pair is tried twice."""
        if (k, lossy) not in self.costs:
            settings = self.quantizer.settings.with_remap(lossy=lossy, lossy_is_auto=False)
            self.costs[k, lossy] = self.cost_by(k, settings)
        return self.costs[k, lossy]

    def cost_by(self, k: int, settings: ImageSettings) -> float:
        """Return the cost of the image with k colors and any settings for the remap."""
        return self.consider(self.quantizer.quantize_with(k, settings))

    def consider(self, quantized: Quantized) -> float:
        """Return a result's cost, and keep the result if it is the best so far."""
        cost = self.measure(quantized)
        if self.has_passed:
            is_best = cost <= self.limit and self.prefers(cost)
        else:
            is_best = self.best is None or cost < self.best_cost
        if is_best:
            self.best = quantized
            self.best_cost = cost
        return cost

    def knee(self) -> float:
        """Return the `lossy` past which this image does better with fewer colors than with more loss."""
        return knee_for(self.quantizer)


def knee_for(quantizer: Quantizer) -> float:
    """Return the `lossy` past which an image does better with fewer colors than with more loss."""
    if quantizer.image.is_animation:
        return ANIMATION_KNEE
    return PARSE_KNEE if quantizer.parses() else STILL_KNEE
