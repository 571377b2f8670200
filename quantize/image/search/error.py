"""The search for the fewest colors whose written pixels are within an RMS error."""

from quantize.cluster.smallest_k import smallest_k
from quantize.image.quantized import Quantized
from quantize.image.search.base import Search


class ErrorSearch(Search):
    """The cost is the RMS error in the working space.

    The fit meets the limit by itself, but dithering and loss add error, so the pixels may need more colors.
    """

    def measure(self, quantized: Quantized) -> float:
        return quantized.rms_error(self.quantizer.settings.palette.space)

    def explore(self) -> None:
        first = self.quantizer.quantize()
        least_k = len(first.palette.colors)

        def attempt(k: int) -> tuple[None, float]:
            if k == least_k:
                return None, self.consider(first)
            return None, self.cost_by(k, self.quantizer.settings)

        smallest_k(attempt, least=least_k, most=self.quantizer.max_k, goal=self.limit)
