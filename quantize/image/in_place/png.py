"""Taking a PNG apart into its picture's chunks and the others, and putting it together again.

The other chunks are carried over byte for byte wherever they can be.
"""

import io
import math
import struct
import zlib
from functools import cached_property
from typing import NamedTuple

import numpy as np
from PIL import Image

from quantize.arrays import Uint8s
from quantize.cluster.params import Effort
from quantize.image import png_chunks
from quantize.image.codecs import png_filters
from quantize.image.codecs.base import Hints
from quantize.image.codecs.png import deflate_scanlines
from quantize.image.read import tiff_tags
from quantize.image.read.orientation import UPRIGHT, exif_orientation
from quantize.image.read.png import Reader

# The types of chunk, by what may be done with them.
PICTURE = {b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"acTL", b"fcTL", b"fdAT"}
# Apple's index into the compressed pixels, which only speeds decoding, and is wrong once they are compressed again.
ALWAYS_DROPPED = {b"iDOT"}
# These say how the samples are shown, so even `strip` keeps them.
APPEARANCE = {b"cICP", b"iCCP", b"sRGB", b"gAMA", b"cHRM", b"mDCV", b"cLLI", b"pHYs"}
# These stay true of a picture with other colors and another size, once bKGD and sBIT are rewritten for its palette.
ALWAYS_TRUE = APPEARANCE | {b"tEXt", b"zTXt", b"iTXt", b"tIME", b"eXIf", b"sPLT", b"bKGD", b"sBIT"}
NEED_SAME_SIZE = {b"sCAL", b"sTER"}
NEED_SAME_SAMPLES = {b"hIST", b"pCAL"}
AFTER_PALETTE = {b"bKGD", b"hIST"}  # the format puts these after PLTE

RGB_BACKGROUND = struct.Struct(">HHH")  # the bKGD of a picture without a palette

SAMPLES_IN_A_PIXEL = {
    png_chunks.GRAY: 1,
    png_chunks.INDEXED: 1,
    png_chunks.GRAY_ALPHA: 2,
    png_chunks.RGB: 3,
    png_chunks.RGBA: 4,
}

# These bound the size of the inflated scanlines.
MAX_PIXEL_BYTES = 8  # four samples of 16 bits
MAX_ROW_OVERHEAD = 16  # bytes of filter types and padding, over all the passes of an interlaced picture


class StoredChunk(NamedTuple):
    """A chunk as it stands in a file."""

    kind: bytes
    stored: bytes  # with its header and its checksum

    @staticmethod
    def of(kind: bytes, data: bytes) -> StoredChunk:
        return StoredChunk(kind, b"".join(png_chunks.chunk_parts(kind, data)))

    @property
    def data(self) -> bytes:
        return self.stored[png_chunks.CHUNK_HEADER.size : -png_chunks.CHECKSUM.size]

    @property
    def is_critical(self) -> bool:
        """Whether a program must understand it to read the file, as the case of its first letter says."""
        return self.kind[:1].isupper()

    @property
    def is_safe_to_copy(self) -> bool:
        """Whether it stays true when the pixels are rewritten, as the case of its last letter says."""
        return self.kind[-1:].islower()


