"""Reading PNG and APNG. We go through the chunks and compose the frames, and `png_decoder` decodes each picture.

Pillow is not given the whole file, since it blends partial alpha wrongly, trusts the declared number of frames, and
matches color keys after it has rescaled the samples.
"""

import io
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import IO, NamedTuple

import numpy as np
lazy from PIL import Image

from quantize.arrays import Uint8s
from quantize.errors import QuantizeError
from quantize.image import png_chunks
from quantize.image.frames import Frame
from quantize.image.png_chunks import CHECKSUM, CHUNK_HEADER, FrameControl, Header
from quantize.image.read import png_decoder
from quantize.image.read.base import CUT_TO_8_BITS, HIDDEN_COLORS, BaseReader, DamagedError, ToRgba, read_exactly
from quantize.image.read.orientation import exif_orientation

DEFAULT_DELAY_DENOMINATOR = 100  # what a denominator of 0 stands for

# Pillow's mode for each color type.
_MODES = {
    png_chunks.GRAY: "L",
    png_chunks.RGB: "RGB",
    png_chunks.INDEXED: "P",
    png_chunks.GRAY_ALPHA: "LA",
    png_chunks.RGBA: "RGBA",
}

# The chunks that we use, other than those of pixels and frames.
_USED_BEFORE_PIXELS = {b"IHDR", b"PLTE", b"tRNS", b"acTL", b"cICP", b"iCCP", b"sRGB", b"gAMA", b"cHRM"}
_USED_ANYWHERE = {b"pHYs", b"eXIf"}


class Location(NamedTuple):
    """Where a chunk lies in the file."""

    kind: bytes
    start: int  # the offset of its header
    length: int  # of its data

    @property
    def end(self) -> int:
        """The offset after its checksum."""
        return self.start + CHUNK_HEADER.size + self.length + CHECKSUM.size


class _StoredFrame(NamedTuple):
    """One frame of an animation, as the file has it."""

    control: bytes  # the data of its fcTL chunk
    pixel_chunks: list[Location]


