import pytest
from helpers import PHOTO, opened, rgba
from remap_helpers import median_cut


@pytest.fixture(scope="session")
def photo():
    """A part of a photograph, as (96, 128, 4) pixels."""
    pixels = rgba(opened(PHOTO).crop((160, 60, 288, 156)))
    pixels.flags.writeable = False
    return pixels


@pytest.fixture(scope="session")
def photo_palette(photo):
    return median_cut(photo, 32)