class PngFile:
    """A PNG as a `container.Container`, which describes the methods."""

    def __init__(self, data: bytes, reader: Reader, *, strip: bool, max_pixels: int, effort: Effort) -> None:
        """`reader` has read `data`. With `strip`, the chunks that do not affect what is shown are dropped."""
        self._reader = reader
        self._strip = strip
        self._max_pixels = max_pixels
        self._effort = effort
        self._is_cut_short = reader.locations[-1].end > len(data)

        chunks = [chunk for chunk in _split(data, reader) if chunk.kind not in ALWAYS_DROPPED]
        self._orientation = _orientation(chunks)
        if strip:
            self._chunks = _stripped(chunks, self._orientation)
            self.n_metadata_bytes = 0
        else:
            self._chunks = chunks
            self.n_metadata_bytes = sum(len(chunk.stored) for chunk in chunks if chunk.kind not in PICTURE)
        self.background = _background(self._chunks, reader.palette)

    def picture(self) -> bytes:
        """Return the file for the pipeline."""
        if self._strip:
            return _joined(self._chunks)
        # With no color tags and no orientation, the pipeline neither converts nor turns the samples.
        return _joined([chunk for chunk in self._chunks if chunk.kind in PICTURE])

    def with_metadata(self, picture: bytes) -> bytes | None:
        """Return a PNG with this file's other chunks, or None if it has a palette that lacks the background color."""
        if self._strip:
            return picture
        reader = Reader(io.BytesIO(picture), self._max_pixels)

        # Each chunk goes back on the side of the palette and of the pixels where it was.
        pixels_position = _position(self._chunks, b"IDAT")
        palette_position = min(_position(self._chunks, b"PLTE"), pixels_position)
        before_palette = []
        before_pixels = []
        after_pixels = []
        for position, chunk in enumerate(self._chunks):
            if chunk.kind in PICTURE:
                continue
            rewritten = self._rewritten_for(chunk, reader)
            if rewritten is None:
                return None
            if position > pixels_position:
                after_pixels.append(rewritten)
            elif position > palette_position or chunk.kind in AFTER_PALETTE:
                before_pixels.append(rewritten)
            else:
                before_palette.append(rewritten)

        header, *rest = _split(picture, reader)
        palette = [chunk for chunk in rest if chunk.kind in (b"PLTE", b"tRNS")]
        frames = rest[len(palette) :]
        return _joined([header, *before_palette, *palette, *before_pixels, *frames, *after_pixels])

    def recompressed(self) -> bytes:
        """Return the file with its IDAT chunks made one, with better filters, and compressed harder."""
        chunks = [chunk for chunk in self._chunks if chunk.kind != b"IDAT"]
        chunks.insert(_position(self._chunks, b"IDAT"), StoredChunk.of(b"IDAT", self._smallest_stream()))
        return _joined(chunks)

    def has_lost_detail(self) -> bool:
        """Return whether the picture has rounded residuals, which its filters tell."""
        header = self._reader.header
        if header.depth != 8 or header.color_type not in (png_chunks.RGB, png_chunks.RGBA) or self._rows is None:
            return False
        return np.array_equal(self._rows[:, 0], png_filters.for_rounded_residuals(header.height))

    def marked_as_lossy(self, file: bytes) -> bytes:
        """Return the same file, which its palette or its filters mark already."""
        return file

    def obstacle(self, *, scaled: bool) -> str | None:
        """Return why the file must be left alone, if a change could make one of its chunks untrue."""
        if self._is_cut_short:
            return "its last chunk is cut short"
        if scaled and self._orientation != UPRIGHT and not self._strip:
            return "it would have to be turned upright to be scaled, which only --strip allows"
        for chunk in self._chunks:
            if chunk.kind in PICTURE or chunk.kind in ALWAYS_TRUE:
                continue
            name = chunk.kind.decode()
            if chunk.is_critical:
                return f"it depends on a chunk that quantize does not know, {name}"
            # The chunks that need the same samples get them, by `reason_for_stored_form`.
            holds_at_same_size = chunk.is_safe_to_copy or chunk.kind in NEED_SAME_SIZE | NEED_SAME_SAMPLES
            if scaled or not holds_at_same_size:
                return f"its {name} chunk may not hold for a changed picture, and only --strip drops it"
        return None

    def reason_for_stored_form(self) -> str | None:
        """Return why the samples must stay as they are stored, if a new palette would lose something."""
        reader = self._reader
        kinds = {chunk.kind for chunk in self._chunks}
        if reader.header.depth == 16:
            return "it has 16 bits per channel"
        if reader.mode in ("L", "LA"):
            return "it is gray"
        if reader.has_poster or (b"acTL" in kinds and reader.plays is None):
            return "it has a default image for viewers without APNG"

        is_truecolor = reader.palette is None
        suggests_palette = is_truecolor and b"PLTE" in kinds and not self._strip
        significant_bits = _first_data(self._chunks, b"sBIT")
        has_fewer_bits = is_truecolor and any(bits < 8 for bits in significant_bits)
        if kinds & NEED_SAME_SAMPLES or suggests_palette or has_fewer_bits:
            return "its metadata depends on the exact pixels"
        return None

    def _rewritten_for(self, chunk: StoredChunk, result: Reader) -> StoredChunk | None:
        """Return a chunk as it must be in a result of the pipeline, or None if it cannot be."""
        old_palette = self._reader.palette
        if old_palette is not None and result.palette is not None and np.array_equal(old_palette, result.palette):
            return chunk
        if chunk.kind == b"sBIT":  # which for a palette has red, green and blue, but no alpha
            alpha_bits = bytes([8]) if result.header.color_type == png_chunks.RGBA else b""
            return StoredChunk.of(chunk.kind, chunk.data[:3] + alpha_bits)
        if chunk.kind == b"bKGD" and (old_palette is not None or result.palette is not None):
            return self._background_chunk(result.palette)
        return chunk

    def _background_chunk(self, palette: Uint8s | None) -> StoredChunk | None:
        """Return a bKGD for a picture with this (entries, 4) palette or with none, or None if it lacks the color."""
        if self.background is None:
            return None
        if palette is None:
            return StoredChunk.of(b"bKGD", RGB_BACKGROUND.pack(*self.background[0, :3]))
        is_background = (palette[:, :3] == self.background[:, :3]).all(axis=1)
        indices = np.flatnonzero(is_background)
        if not len(indices):
            return None
        return StoredChunk.of(b"bKGD", bytes([indices[-1]]))

    @property
    def _stream(self) -> bytes:
        """The compressed scanlines, as they are stored."""
        return b"".join(chunk.data for chunk in self._chunks if chunk.kind == b"IDAT")

    @cached_property
    def _scanlines(self) -> bytes | None:
        """The inflated stream, or None if it is in any way odd."""
        header = self._reader.header
        inflater = zlib.decompressobj()
        try:
            scanlines = inflater.decompress(
                self._stream, header.height * (header.width * MAX_PIXEL_BYTES + MAX_ROW_OVERHEAD)
            )
        except zlib.error:
            return None
        return scanlines if inflater.eof and not inflater.unused_data else None

    @property
    def _pixel_bits(self) -> int:
        header = self._reader.header
        return header.depth * SAMPLES_IN_A_PIXEL[header.color_type]

    @property
    def _rows(self) -> Uint8s | None:
        """The (height, 1 + bytes in a row) scanlines, or None if they are interlaced or in any way odd."""
        header = self._reader.header
        row_length = 1 + math.ceil(header.width * self._pixel_bits / 8)
        if self._scanlines is None or header.interlace_method or len(self._scanlines) != header.height * row_length:
            return None
        rows = np.frombuffer(self._scanlines, np.uint8).reshape(header.height, row_length)
        return rows if rows[:, 0].max() <= png_filters.PAETH else None

    def _smallest_stream(self) -> bytes:
        """Return the smallest of the stored stream, the same compressed harder, and one with the best filters."""
        if self._scanlines is None or self.has_lost_detail():
            return self._stream
        versions = [self._scanlines]
        if self._rows is not None and self._reader.palette is None:  # indices are no amounts, to be predicted
            samples = png_filters.unfiltered(self._rows, pixel_bytes=math.ceil(self._pixel_bits / 8))
            versions.append(png_filters.filtered(samples, png_filters.best_filters(samples)).tobytes())
        width, height = self._reader.size
        hints = Hints(effort=self._effort, thorough=True, n_pixels=width * height * self._reader.n_frames)
        streams = [deflate_scanlines(scanlines, hints) for scanlines in dict.fromkeys(versions)]
        return min(self._stream, *streams, key=len)


