"""Floors under the results on the samples, so that tuning cannot slip unseen."""

from typing import NamedTuple

import numpy as np
import pytest
from helpers import MARBLE, PHOTO, POINTS, oklab_rms, rgba, sse
from PIL import Image, ImageFilter

from quantize import kmeans, reduce_image

VIEWING_BLUR = ImageFilter.GaussianBlur(1.5)  # stands for looking from a distance, where dithered colors mix


class Cost(NamedTuple):
    """What a written picture costs: its RMS Oklab error pixel by pixel and from a distance, and its bytes."""

    near: float
    far: float
    size: float


def over_gray(source):
    """Return a picture as it shows on a middle gray."""
    image = Image.fromarray(rgba(source))
    gray = Image.new("RGBA", image.size, (128, 128, 128))
    return Image.alpha_composite(gray, image).convert("RGB")


def cost_of(source, **options):
    """Reduce a picture, and measure the result."""
    data = reduce_image(source, **options).data
    before = over_gray(source)
    after = over_gray(data)
    return Cost(
        near=oklab_rms(before, after),
        far=oklab_rms(before.filter(VIEWING_BLUR), after.filter(VIEWING_BLUR)),
        size=len(data),
    )


def assert_within(cost, limit):
    assert cost.near <= limit.near
    assert cost.far <= limit.far
    assert cost.size <= limit.size


HIGH_LOSS = {"lossy": 50, "effort": "best"}

# Each limit is about 3% above what was measured with the default seed.
LIMITS = {
    "photo": (PHOTO, {}, Cost(near=1.7, far=0.491, size=107_000)),
    "photo, 16 colors": (PHOTO, {"k": 16}, Cost(near=6.1, far=1.53, size=62_700)),
    "photo, high loss": (PHOTO, HIGH_LOSS, Cost(near=1.92, far=0.6, size=78_000)),
    "photo, no dither": (PHOTO, {"k": 64, "dither": "none"}, Cost(near=1.75, far=1.09, size=78_600)),
    "photo, ordered dither": (PHOTO, {"k": 32, "dither": "ordered"}, Cost(near=4.59, far=1.1, size=79_000)),
    "photo, GIF": (PHOTO, {"format": "gif"}, Cost(near=1.72, far=0.482, size=129_600)),
    "marble": (MARBLE, {}, Cost(near=1.16, far=0.277, size=9_500)),
    "marble, 32 colors": (MARBLE, {"k": 32}, Cost(near=3.66, far=0.895, size=7_600)),
}


@pytest.mark.parametrize(("source", "options", "limit"), LIMITS.values(), ids=LIMITS)
def test_a_picture_costs_no_more_than_its_limit(source, options, limit):
    assert_within(cost_of(source, **options), limit)


def test_high_loss_costs_no_more_than_its_limit_on_average():
    """At high loss the error from a distance varies with the seed, so a mean holds it more tightly than one run can.

    Seeds 0 to 11 give 0.548 to 0.591, with a mean of 0.568 and a standard deviation of 0.012. So the limit for one run
    has to be 0.6. The mean of four runs varies half as much, and its limit is 3% above the mean of the twelve.
    """
    costs = [cost_of(PHOTO, seed=seed, **HIGH_LOSS) for seed in range(4)]
    assert_within(Cost(*np.mean(costs, axis=0)), Cost(near=1.92, far=0.585, size=78_000))


# For each k, the least SSE that 200 starts of scikit-learn's KMeans reached.
BEST_KNOWN_SSE = {5: 20156.3, 20: 6964.62, 100: 1570.39}
# For each effort, how many times that a fit may end at.
MAX_SSE_RATIO = {"fast": 1.08, "default": 1.01, "best": 1.003}


@pytest.mark.parametrize("k", BEST_KNOWN_SSE)
@pytest.mark.parametrize("effort", MAX_SSE_RATIO)
def test_the_error_on_the_points_is_near_the_best_known(k, effort):
    points = np.loadtxt(POINTS, delimiter=",", skiprows=1)
    centers = kmeans(points, k, effort=effort).centers
    assert sse(points, centers) <= MAX_SSE_RATIO[effort] * BEST_KNOWN_SSE[k]