class Reader(BaseReader):
    """The reader of a PNG or an APNG file."""

    header: Header
    locations: list[Location]  # of every chunk but IEND
    has_poster: bool  # the default image is no part of the animation, and shows only in viewers without APNG

    def __init__(self, file: IO[bytes], max_pixels: int) -> None:
        self._file = file
        self._chunks: dict[bytes, bytes] = {}  # the data of the first chunk of each type that we use
        self._default_image: list[Location] = []  # the IDAT chunks
        self._stored_frames: list[_StoredFrame] = []
        self.locations = []
        for location in self._find_chunks():
            self._add_chunk(location)
            if location.kind == b"IHDR":
                self.header = Header.unpack(self._chunks[b"IHDR"])
                self.size = (self.header.width, self.header.height)
                self.check_size(max_pixels)

        if self.header.filter_method:
            raise DamagedError("its filter method is unknown")
        self.mode = _MODES[self.header.color_type]
        self._count_frames()
        self.check_size(max_pixels)
        self.losses = self._find_losses()
        self.color = png_chunks.color_tags(self._chunks)
        self.resolution = png_chunks.resolution(self._chunks)
        if b"eXIf" in self._chunks:
            self.orientation = exif_orientation({"exif": self._chunks[b"eXIf"]})
        if self.header.color_type == png_chunks.INDEXED:
            self.palette = _palette(self._chunks[b"PLTE"], alphas=self._chunks.get(b"tRNS", b""))

    def frames(self, to_rgba: ToRgba) -> Iterator[Frame]:
        if self.plays is None:
            yield self._decode(self.header, self._default_image, to_rgba)
        else:
            yield from self._composed_frames(to_rgba)

    def _find_chunks(self) -> Iterator[Location]:
        """Yield every chunk up to IEND, which viewers let a file lack."""
        position = len(png_chunks.SIGNATURE)
        while True:
            self._file.seek(position)
            chunk_header = self._file.read(CHUNK_HEADER.size)
            if len(chunk_header) < CHUNK_HEADER.size:
                return
            length, kind = CHUNK_HEADER.unpack(chunk_header)
            if kind == b"CgBI":
                raise QuantizeError(
                    "is Apple's CgBI variant of PNG; undo it with `pngcrush -revert-iphone-optimizations`"
                )
            if not kind.isalpha():
                raise DamagedError("a chunk has no valid name")
            location = Location(kind, position, length)
            position = location.end
            if kind == b"IEND":
                self.end = position
                return
            yield location

    def _add_chunk(self, location: Location) -> None:
        """Take note of a chunk. Pixels are left in the file until they are decoded."""
        self.locations.append(location)
        kind = location.kind
        if kind == b"fcTL":
            self._stored_frames.append(_StoredFrame(self._read_chunk(location), pixel_chunks=[]))
        elif kind in (b"IDAT", b"fdAT"):
            if kind == b"IDAT":
                self._default_image.append(location)
            if self._stored_frames:  # a picture before the first frame is only a poster
                self._stored_frames[-1].pixel_chunks.append(location)
        elif kind in _USED_ANYWHERE or (kind in _USED_BEFORE_PIXELS and not self._default_image):
            self._chunks.setdefault(kind, self._read_chunk(location))

    def _read_chunk(self, location: Location) -> bytes:
        """Return a chunk's data, once its checksum is verified. That of an fdAT loses its sequence number."""
        self._file.seek(location.start + CHUNK_HEADER.size)
        data = read_exactly(self._file, location.length)
        if read_exactly(self._file, CHECKSUM.size) != png_chunks.checksum(location.kind, data):
            raise DamagedError(f"bad checksum in {location.kind.decode()}")
        if location.kind == b"fdAT":
            return data[png_chunks.SEQUENCE_NUMBER.size :]
        return data

    def _count_frames(self) -> None:
        """Set `n_frames`, `plays` and `has_poster`.

        In a file that has its end, the frames that are there count. A writer to a pipe cannot go back to correct the
        number that it declared.
        """
        frames = self._stored_frames
        self.has_poster = False
        if b"acTL" not in self._chunks:
            if len(frames) > 1:
                raise DamagedError("it has frames, but no acTL chunk before them")
            return

        n_declared, plays = png_chunks.ANIMATION_CONTROL.unpack(self._chunks[b"acTL"])
        is_cut_short = self.end is None and len(frames) != n_declared
        if _skips_sequence_numbers(frames) or is_cut_short:
            raise DamagedError(f"it has {len(frames)} frames, and others are missing")
        self.has_poster = bool(frames) and frames[0].pixel_chunks != self._default_image
        if len(frames) > 1 or self.has_poster:
            self.n_frames = len(frames)
            self.plays = plays

    def _find_losses(self) -> tuple[str, ...]:
        losses = []
        if self.header.depth == 16:
            losses.append(CUT_TO_8_BITS)
        may_have_color_key = self.header.color_type in (png_chunks.GRAY, png_chunks.RGB)
        if may_have_color_key and any(self._chunks.get(b"tRNS", b"")):  # the key's color becomes black
            losses.append(HIDDEN_COLORS)
        if self.has_poster:
            losses.append("the default image")
        return tuple(losses)

    def _composed_frames(self, to_rgba: ToRgba) -> Iterator[Frame]:
        """Yield the canvas as each of an animation's frames is drawn on it."""
        canvas = np.zeros((self.header.height, self.header.width, 4), np.uint8)  # as it is between frames
        for stored in self._stored_frames:
            control = FrameControl.unpack(stored.control)
            area = np.s_[control.top : control.top + control.height, control.left : control.left + control.width]
            if canvas[area].shape[:2] != (control.height, control.width):
                raise DamagedError("a frame lies outside the canvas")

            frame_header = self.header._replace(width=control.width, height=control.height)
            pixels = self._decode(frame_header, stored.pixel_chunks, to_rgba).pixels
            if control.blends:
                pixels = np.asarray(Image.alpha_composite(Image.fromarray(canvas[area]), Image.fromarray(pixels)))
            shown = canvas.copy()
            shown[area] = pixels
            duration = 1000 * control.delay_numerator / (control.delay_denominator or DEFAULT_DELAY_DENOMINATOR)
            yield Frame(shown, duration)

            if control.disposal == png_chunks.DISPOSE_CLEAR:
                canvas[area] = 0
            elif control.disposal != png_chunks.DISPOSE_RESTORE:
                canvas[area] = shown[area]

    def _decode(self, header: Header, pixel_chunks: list[Location], to_rgba: ToRgba) -> Frame:
        picture = png_decoder.StoredPicture(
            header=header,
            palette=self._chunks.get(b"PLTE"),
            transparency=self._chunks.get(b"tRNS"),
            read_stream=partial(self._read_stream, pixel_chunks),
        )
        return png_decoder.decode(picture, to_rgba)

    def _read_stream(self, pixel_chunks: list[Location]) -> bytes:
        stream = io.BytesIO()  # a join would hold every chunk and the whole at once
        stream.writelines(map(self._read_chunk, pixel_chunks))
        return stream.getvalue()


def _skips_sequence_numbers(frames: list[_StoredFrame]) -> bool:
    """Return whether the numbers of the fcTL chunks show that chunks between them are missing."""
    numbers = [FrameControl.unpack(frame.control).sequence_number for frame in frames]
    for frame, (number, next_number) in zip(frames, pairwise(numbers), strict=False):
        n_numbered_chunks = 1 + [chunk.kind for chunk in frame.pixel_chunks].count(b"fdAT")
        if next_number != number + n_numbered_chunks:
            return True
    return False


def _palette(rgb: bytes, *, alphas: bytes) -> Uint8s:
    """Return (entries, 4) RGBA from the data of PLTE and of tRNS. Entries that have no alpha are opaque."""
    colors = np.frombuffer(rgb, np.uint8).reshape(-1, 3)
    alphas = alphas[: len(colors)].ljust(len(colors), b"\xff")
    return np.column_stack([colors, np.frombuffer(alphas, np.uint8)])
