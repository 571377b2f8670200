"""A PNG as its picture's chunks and the others, which are carried over byte for byte wherever they can be."""

import io
import struct
import zlib
from typing import NamedTuple

import deflate
import numpy as np
from PIL import Image

from quantize.arrays import Uint8s
from quantize.cluster.params import Effort
from quantize.image.codecs import Hints
from quantize.image.codecs.png import deflate_level
from quantize.image.png_chunks import END, SIGNATURE, chunk_parts
from quantize.image.read import pixels
from quantize.image.read.png import Reader

PICTURE = {b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"acTL", b"fcTL", b"fdAT"}
# Apple's index into the compressed pixels, which only speeds decoding, and is wrong once they are compressed again.
STALE = {b"iDOT"}
# How the samples are shown, so even `strip` keeps these.
APPEARANCE = {b"cICP", b"iCCP", b"sRGB", b"gAMA", b"cHRM", b"mDCV", b"cLLI", b"pHYs"}
# These stay true of a picture with other colors and another size, once bKGD and sBIT are rewritten for its palette.
ANY_SIZE = APPEARANCE | {b"tEXt", b"zTXt", b"iTXt", b"tIME", b"eXIf", b"sPLT", b"bKGD", b"sBIT"}
SAME_SIZE = {b"sCAL", b"sTER"}
SAME_SAMPLES = {b"hIST", b"pCAL"}
AFTER_PALETTE = {b"bKGD", b"hIST"}  # the format puts these after PLTE

MAX_PIXEL_BYTES = 8  # in a scanline: four samples of 16 bits
MAX_ROW_OVERHEAD = 16  # bytes of filter types and padding, over all the passes of an interlaced picture


class Chunk(NamedTuple):
    kind: bytes
    stored: bytes  # with its length, type and checksum

    @staticmethod
    def of(kind: bytes, data: bytes) -> Chunk:
        return Chunk(kind, b"".join(chunk_parts(kind, data)))

    @property
    def data(self) -> bytes:
        return self.stored[8:-4]

    @property
    def is_critical(self) -> bool:
        """Whether a program must understand it to read the file, as the case of its first letter says."""
        return self.kind[:1].isupper()

    @property
    def is_safe_to_copy(self) -> bool:
        """Whether it stays true when the pixels are rewritten, as the case of its last letter says."""
        return self.kind[3:].islower()


