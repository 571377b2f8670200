"""Floors under the results on the samples, so that tuning cannot slip unseen."""

import numpy as np
import pytest
from helpers import MARBLE, PHOTO, POINTS, oklab, rgba, sse
from PIL import Image, ImageFilter

from quantize import kmeans, reduce_image


def errors(source, result):
    """The RMS Oklab error over gray: pixel by pixel, and from a distance."""
    gray = Image.new("RGBA", rgba(source).shape[1::-1], (128, 128, 128))
    pair = [Image.alpha_composite(gray, Image.fromarray(rgba(image))).convert("RGB") for image in (source, result)]
    views = (pair, [image.filter(ImageFilter.GaussianBlur(1.5)) for image in pair])
    return [np.sqrt(((oklab(one) - oklab(other)) ** 2).sum(axis=2).mean()) for one, other in views]


# The two errors and the bytes, each 3% above what was measured.
PICTURES = [
    (PHOTO, {}, 1.7, 0.491, 113_300),
    (PHOTO, {"k": 16}, 6.1, 1.53, 62_700),
    (PHOTO, {"lossy": 50, "effort": "best"}, 1.92, 0.6, 78_000),
    (PHOTO, {"k": 64, "dither": "none"}, 1.75, 1.09, 78_600),
    (PHOTO, {"k": 32, "dither": "ordered"}, 4.59, 1.1, 79_000),
    (PHOTO, {"format": "gif"}, 1.72, 0.482, 129_600),
    (MARBLE, {}, 1.16, 0.277, 9_500),
    (MARBLE, {"k": 32}, 3.66, 0.895, 7_600),
]


@pytest.mark.parametrize(("source", "options", "near", "far", "size"), PICTURES)
def test_pictures_are_no_worse_and_no_larger(source, options, near, far, size):
    data = reduce_image(source, **options).data
    assert np.less_equal([*errors(source, data), len(data)], [near, far, size]).all()


# The least SSE that 200 starts of scikit-learn's KMeans reached, and how far above it each effort may end.
@pytest.mark.parametrize(("k", "reference"), [(5, 20156.3), (20, 6964.62), (100, 1570.39)])
@pytest.mark.parametrize(("effort", "margin"), [("fast", 1.08), ("default", 1.01), ("best", 1.003)])
def test_the_error_on_the_points_is_near_the_best_known(k, reference, effort, margin):
    points = np.loadtxt(POINTS, delimiter=",", skiprows=1)
    assert sse(points, kmeans(points, k, effort=effort).centers) <= margin * reference
