"""The figures by which `compare` ranks the methods for an image."""

from quantize.compare import Comparison
from quantize.image.keep import Candidate
from quantize.image.palette.fit import PaletteFitter
from quantize.image.palette.palette import Palette
from quantize.image.prepared import PreparedImage
from quantize.image.settings import ImageSettings


def add_comparison_figures(comparison: Comparison[Candidate], image: PreparedImage, settings: ImageSettings) -> None:
    """Add to each method's record the error of its fit, and the score of its picture."""
    for record, result in zip(comparison.records, comparison.results.values(), strict=True):
        record["fit_error"] = _fit_error(result.quantized.palette, image, settings.with_method(record["method"]))
        if "ssimulacra2" not in record:
            record["ssimulacra2"] = result.quantized.score()


def _fit_error(palette: Palette, image: PreparedImage, settings: ImageSettings) -> float:
    """Return the weighted mean squared distance from an image's colors to the centers of the settings' method.

    `palette` is what that method gave the image. Its own clustering would not do, since k-means alone first sets some
    entries aside for thin lines. So the colors are clustered again, and every method has as many centers to place.
    """
    if palette.fit is None:  # no color had to be clustered
        return palette.error
    fitter = PaletteFitter(image.histogram(), settings.palette._replace(favors_details=False), for_mixes=False)
    search_chose_k = settings.search.quality is not None or settings.search.max_size is not None
    if search_chose_k:
        untuned = fitter.fit_k(max(len(palette.colors), fitter.min_k))
    else:
        untuned = fitter.fit()
    if untuned.fit is None:
        return untuned.error
    return untuned.fit.error / float(untuned.fit.tally.weights.sum())
