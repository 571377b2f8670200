"""The entry point for reading an image."""

from quantize.image.read.base import BaseReader
from quantize.image.read.single_image import SingleImage
lazy from quantize.image.read import sequence


class SourceImage(SingleImage):
    """The frames of any image input: a file, a Pillow image, an array, or a list of those as an animation.

    `SingleImage` has the attributes and the methods. This class adds only the lists, whose reader opens each of their
    stills as a `SingleImage`.
    """

    def _memory_reader(self) -> BaseReader:
        stills = sequence.as_stills(self.input.value)
        if not stills:
            return super()._memory_reader()
        if self._still:
            stills = stills[:1]
        return sequence.Reader(stills, self._max_pixels)
