"""What reducing an image gives."""

import io
import os
from collections.abc import Callable
from dataclasses import dataclass, field
lazy import base64

lazy from PIL import Image

from quantize import formats, outputs
from quantize.arrays import Uint8s
from quantize.compare import Record
from quantize.errors import QuantizeError
from quantize.image.frames import IndexedFrame, Metadata
from quantize.image.palette.usage import PaletteUsage
from quantize.image.settings import ImageSettings
lazy from quantize.image.pillow_image import PalettedImage


@dataclass(eq=False, kw_only=True)
class Picture:
    """The output for one image, with its palette and its figures. docs/library.md lists what is public."""

    data: bytes = field(repr=False)  # what the command would write: the image, or what `emit` asked for
    format: str  # of `data`
    frame: IndexedFrame | None = field(repr=False)  # the only one, or the first; None if no palette was made
    size: tuple[int, int]  # the width and the height
    n_frames: int
    seconds: float = 0.0  # that one play of an animation takes
    usage: PaletteUsage = field(repr=False)  # the palette in the order of its indices
    report: list[Record]  # a record for each method that was run
    notices: list[str]
    metadata: Metadata = field(repr=False)
    settings: ImageSettings = field(repr=False)
    plot: bytes | None = field(default=None, repr=False)
    input_size: int | None = None  # in bytes, if the input was a picture's file
    passed_through: bool = False  # `data` is the input as it came, by `skip_if_larger` or `in_place`
    passed_because: str = ""
    exact_because: str = ""  # why a run in place had to keep every sample
    replaces: bytes | None = field(default=None, repr=False)  # in place, the file as it was when it was read
    # Reduces the same source again, for a path whose extension names another format.
    reduce_for: Callable[[str], Picture] | None = field(default=None, repr=False)

    @property
    def is_animation(self) -> bool:
        return self.metadata.plays is not None

    @property
    def palette(self) -> Uint8s:
        """The (entries, 4) RGBA colors, in the order of `table`. For a device, they are the written ones."""
        table = self.table
        return table.colors if table.device is None else table.device

    @property
    def table(self) -> PaletteUsage:
        """The palette as it is saved: by index or, where it is the only result, with the commonest color first."""
        if self.settings.output.emit == "table":
            return self.usage.listing()
        return self.usage

    @property
    def image(self) -> Image.Image:
        """The picture as a Pillow image. Its mode is "P", unless the input was passed through or keeps its own mode."""
        is_whole_file = self.passed_through or self.settings.keep.in_place
        has_more_frames = self.is_animation and self.settings.output.emit == "image"
        if self.frame is None or is_whole_file or has_more_frames:
            return Image.open(io.BytesIO(self.data))
        return PalettedImage.of(self.frame, self.metadata)

    @property
    def suffixes(self) -> tuple[str, ...]:
        """The file extensions that suit `data`. The first is the usual one."""
        known = formats.INPUT_FORMATS if self.passed_through else formats.output_formats("image")
        return next(entry.suffixes for entry in known if entry.name == self.format)

    def _repr_png_(self) -> bytes:
        """Return the picture, or its first frame, for a notebook."""
        if self.format == "png":
            return self.data
        file = io.BytesIO()
        self.image.convert("RGBA").save(file, "PNG")
        return file.getvalue()

    def _repr_html_(self) -> str | None:
        """Return an animation as a notebook plays it. A still is left to `_repr_png_`."""
        if not self.is_animation or self.format not in ("gif", "webp", "png"):
            return None
        return f'<img src="data:image/{self.format};base64,{base64.b64encode(self.data).decode()}">'

    def pass_through(self, data: bytes, format: str, *, because: str) -> None:
        """Turn the result down, and let the input's own `data` stand for it."""
        self.data = data
        self.format = format
        self.passed_through = True
        self.passed_because = because
        for record in self.report:
            record["passed_through"] = True
            record["passed_because"] = because

    def bytes_for(self, path: str) -> bytes:
        """Return `data` for writing to a path. Raises QuantizeError if its extension names another format."""
        if not formats.suits_suffixes(path, self.suffixes, format_is_named=True):
            raise QuantizeError(
                f"is to be kept, since {self.passed_because}, but as a {self.format.upper()} it cannot be passed "
                f"through to {path}; name a folder with -o, or drop --skip-if-larger"
            )
        return self.data

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write what the command would write to this path, replacing any file there atomically."""
        target = outputs.checked_path(path)
        picture = self
        if self.reduce_for is not None and not formats.suits_suffixes(target, self.suffixes):
            picture = self.reduce_for(target)
        outputs.save(target, picture.bytes_for(target))
