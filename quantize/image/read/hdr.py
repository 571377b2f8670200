"""HDR video as sRGB, since that is what phones film. The curves and levels are those of ITU-R BT.2100 and BT.2408."""

import numpy as np
from PIL.ImageFilter import Color3DLUT

from quantize.arrays import Floats
from quantize.image.color import from_linear
from quantize.image.read.color_management import to_srgb_light

PQ, HLG = 16, 18  # transfer codes of ITU-T H.273
WHITE_NITS = 203  # a sheet of paper
KNEE = 0.6  # of white. Light is kept up to here, and rolls off above, so that highlights keep some detail
TABLE_SIDE = 52  # a step of 5 levels; the table is interpolated


def tone_map(transfer: int, primaries: int) -> Color3DLUT:
    """A filter from a full-range HDR signal to sRGB."""
    signal = np.indices((TABLE_SIDE,) * 3).reshape(3, -1)[::-1].T / (TABLE_SIDE - 1)
    nits = _pq_nits(signal) if transfer == PQ else _hlg_nits(signal)
    light = to_srgb_light(nits / WHITE_NITS, primaries).clip(0)
    # Each channel alone: a ratio to the largest would have a crease along the grays, where the table then ripples.
    rolled = np.minimum(light, 1 - (1 - KNEE) * np.exp((KNEE - light.clip(KNEE)) / (1 - KNEE)))
    return Color3DLUT(TABLE_SIDE, from_linear(rolled).astype(np.float32).ravel())


def _pq_nits(signal: Floats) -> Floats:
    root = signal ** (1 / 78.84375)
    return np.asarray(10_000 * ((root - 0.8359375).clip(0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125))


def _hlg_nits(signal: Floats) -> Floats:
    """As on a display of 1,000 nits."""
    scene = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
    return np.asarray(1000 * scene * (scene @ [0.2627, 0.678, 0.0593])[:, None] ** 0.2)