def _orientation(chunks: list[StoredChunk]) -> int:
    """Return the EXIF orientation that browsers apply. They ignore an eXIf chunk that comes after the pixels."""
    before_pixels = chunks[: _position(chunks, b"IDAT")]
    exif = _first_data(before_pixels, b"eXIf")
    return exif_orientation({"exif": exif}) if exif else UPRIGHT


def _stripped(chunks: list[StoredChunk], orientation: int) -> list[StoredChunk]:
    """Return the chunks that decide what is shown. Of EXIF, that is only the orientation."""
    needed = [chunk for chunk in chunks if chunk.kind in PICTURE | APPEARANCE or chunk.is_critical]
    if orientation == UPRIGHT:
        return needed
    exif = Image.Exif()
    exif[tiff_tags.ORIENTATION] = orientation
    exif_chunk = StoredChunk.of(b"eXIf", exif.tobytes().removeprefix(b"Exif\0\0"))
    header, *rest = needed
    return [header, exif_chunk, *rest]


def _background(chunks: list[StoredChunk], palette: Uint8s | None) -> Uint8s | None:
    """Return the color that bKGD gives an 8-bit picture, as (1, 4) RGBA. Viewers ignore a malformed one."""
    data = _first_data(chunks, b"bKGD")
    if palette is None and len(data) == RGB_BACKGROUND.size:
        color = [sample & 255 for sample in RGB_BACKGROUND.unpack(data)]
    elif palette is not None and len(data) == 1 and data[0] < len(palette):
        color = palette[data[0], :3].tolist()
    else:
        return None
    return np.array([[*color, 255]], np.uint8)


def _split(data: bytes, reader: Reader) -> list[StoredChunk]:
    """Return the chunks of a file that `reader` has read, but for IEND."""
    return [StoredChunk(location.kind, data[location.start : location.end]) for location in reader.locations]


def _joined(chunks: list[StoredChunk]) -> bytes:
    """Return the file that has these chunks, and then IEND."""
    return b"".join([png_chunks.SIGNATURE, *(chunk.stored for chunk in chunks), png_chunks.END_CHUNK])


def _position(chunks: list[StoredChunk], kind: bytes) -> int:
    """Return the index of the first chunk of a type, or the number of chunks if there is none."""
    return next((position for position, chunk in enumerate(chunks) if chunk.kind == kind), len(chunks))


def _first_data(chunks: list[StoredChunk], kind: bytes) -> bytes:
    """Return the data of the first chunk of a type, which is empty if there is none."""
    return next((chunk.data for chunk in chunks if chunk.kind == kind), b"")
