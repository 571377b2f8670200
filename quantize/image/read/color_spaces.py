"""The codes by which ITU-T H.273 names color spaces, and the matrix from any primaries to sRGB's."""

from typing import NamedTuple

import numpy as np

from quantize.arrays import Floats

Chromaticity = tuple[float, ...]  # x and y of white, red, green and blue

UNSPECIFIED = 2  # among the codes for primaries, transfer curves and matrices alike

# The codes for primaries.
SRGB_PRIMARIES = 1  # which are BT.709's too
PAL_PRIMARIES = 5
NTSC_PRIMARIES = 6
BT2020_PRIMARIES = 9
DISPLAY_P3_PRIMARIES = 12

CHROMATICITIES: dict[int, Chromaticity] = {
    SRGB_PRIMARIES: (0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06),
    PAL_PRIMARIES: (0.3127, 0.329, 0.64, 0.33, 0.29, 0.6, 0.15, 0.06),
    NTSC_PRIMARIES: (0.3127, 0.329, 0.63, 0.34, 0.31, 0.595, 0.155, 0.07),
    BT2020_PRIMARIES: (0.3127, 0.329, 0.708, 0.292, 0.17, 0.797, 0.131, 0.046),
    DISPLAY_P3_PRIMARIES: (0.3127, 0.329, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06),
}
SRGB_CHROMATICITY = CHROMATICITIES[SRGB_PRIMARIES]

# The codes for transfer curves.
SRGB_TRANSFER = 13
PQ_TRANSFER = 16
HLG_TRANSFER = 18
HDR_TRANSFERS = (PQ_TRANSFER, HLG_TRANSFER)

# The exponent of each curve that we can convert. None stands for sRGB's curve.
GAMMAS = {
    1: None,  # BT.709
    4: 2.2,
    5: 2.8,
    6: None,  # BT.601
    8: 1.0,
    SRGB_TRANSFER: None,
    14: None,  # BT.2020 in 10 bits
    15: None,  # BT.2020 in 12 bits
}

RGB_MATRIX = 0  # the matrix code of samples that are RGB, and not luma and chroma

_XYZ_TO_BRADFORD_CONES = np.array(
    [
        [0.8951, 0.2664, -0.1614],
        [-0.7502, 1.7135, 0.0367],
        [0.0389, -0.0685, 1.0296],
    ]
)


class Cicp(NamedTuple):
    """The four codes that name a color space. As `bytes`, they are `ColorTags.cicp`."""

    primaries: int
    transfer: int
    matrix: int = RGB_MATRIX
    full_range: int = 1


def to_srgb_matrix(chromaticity: Chromaticity) -> Floats:
    """Return the (3, 3) matrix from linear RGB in these primaries to linear sRGB. It keeps white as white."""
    return np.asarray(np.linalg.solve(_to_cones_matrix(SRGB_CHROMATICITY), _to_cones_matrix(chromaticity)))


def _to_cones_matrix(chromaticity: Chromaticity) -> Floats:
    """Return the (3, 3) matrix from linear RGB to Bradford's cone responses, with white at (1, 1, 1)."""
    x, y = np.reshape(chromaticity, (4, 2)).T
    xyz = np.array([x / y, np.ones(4), (1 - x - y) / y])  # a column for each color, at a luminance of 1
    cones = _XYZ_TO_BRADFORD_CONES @ xyz
    white = cones[:, 0]
    primaries = cones[:, 1:]
    amounts_in_white = np.linalg.solve(primaries, white)
    return np.asarray(primaries * amounts_in_white / white[:, None])
