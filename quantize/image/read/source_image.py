"""The entry point for reading an image."""

from quantize.image.read.base import BaseReader
from quantize.image.read.single_image import SingleImage
lazy from quantize.image.read import sequence


class SourceImage(SingleImage):
    """The frames of any image input: a file, a Pillow image, an array, or a list of those as an animation.

    `SingleImage` has the attributes and the methods. This class adds only the lists, whose reader opens each of their
    stills as a `SingleImage`.
    """

    _list_reader: BaseReader | None = None  # it is kept for every pass, since making it opens all the stills

    def _memory_reader(self) -> BaseReader:
        if self._list_reader is not None:
            return self._list_reader
        stills = sequence.as_stills(self.input.value)
        if not stills:
            return super()._memory_reader()
        if self._still:
            stills = stills[:1]
        self._list_reader = sequence.Reader(stills, self._max_pixels)
        return self._list_reader
