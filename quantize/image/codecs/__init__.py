"""Writing images: from indexed frames to the bytes of a file.

To add a format:

1. Write a module here, named as the format is, with a `CODEC`. That is a `base.Codec`, which says what the format can
   hold and has the function that encodes it. `bin.py` is the shortest, and `webp.py` shows an animation.
2. Add a line to `quantize.formats.OUTPUT_FORMATS`, with that name and the format's extensions.
"""

from quantize.image.codecs.base import Codec as Codec  # BRIDGE
from quantize.image.codecs.base import Encoded as Encoded  # BRIDGE
from quantize.image.codecs.base import Hints as Hints  # BRIDGE
from quantize.image.codecs.base import codec_for as codec_for  # BRIDGE
from quantize.image.codecs.costs import NO_COSTS  # BRIDGE
from quantize.image.codecs.costs import BitCosts as BitCosts  # BRIDGE

FREE = NO_COSTS  # BRIDGE
