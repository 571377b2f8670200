"""Tone mapping of HDR video."""

import numpy as np
import pytest
from helpers import video
from image_read_helpers import BT2020, patch_colors, yuv_frame

from quantize import reduce_image

# Codes of ITU-T H.273.
BT2020_CODE = 9
PQ = 16
HLG = 18


@pytest.mark.parametrize(("transfer", "gray_card", "paper"), [(PQ, 0.38, 0.58), (HLG, 0.38, 0.75)])
def test_hdr_keeps_the_levels_of_bt_2408(transfer, gray_card, paper):
    """`gray_card` and `paper` are the signals for 26 and 203 nits."""

    def tag(stream):
        stream.codec_context.colorspace = BT2020_CODE
        stream.codec_context.color_primaries = BT2020_CODE
        stream.codec_context.color_trc = transfer

    patches = np.array([[0, gray_card, paper], [1, 1, 1]])
    signals = patches.repeat(32, axis=0).repeat(32, axis=1)
    frame = yuv_frame(255 * np.dstack([signals, signals, signals]), BT2020)
    data = video([frame], layout="yuv444p", prepare=tag)
    colors = patch_colors(reduce_image(data).data)
    assert np.abs(colors[:4] - [[0], [100], [238], [255]]).max() <= 5
