"""Tone mapping of HDR video to sRGB, since HDR is what phones film.

The curves and the levels are those of ITU-R BT.2100 and BT.2408. A nit is a candela for each square meter.
"""

import numpy as np
from PIL.ImageFilter import Color3DLUT

from quantize.arrays import Floats
from quantize.image.color import from_linear
from quantize.image.read.color_spaces import BT2020_PRIMARIES, CHROMATICITIES, PQ_TRANSFER, to_srgb_matrix

WHITE_NITS = 203  # a sheet of paper
KNEE = 0.6  # a share of white. Light is kept up to here, and rolls off above, so that highlights keep some detail
TABLE_SIDE = 52  # a step of 5 levels; the table is interpolated

# The perceptual quantizer's constants, under BT.2100's names.
PQ_M1 = 0.1593017578125
PQ_M2 = 78.84375
PQ_C1 = 0.8359375
PQ_C2 = 18.8515625
PQ_C3 = 18.6875
PQ_PEAK_NITS = 10_000

# Those of hybrid log-gamma.
HLG_A = 0.17883277
HLG_B = 0.28466892
HLG_C = 0.55991073
HLG_PEAK_NITS = 1000  # of the display that is assumed
HLG_EXTRA_GAMMA = 0.2  # on such a display, the system gamma is 1.2
BT2020_LUMINANCES = (0.2627, 0.678, 0.0593)  # of red, green and blue


def tone_map(transfer: int, primaries: int) -> Color3DLUT:
    """Return a Pillow filter from full-range HDR signals to sRGB.

    The arguments are codes of ITU-T H.273. Primaries that we do not know are taken to be BT.2020's.
    """
    blues, greens, reds = np.indices((TABLE_SIDE, TABLE_SIDE, TABLE_SIDE)).reshape(3, -1)  # red changes fastest
    signals = np.array([reds, greens, blues]).T / (TABLE_SIDE - 1)
    nits = _pq_nits(signals) if transfer == PQ_TRANSFER else _hlg_nits(signals)
    matrix = to_srgb_matrix(CHROMATICITIES.get(primaries, CHROMATICITIES[BT2020_PRIMARIES]))
    light = ((nits / WHITE_NITS) @ matrix.T).clip(0)
    table = from_linear(_rolled_off(light))
    return Color3DLUT(TABLE_SIDE, table.astype(np.float32).ravel())


def _rolled_off(light: Floats) -> Floats:
    """Return light with all that lies above the knee squeezed in below 1.

    Each channel is taken alone. A ratio to the largest would have a crease along the grays, and the table would ripple
    there.
    """
    headroom = 1 - KNEE
    share_left = np.exp((KNEE - light.clip(KNEE)) / headroom)
    return np.asarray(np.minimum(light, 1 - headroom * share_left))


def _pq_nits(signals: Floats) -> Floats:
    """Return the light of (n, 3) signals of the perceptual quantizer."""
    root = signals ** (1 / PQ_M2)
    ratio = (root - PQ_C1).clip(0) / (PQ_C2 - PQ_C3 * root)
    return np.asarray(PQ_PEAK_NITS * ratio ** (1 / PQ_M1))


def _hlg_nits(signals: Floats) -> Floats:
    """Return the light of (n, 3) signals of hybrid log-gamma, which is a square root up to 0.5, and then a log."""
    dark = signals**2 / 3
    bright = (np.exp((signals - HLG_C) / HLG_A) + HLG_B) / 12
    scene_light = np.where(signals <= 0.5, dark, bright)
    luminances = scene_light @ np.array(BT2020_LUMINANCES)
    return np.asarray(HLG_PEAK_NITS * scene_light * luminances[:, None] ** HLG_EXTRA_GAMMA)
