"""Reading images: from a file, or an image in memory, to a stream of upright RGBA frames.

The rest of the library uses `source_image.SourceImage`. It opens a reader for the input's format, and then converts,
turns and scales the frames that the reader gives.

To add a format:

1. Write a module here with a class `Reader`, which is made as `Reader(file, max_pixels)`. If Pillow reads the format,
   extend `pillow_reader.PillowReader`, as `webp.py` does. Otherwise extend `base.BaseReader`, as `gif.py` does.
2. Add a line to `quantize.formats.INPUT_FORMATS`, with the module's name and the bytes that such a file begins with.
"""

import sys  # BRIDGE
from types import ModuleType  # BRIDGE

from quantize.image.read import single_image as _single  # BRIDGE
from quantize.image.read.opening import file_reader as file_reader  # BRIDGE
from quantize.image.read.source_image import SourceImage as SourceImage  # BRIDGE

_forward = property(lambda _: _single.CACHED_PIXELS, lambda _, n: setattr(_single, "CACHED_PIXELS", n))  # BRIDGE
sys.modules[__name__].__class__ = type("Bridge", (ModuleType,), {"CACHED_PIXELS": _forward})  # BRIDGE
