"""Choosing and applying a color transform."""

import numpy as np
import pytest
from PIL import ImageCms

from quantize import QuantizeError
from quantize.image.frames import ColorTags
from quantize.image.read.color_management import choose_transform

BT2020_PQ = bytes([9, 16, 0, 1])


def test_linear_gray_becomes_srgb():
    transform = choose_transform(ColorTags(gamma=1.0), "RGB", to_srgb=True)
    srgb_level = round(255 * (1.055 * 0.2 ** (1 / 2.4) - 0.055))  # for a fifth of white's light
    assert transform.apply_to_palette(np.uint8([[51, 51, 51, 9]])).tolist() == [[srgb_level] * 3 + [9]]


@pytest.mark.parametrize(
    "tags",
    [
        pytest.param(ColorTags(gamma=0.45455), id="gamma"),
        pytest.param(ColorTags(cicp=bytes([1, 13, 0, 1])), id="cICP"),
        pytest.param(
            ColorTags(icc_profile=ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()), id="ICC"
        ),
    ],
)
def test_tags_that_come_to_srgb_change_no_color(tags):
    assert not choose_transform(tags, "RGB", to_srgb=True).changes_colors


def test_an_hdr_still_may_keep_its_tag():
    assert choose_transform(ColorTags(cicp=BT2020_PQ), "RGB", to_srgb=False).remaining_tags.cicp == BT2020_PQ


def test_an_hdr_still_cannot_be_converted():
    with pytest.raises(QuantizeError, match="is HDR"):
        choose_transform(ColorTags(cicp=BT2020_PQ), "RGB", to_srgb=True)


def test_an_unreadable_profile_gives_way_to_the_next_tag():
    transform = choose_transform(ColorTags(icc_profile=b"nonsense", gamma=1.0), "RGB", to_srgb=False)
    assert transform.remaining_tags == ColorTags(gamma=1.0)
    assert "was ignored" in transform.notices[0]