class PngFile:
    """A `Container`."""

    def __init__(self, data: bytes, reader: Reader, *, strip: bool, max_pixels: int, effort: Effort) -> None:
        self._reader = reader
        self._strip = strip
        self._max_pixels = max_pixels
        self._effort = effort
        self._chunks = [chunk for chunk in _split(data, reader) if chunk.kind not in STALE]
        last = reader.locations[-1]
        self._is_cut_short = last.start + last.length + 4 > len(data)
        exif = _first(self._chunks[: _place(self._chunks, b"IDAT")], b"eXIf")  # browsers ignore a later one
        self._orientation = 1 if exif is None else pixels.exif_orientation({"exif": exif})
        if strip:
            self._chunks = self._stripped()
        self.background = self._background()
        carried = [chunk for chunk in self._chunks if chunk.kind not in PICTURE and not strip]
        self.n_metadata_bytes = sum(len(chunk.stored) for chunk in carried)

    def picture(self) -> bytes:
        # With no color tags and no orientation, the pipeline neither converts nor turns the samples.
        chunks = [chunk for chunk in self._chunks if chunk.kind in PICTURE or self._strip]
        return _joined(chunks)

    def with_metadata(self, picture: bytes) -> bytes | None:
        if self._strip:
            return picture
        reader = Reader(io.BytesIO(picture), self._max_pixels)
        assert reader.palette is not None
        pixels_at = _place(self._chunks, b"IDAT")
        palette_at = min(_place(self._chunks, b"PLTE"), pixels_at)
        before_palette, before_pixels, after_pixels = [], [], []
        for place, chunk in enumerate(self._chunks):
            if chunk.kind in PICTURE:
                continue
            if (rewritten := self._for_palette(chunk, reader.palette)) is None:
                return None
            if place > pixels_at:
                after_pixels.append(rewritten)
            elif place > palette_at or chunk.kind in AFTER_PALETTE:
                before_pixels.append(rewritten)
            else:
                before_palette.append(rewritten)
        header, *rest = _split(picture, reader)
        palette = [chunk for chunk in rest if chunk.kind in (b"PLTE", b"tRNS")]
        frames = rest[len(palette) :]
        return _joined([header, *before_palette, *palette, *before_pixels, *frames, *after_pixels])

    def recompressed(self) -> bytes:
        stream = b"".join(chunk.data for chunk in self._chunks if chunk.kind == b"IDAT")
        chunks = [chunk for chunk in self._chunks if chunk.kind != b"IDAT"]
        chunks.insert(_place(self._chunks, b"IDAT"), Chunk.of(b"IDAT", self._deflated_again(stream)))
        return _joined(chunks)

    def obstacle(self, scaled: bool) -> str | None:
        if self._is_cut_short:
            return "its last chunk is cut short"
        if scaled and self._orientation != 1 and not self._strip:
            return "it would have to be turned upright to be scaled, which only --strip allows"
        for chunk in self._chunks:
            if chunk.kind in PICTURE | ANY_SIZE:
                continue
            name = chunk.kind.decode()
            if chunk.is_critical:
                return f"it depends on a chunk that quantize does not know, {name}"
            if scaled or not (chunk.is_safe_to_copy or chunk.kind in SAME_SIZE | SAME_SAMPLES):
                return f"its {name} chunk may not hold for a changed picture, and only --strip drops it"
        return None

    def reason_for_stored_form(self) -> str | None:
        reader, kinds = self._reader, {chunk.kind for chunk in self._chunks}
        if reader.depth == 16:
            return "it has 16 bits a sample"
        if reader.mode in ("L", "LA"):
            return "it is gray"
        if reader.has_poster or (b"acTL" in kinds and reader.plays is None):
            return "it has a default image for viewers without APNG"
        suggests_palette = b"PLTE" in kinds and reader.palette is None and not self._strip
        has_fewer_bits = any(bits < 8 for bits in _first(self._chunks, b"sBIT") or b"") and reader.palette is None
        if kinds & SAME_SAMPLES or suggests_palette or has_fewer_bits:
            return "its metadata describes them"
        return None

    def _stripped(self) -> list[Chunk]:
        """The chunks that decide what is shown. Of EXIF, that is only the orientation."""
        chunks = [chunk for chunk in self._chunks if chunk.kind in PICTURE | APPEARANCE or chunk.is_critical]
        if self._orientation != 1:
            exif = Image.Exif()
            exif[pixels.ORIENTATION] = self._orientation
            chunks.insert(1, Chunk.of(b"eXIf", exif.tobytes().removeprefix(b"Exif\0\0")))
        return chunks

    def _background(self) -> Uint8s | None:
        """The color that bKGD gives an 8-bit picture, as (1, 4) RGBA. Viewers ignore a malformed one."""
        data, palette = _first(self._chunks, b"bKGD") or b"", self._reader.palette
        if palette is None and len(data) == 6:
            color = [value & 255 for value in struct.unpack(">3H", data)]
        elif palette is not None and len(data) == 1 and data[0] < len(palette):
            color = palette[data[0], :3].tolist()
        else:
            return None
        return np.array([[*color, 255]], np.uint8)

    def _for_palette(self, chunk: Chunk, palette: Uint8s) -> Chunk | None:
        """A chunk as it must be in a file with this (entries, 4) palette; or None if it cannot be."""
        if self._reader.palette is not None and np.array_equal(self._reader.palette, palette):
            return chunk
        if chunk.kind == b"sBIT":  # a palette's alpha has no entry in it
            return Chunk.of(chunk.kind, chunk.data[:3])
        if chunk.kind != b"bKGD":
            return chunk
        if self.background is None:
            return None
        entries = np.flatnonzero((palette[:, :3] == self.background[:, :3]).all(axis=1))
        return Chunk.of(chunk.kind, bytes([entries[-1]])) if len(entries) else None

    def _deflated_again(self, stream: bytes) -> bytes:
        """The same filtered scanlines, compressed harder. A stream that is in any way odd stays as it is."""
        width, height = self._reader.size
        inflater = zlib.decompressobj()
        try:
            scanlines = inflater.decompress(stream, height * (width * MAX_PIXEL_BYTES + MAX_ROW_OVERHEAD))
        except zlib.error:
            return stream
        if not inflater.eof or inflater.unused_data:
            return stream
        n_pixels = max(len(scanlines), width * height * self._reader.n_frames)  # a palette's index is one byte
        level = deflate_level(Hints(self._effort, thorough=True, n_pixels=n_pixels))
        return min(stream, bytes(deflate.zlib_compress(scanlines, level)), key=len)


def _split(data: bytes, reader: Reader) -> list[Chunk]:
    """The chunks of the file that a reader has walked, but for IEND."""
    return [Chunk(kind, data[start - 8 : start + length + 4]) for kind, start, length in reader.locations]


def _joined(chunks: list[Chunk]) -> bytes:
    return b"".join([SIGNATURE, *(chunk.stored for chunk in chunks), END])


def _place(chunks: list[Chunk], kind: bytes) -> int:
    """Where the first chunk of a type is; or the end, if there is none."""
    return next((place for place, chunk in enumerate(chunks) if chunk.kind == kind), len(chunks))


def _first(chunks: list[Chunk], kind: bytes) -> bytes | None:
    """The data of the first chunk of a type."""
    return next((chunk.data for chunk in chunks if chunk.kind == kind), None)
