"""The numbers of the TIFF tags that we read, and of their values. EXIF is made of the same tags."""

from typing import Any

lazy from PIL import Image

BITS_PER_SAMPLE = 258
COMPRESSION = 259
PHOTOMETRIC = 262
STRIP_OFFSETS = 273
ORIENTATION = 274
STRIP_BYTE_COUNTS = 279
PLANAR_CONFIGURATION = 284
TILE_OFFSETS = 324
TILE_BYTE_COUNTS = 325
EXTRA_SAMPLES = 338
SAMPLE_FORMAT = 339

# Values of COMPRESSION.
UNCOMPRESSED = 1
PACKBITS = 32773

# Values of PHOTOMETRIC.
WHITE_IS_ZERO = 0
YCBCR = 6

SEPARATE_PLANES = 2  # a value of PLANAR_CONFIGURATION
SIGNED_GRAY = (2,)  # a value of SAMPLE_FORMAT, which has a number for each channel


def tags_of(image: Image.Image) -> Any:
    """Return a TIFF image's tags, as a mapping by number. Any other image has none."""
    return getattr(image, "tag_v2", {})
