"""What reducing an image gives."""

import io
import os
from collections.abc import Callable
from dataclasses import dataclass, field

from PIL import Image

from quantize import formats, outputs
from quantize.arrays import Uint8s
from quantize.compare import Record
from quantize.errors import QuantizeError
from quantize.image.frames import IndexedFrame, Metadata
from quantize.image.options import ImageOptions
from quantize.image.palette.usage import PaletteUsage
lazy from quantize.image.pillow_image import PalettedImage

NO_GAIN = "it would not shrink"


@dataclass(eq=False)
class Picture:
    data: bytes = field(repr=False)  # what the command would write: the image, or what `emit` asked for
    format: str  # of `data`
    frame: IndexedFrame | None = field(repr=False)  # the only one, or the first; None if no palette was made
    n_frames: int
    usage: PaletteUsage = field(repr=False)  # by index
    report: list[Record]  # a record for each method that was run
    notices: list[str]
    metadata: Metadata = field(repr=False)
    options: ImageOptions = field(repr=False)
    plot: bytes | None = field(default=None, repr=False)
    input_size: int | None = None  # in bytes, if the input was a file
    passed_through: bool = False  # `data` is the input as it came, by `skip_if_larger` or `in_place`
    passed_because: str = ""
    exact_because: str = ""  # why a run in place had to keep every sample
    replaces: bytes | None = field(default=None, repr=False)  # in place: the file as it was when it was read
    # Reduces the same source again, for a file whose extension names another format.
    reduce_for: Callable[[str], Picture] | None = field(default=None, repr=False)

    def pass_through(self, data: bytes, format: str, because: str) -> None:
        """Turn the result down, and let the input's own `data` stand for it."""
        self.data, self.format = data, format
        self.passed_through, self.passed_because = True, because
        for record in self.report:
            record["passed_through"] = True

    @property
    def palette(self) -> Uint8s:
        """(entries, 4) RGBA: by index or, for a table alone, in the table's order."""
        return self.table.colors if self.table.device is None else self.table.device

    @property
    def table(self) -> PaletteUsage:
        """The palette as it is saved."""
        return self.usage.listing() if self.options.emit == "table" else self.usage

    @property
    def image(self) -> Image.Image:
        """The picture as a Pillow image: in mode "P", unless the input was passed through or keeps its own mode."""
        is_animation = self.options.emit == "image" and self.metadata.plays is not None
        if self.frame is None or self.passed_through or self.options.in_place or is_animation:
            return Image.open(io.BytesIO(self.data))
        return PalettedImage.of(self.frame, self.metadata)

    @property
    def suffixes(self) -> tuple[str, ...]:
        """The file extensions that tell the truth about `data`."""
        if self.passed_through:
            return next(entry.suffixes for entry in formats.INPUT_FORMATS if entry.name == self.format)
        return next(entry.suffixes for entry in formats.output_formats("image") if entry.name == self.format)

    def bytes_for(self, path: str) -> bytes:
        """`data`, if the extension of `path` does not name another format."""
        if formats.claimed_suffix(path) not in (None, *self.suffixes):
            raise QuantizeError(
                f"is to be kept, since {self.passed_because}, but as a {self.format.upper()} it cannot be passed "
                f"through to {path}; name a folder with -o, or drop --skip-if-larger"
            )
        return self.data

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write what the command would write to this path, replacing any file there atomically."""
        target = outputs.checked_path(path)
        another_format = formats.claimed_suffix(target) not in (None, *self.suffixes)
        picture = self.reduce_for(target) if another_format and self.reduce_for else self
        outputs.write(target, [picture.bytes_for(target)], force=True)
