"""The spaces in which colors are compared.

In each, a color is a point on four axes: lightness, two of chroma, and alpha.
"""

import numpy as np

from quantize.arrays import Float32s, Floats, Uint8s
from quantize.image.frames import OPAQUE, Packed
from quantize.kernels.image import palette as kernel

WHITE = 100  # errors from different spaces are compared in units in which black to white is this far
ALPHA_WEIGHT = 0.7  # how far opaque is from transparent, where black to white is 1
GRAY_CHROMA = 2  # in Oklab x 100; about the least that is seen as a hue
NO_CUBE_ROOT = -1  # the `cone_bias` that tells the kernels that a space has no cones
LEAST_CONE_BIAS = 1e-20  # the kernels' cube root cannot take 0

# Björn Ottosson's Oklab: from linear sRGB to cone responses, and from their cube roots to L, a and b.
_OKLAB_CONES = np.array(
    [
        [0.4122214708, 0.5363325363, 0.0514459929],
        [0.2119034982, 0.6806995451, 0.1073969566],
        [0.0883024619, 0.2817188376, 0.6299787005],
    ]
)
_OKLAB_AXES = np.array(
    [
        [0.2104542553, 0.7936177850, -0.0040720468],
        [1.9779984951, -2.4285922050, 0.4505937099],
        [0.0259040371, 0.7827717662, -0.8086757660],
    ]
)

# JPEG XL's XYB, scaled as SSIMULACRA 2 scales it: its cones, their bias, and from their cube roots to X, Y and B.
_XYB_CONES = np.array(
    [
        [0.3, 0.622, 0.078],
        [0.23, 0.692, 0.078],
        [0.24342269, 0.20476744, 0.55180987],
    ]
)
_XYB_BIAS = 0.00379307
XYB_AXES = np.array(
    [
        [7, -7, 0],
        [0.5, 0.5, 0],
        [-0.5, -0.5, 1],
    ]
)

# From sRGB levels to Rec. 601 luma, and to chroma at a lower weight.
_LUMA_AXES = np.array(
    [
        [0.299, 0.587, 0.114],
        [0.33, -0.28, -0.05],
        [-0.11, -0.22, 0.33],
    ]
)

# From sRGB levels to gray and two axes at right angles to it. These are yet to be divided by their lengths.
_GRAY_FIRST_AXES = np.array(
    [
        [1, 1, 1],
        [1, 0, -1],
        [1, -2, 1],
    ]
)


def to_linear(levels: Floats) -> Floats:
    """Return the linear light of sRGB levels, by the standard's curve. Both are from 0 to 1."""
    return np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)


def from_linear(light: Floats) -> Floats:
    """Return the sRGB levels of linear light, by the standard's curve. Both are from 0 to 1."""
    return np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)


class ColorSpace:
    """A way to turn RGBA colors into points, and back.

    A point is measured from mid-gray and scaled by its opacity, so all transparent colors are the same point.
    """

    span: float  # the distance from black to white

    # What the kernels read
    curve: Float32s  # (256,) what each 8-bit level stands for, from 0 to 1
    to_cones: Float32s  # (9,) a matrix, row by row
    cone_bias: float
    to_axes: Float32s  # (9,) a matrix, row by row
    mid_gray: float  # the lightness halfway between black and white
    alpha_scale: float  # where opaque colors lie on the axis of alpha

    def __init__(self, axes: Floats, *, cones: Floats | None = None, bias: float = 0) -> None:
        """`axes` and `cones` are (3, 3) matrices.

        With `cones`, which mix linear light, the axes mix the cube roots of the cone responses plus `bias`. Without,
        they mix sRGB levels from 0 to 1.
        """
        self.axes = axes
        self._cones = cones
        self._bias = bias
        self.to_axes = axes.astype(np.float32).ravel()

        levels = np.arange(256) / 255
        if cones is None:
            self.curve = levels.astype(np.float32)
            self.to_cones = np.eye(3, dtype=np.float32).ravel()
            self.cone_bias = NO_CUBE_ROOT
            ends = np.array([0.0, 1.0])
        else:
            self.curve = to_linear(levels).astype(np.float32)
            self.to_cones = cones.astype(np.float32).ravel()
            self.cone_bias = bias + LEAST_CONE_BIAS
            ends = np.cbrt([bias, 1 + bias])

        black, white = axes[0].sum() * ends
        self.span = float(white - black)
        self.mid_gray = float(black + white) / 2
        self.alpha_scale = ALPHA_WEIGHT * self.span

    def points(self, colors: Packed) -> Float32s:
        """Return the (n, 4) points of (n,) colors."""
        points = np.empty((len(colors), 4), np.float32)
        kernel.convert(np.ascontiguousarray(colors), self, points)
        return points

    def colors(self, points: Floats) -> Uint8s:
        """Return the (n, 4) RGBA colors at (n, 4) points, or at (n, 3) opaque ones. Alpha is at least 1."""
        if points.shape[1] == 4:
            opacity = (points[:, 3:] / self.alpha_scale).clip(1 / 255, 1)
        else:
            opacity = np.ones((len(points), 1))
        opaque_points = points[:, :3] / opacity + [self.mid_gray, 0, 0]
        levels = _undo(self.axes, opaque_points)
        if self._cones is not None:
            cone_responses = levels**3 - self._bias
            light = _undo(self._cones, cone_responses)
            levels = from_linear(light.clip(0, 1))
        channels = np.hstack([levels, opacity]).clip(0, 1)
        return np.asarray(np.rint(255 * channels), np.uint8)


