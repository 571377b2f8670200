"""EXIF's orientation, and what else is taken from a picture's metadata."""

import numpy as np
import pytest
from helpers import decode, encoded, opened, small_photo
from PIL import ExifTags, Image

STORED = np.arange(18, dtype=np.uint8).reshape(2, 3, 3) * 9
UPRIGHT_BY_ORIENTATION = {
    1: STORED,
    2: STORED[:, ::-1],
    3: STORED[::-1, ::-1],
    4: STORED[::-1],
    5: STORED.swapaxes(0, 1),
    6: STORED[::-1].swapaxes(0, 1),
    7: STORED[::-1, ::-1].swapaxes(0, 1),
    8: STORED[:, ::-1].swapaxes(0, 1),
}


@pytest.fixture
def sideways_photo():
    """A JPEG that lies on its side, with unequal resolutions and a GPS position."""
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSLatitudeRef] = "N-secret"
    return encoded(small_photo(), "JPEG", exif=exif, dpi=(300, 150))


@pytest.mark.parametrize("orientation", UPRIGHT_BY_ORIENTATION)
@pytest.mark.parametrize("form", ["PNG", "WEBP", "TIFF"])
def test_orientation_is_applied(orientation, form):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    data = encoded(Image.fromarray(STORED), form, exif=exif, lossless=True)
    np.testing.assert_array_equal(decode(data)[0][..., :3], UPRIGHT_BY_ORIENTATION[orientation])


def test_the_resolution_is_turned_with_the_picture(run, sideways_photo):
    result = run(stdin=sideways_photo).stdout
    assert np.round(opened(result).info["dpi"]).tolist() == [150, 300]


def test_the_gps_position_is_not_passed_on(run, sideways_photo):
    assert b"secret" not in run(stdin=sideways_photo).stdout
