"""Which pictures keep every sample in place, since their numbers may mean more than colors."""

import numpy as np

from quantize.arrays import Uint8s
from quantize.image.constants import TRUSTED_SIDE
from quantize.image.frames import NO_COLORS, VISIBLE, distinct, unpack, without_hidden_color
from quantize.image.indexed_input import GLANCE_STRIDE
from quantize.image.palette.settings import PaletteSettings
from quantize.image.prepared import PreparedImage

NINE_PATCH_SUFFIX = ".9.png"  # Android reads where such a picture may stretch from its border's pixels

NORMAL_SAMPLE = 1 << 14  # pixels, which is plenty to tell a normal map by
LENGTH_SLACK = 0.1  # filtering and rounding leave a normal map's vectors this far from unit length
UNIT_SHARE = 0.9  # and at least this share of its colors are that near
# Where vectors were not normalized, they still tilt every way alike, and mostly face the viewer.
TILT_SLACK = 0.1  # the most that the median of x or y may be from 0
LEAST_FACING = 0.35  # the least median of z
MAX_AVERTED_SHARE = 0.1  # of them have a z under 0, as the dark colors of a bluish screenshot would


def reason_for_every_sample(image: PreparedImage) -> str | None:
    """Return why no sample may change, whatever the options say, or None. It completes "every sample is kept, as"."""
    if min(image.source.unscaled_size) < TRUSTED_SIDE:
        return "it is too small for its quality to be judged"
    if image.input.name.lower().endswith(NINE_PATCH_SUFFIX):
        return "it is a nine-patch image for Android"
    pixels = image.first.pixels.ravel()
    stride = (len(pixels) // NORMAL_SAMPLE) | 1  # an odd one does not fall into step with a texture's rows
    sample = pixels[::stride]
    if image.source.palette is None and is_normal_map(unpack(distinct(sample[sample >= VISIBLE]))):
        return "it looks like a normal map"
    return None


def is_normal_map(colors: Uint8s) -> bool:
    """Return whether (n, 4) distinct colors are directions: x, y and z from -1 to 1, as red, green and blue.

    Colors count once each, so that neither a map's padding nor a screenshot's background decides.
    """
    if not len(colors):
        return False
    vectors = colors[:, :3] / 127.5 - 1
    tilts = np.hypot(vectors[:, 0], vectors[:, 1])
    for heights in (vectors[:, 2], colors[:, 2] / 255):  # some bakers spend all of blue on z from 0 to 1
        is_unit = np.abs(np.hypot(tilts, heights) - 1) <= LENGTH_SLACK
        if is_unit.mean() >= UNIT_SHARE:
            return True
    x, y, z = np.sort(vectors, axis=0)[len(vectors) // 2]  # the medians
    faces_viewer = z >= LEAST_FACING and (vectors[:, 2] < 0).mean() <= MAX_AVERTED_SHARE
    leaves_out_z = not colors[:, 2].any()  # a shader then works it out from the other two
    return bool(max(abs(x), abs(y)) <= TILT_SLACK and (faces_viewer or leaves_out_z))


def has_few_colors(image: PreparedImage, settings: PaletteSettings) -> bool:
    """Return whether the picture has no more colors than were asked for, and is not to be scaled."""
    if image.source.is_scaled:
        return False
    if image.source.palette is not None and settings.params.k is None:
        return True
    return has_at_most(image, settings.k)


def has_at_most(image: PreparedImage, n_colors: int) -> bool:
    """Return whether all the frames together have at most so many colors. Every transparent pixel has the same one."""
    colors = NO_COLORS
    for frame in image.frames():
        for pixels in (frame.pixels[::GLANCE_STRIDE], frame.pixels):
            found = without_hidden_color(distinct(pixels.ravel()))
            colors = distinct(np.append(colors, found))
            if len(colors) > n_colors:
                return False
    return True
