"""The spaces in which colors are compared."""

import numpy as np

from quantize.arrays import Float32s, Floats, Uint8s
from quantize.image.frames import Packed
from quantize.kernels.image import palette

ALPHA_WEIGHT = 0.7  # how far opaque is from transparent, where black to white is 1

# Björn Ottosson's Oklab: from linear sRGB to cone responses, and from their cube roots to L, a and b.
_CONES = np.array(
    [
        [0.4122214708, 0.5363325363, 0.0514459929],
        [0.2119034982, 0.6806995451, 0.1073969566],
        [0.0883024619, 0.2817188376, 0.6299787005],
    ]
)
_LAB = np.array(
    [
        [0.2104542553, 0.7936177850, -0.0040720468],
        [1.9779984951, -2.4285922050, 0.4505937099],
        [0.0259040371, 0.7827717662, -0.8086757660],
    ]
)

# JPEG XL's XYB, scaled as SSIMULACRA 2 scales it: its cones, their bias, and from their cube roots to X, Y and B.
_XYB_CONES = np.array([[0.3, 0.622, 0.078], [0.23, 0.692, 0.078], [0.24342269, 0.20476744, 0.55180987]])
XYB_BIAS = 0.00379307
XYB_AXES = np.array([[7, -7, 0], [0.5, 0.5, 0], [-0.5, -0.5, 1]])


def to_linear(levels: Floats) -> Floats:
    return np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)


def from_linear(light: Floats) -> Floats:
    return np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)


class ColorSpace:
    """Three axes, lightness first, and a fourth for alpha.

    With a `bias`, the (3, 3) `axes` mix the cube roots of cone responses plus that bias. Without one, they mix sRGB
    levels from 0 to 1. The kernels read `curve`, `to_cones`, `cone_bias`, `to_axes`, `mid_gray` and `alpha_scale`.
    """

    def __init__(self, axes: Floats, bias: float | None = None, cones: Floats = _CONES) -> None:
        self.axes, self._bias, self._cones = axes, bias, cones
        levels = np.arange(256) / 255
        black, white = axes[0].sum() * (np.array([0.0, 1.0]) if bias is None else np.cbrt([bias, 1 + bias]))
        self.span = float(white - black)  # the distance from black to white
        self.curve = (levels if bias is None else to_linear(levels)).astype(np.float32)
        self.to_cones, self.to_axes = cones.astype(np.float32).ravel(), axes.astype(np.float32).ravel()
        self.cone_bias = -1 if bias is None else bias + 1e-20  # the kernel's cube root cannot take 0
        self.mid_gray, self.alpha_scale = float(black + white) / 2, ALPHA_WEIGHT * self.span

    def points(self, colors: Packed) -> Float32s:
        """The (n, 4) points of (n,) colors."""
        points = np.empty((len(colors), 4), np.float32)
        palette.convert(np.ascontiguousarray(colors), self, points)
        return points

    def colors(self, points: Floats) -> Uint8s:
        """The RGBA colors at (n, 4) points, or at (n, 3) opaque ones."""
        alpha = (
            (points[:, 3:] / self.alpha_scale).clip(1 / 255, 1) if points.shape[1] == 4 else np.ones((len(points), 1))
        )
        levels = np.einsum("ij,kj->ik", points[:, :3] / alpha + [self.mid_gray, 0, 0], np.linalg.inv(self.axes))
        if self._bias is not None:
            levels = from_linear(np.einsum("ij,kj->ik", levels**3 - self._bias, np.linalg.inv(self._cones)).clip(0, 1))
        return np.asarray(np.rint(255 * np.hstack([levels, alpha]).clip(0, 1)), np.uint8)


OKLAB = ColorSpace(100 * _LAB, bias=0)
# Oklab's cube root is infinitely steep at black, where eyes and screens are not, so it spends entries there. This
# space has a toe, and slightly less chroma, which SSIMULACRA2 and Butteraugli both favor.
PERCEPTUAL = ColorSpace(100 * _LAB * [[1], [0.85], [0.9]], bias=0.006)
# Y, X and B. B weighs more than in the metric, since a parse errs over whole areas, where a tint shows.
XYB = ColorSpace(100 * XYB_AXES[[1, 0, 2]] * [[1], [1], [1.4]], XYB_BIAS, _XYB_CONES)
# Plain sRGB distance, turned so that the first axis is gray.
SRGB = ColorSpace(255 * np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]) / np.sqrt([[3], [2], [6]]))
# Rec. 601 luma, and chroma at a lower weight. Mixes of entries average here as they do in sRGB.
LUMA = ColorSpace(100 * np.array([[0.299, 0.587, 0.114], [0.33, -0.28, -0.05], [-0.11, -0.22, 0.33]]))
# A device's colored inks are dull. More chroma keeps them out of grays, which black and white should make.
DULL_INKS = ColorSpace(LUMA.axes * [[1], [3], [3]])


def nearest_gaps(points: Floats | Float32s) -> Floats:
    """The squared distance from each of (n, axes) points to the nearest other; infinite for a lone one."""
    squares = sum((axis[:, None] - axis) ** 2 for axis in points.T)
    return np.asarray((squares + np.diag(np.full(len(points), np.inf))).min(axis=1))


def normalized_error(error: float, space: ColorSpace) -> float:
    """A squared error in a space, in units in which black to white is 100."""
    return error * (100 / space.span) ** 2