def _undo(matrix: Floats, rows: Floats) -> Floats:
    """Return the (n, 3) vectors that a (3, 3) matrix turns into these rows."""
    return np.asarray(np.einsum("ij,kj->ik", rows, np.linalg.inv(matrix)))


def _weighted(axes: Floats, weights: tuple[float, float, float]) -> Floats:
    """Return (3, 3) axes, each times its weight."""
    return axes * np.array(weights)[:, None]


OKLAB = ColorSpace(WHITE * _OKLAB_AXES, cones=_OKLAB_CONES)

# Oklab's cube root is infinitely steep at black, where eyes and screens are not, so it wastes palette entries on
# dark colors. The bias here flattens that curve. This space also has slightly less chroma, which SSIMULACRA2 and
# Butteraugli both favor.
PERCEPTUAL = ColorSpace(_weighted(WHITE * _OKLAB_AXES, (1, 0.85, 0.9)), cones=_OKLAB_CONES, bias=0.006)

# For fitting a palette that is not dithered. The slight bias leaves Oklab as it is but for the darkest levels, where
# #010101 would otherwise be as far from black as #808080 is from #949494, and get an entry of its own.
SOFT_BLACK_OKLAB = ColorSpace(WHITE * _OKLAB_AXES, cones=_OKLAB_CONES, bias=0.001)

# In pixel art no neighbor makes up for a pixel's wrong hue, so chroma counts for more.
PIXEL_ART = ColorSpace(_weighted(WHITE * _OKLAB_AXES, (1, 1.5, 1.5)), cones=_OKLAB_CONES, bias=0.008)

# The axes are in the order Y, X, B. B weighs more than in the metric, since remap/parse.py, which uses this space,
# may give a whole area one wrong color, and a tint shows there.
XYB = ColorSpace(_weighted(100 * XYB_AXES[[1, 0, 2]], (1, 1, 1.4)), cones=_XYB_CONES, bias=_XYB_BIAS)

# Plain sRGB distance in 8-bit levels, turned so that the first axis is gray.
SRGB = ColorSpace(255 * _GRAY_FIRST_AXES / np.sqrt([[3], [2], [6]]))

# Luma and chroma, linear in sRGB's levels, so that a dithered mix of entries has the same mean in both spaces.
LUMA = ColorSpace(WHITE * _LUMA_AXES)

# A device's colored inks are dull. More chroma keeps them out of grays, which black and white should make.
DULL_INKS = ColorSpace(_weighted(LUMA.axes, (1, 3, 3)))


def nearest_gaps(points: Floats | Float32s) -> Floats:
    """Return the squared distance from each of (n, axes) points to the nearest other. A lone point's is infinite."""
    squares = sum((axis[:, None] - axis) ** 2 for axis in points.T)
    not_itself = np.diag(np.full(len(points), np.inf))
    return np.asarray((squares + not_itself).min(axis=1))


def grayness(colors: Packed) -> Floats:
    """Return how gray each of (n,) colors looks: 1 if it has no chroma, and about 0 once it has a plain hue."""
    _, a, b, _ = OKLAB.points(colors | OPAQUE).T.astype(np.float64)
    return np.asarray(np.exp(-(a * a + b * b) / GRAY_CHROMA**2))


def normalized_error(error: float, space: ColorSpace) -> float:
    """Return a squared error of a space in units in which black to white is 100."""
    return error * (WHITE / space.span) ** 2
