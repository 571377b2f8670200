"""PNG and APNG. We walk the chunks and compose the frames, and give Pillow one plain picture at a time.

Pillow blends partial alpha wrongly, trusts the frame count, and matches color keys after it has rescaled samples.
The commonest kind, plain 8-bit RGB or RGBA, is decoded here too, by libdeflate and a kernel, which is faster.
"""

import io
import struct
from collections.abc import Iterator
from typing import IO, NamedTuple

import deflate
import numpy as np
from PIL import Image
lazy from PIL.PngImagePlugin import PngImageFile  # most runs are spared its 6 ms

from quantize.arrays import Mask, Uint8s
from quantize.errors import QuantizeError
from quantize.image import png_chunks
from quantize.image.frames import Frame
from quantize.image.png_chunks import END, FRAME_CONTROL, SIGNATURE
from quantize.image.read import pillow_internals, pixels
from quantize.image.read.base import (
    CUT_TO_8_BITS,
    HIDDEN_COLORS,
    BaseReader,
    DamagedError,
    ToRgba,
    open_with,
    read_exactly,
    still_frame,
)
from quantize.kernels.image import scanlines

GRAY, RGB, INDEXED = 0, 2, 3  # color types
DISPOSE_CLEAR, DISPOSE_RESTORE = 1, 2
LAST_FILTER = 4  # a row's filters are numbered from 0 to Paeth's
_MODES = {GRAY: "L", RGB: "RGB", INDEXED: "P", 4: "LA", 6: "RGBA"}
# The chunks that we use, other than pixels and frames. Those of the first set count only before the pixels.
_LEADING = {b"IHDR", b"PLTE", b"tRNS", b"acTL", b"cICP", b"iCCP", b"sRGB", b"gAMA", b"cHRM"}
_ANYWHERE = {b"pHYs", b"eXIf"}


class Location(NamedTuple):
    kind: bytes
    start: int  # of the chunk's data
    length: int


class Reader(BaseReader):
    def __init__(self, file: IO[bytes], max_pixels: int) -> None:
        self._file = file
        self._chunks: dict[bytes, bytes] = {}
        self._default_image: list[Location] = []
        self._animation: list[tuple[bytes, list[Location]]] = []  # each frame's control chunk, and its data
        self.locations: list[Location] = []  # of every chunk but IEND
        for location in self._walk():
            self.locations.append(location)
            self._note(location)
            if location.kind == b"IHDR":
                self.size = struct.unpack(">II", self._chunks[b"IHDR"][:8])
                self.check_size(max_pixels)
        chunks = self._chunks
        self.depth, self._color_type, _, filter_method, self._interlaced = chunks[b"IHDR"][8:]
        if filter_method:
            raise DamagedError("its filter method is unknown")
        self.mode = _MODES[self._color_type]
        self._count_frames()
        self.has_poster = self.plays is not None and self._animation[0][1] != self._default_image
        if self.depth == 16:
            self.losses += (CUT_TO_8_BITS,)
        if self._color_type in (GRAY, RGB) and any(chunks.get(b"tRNS", b"")):  # its key color becomes black
            self.losses += (HIDDEN_COLORS,)
        if self.has_poster:
            self.losses += ("the default image",)
        self.check_size(max_pixels)
        self.color, self.resolution = png_chunks.color_tags(chunks), png_chunks.resolution(chunks)
        if b"eXIf" in chunks:
            self.orientation = pixels.exif_orientation({"exif": chunks[b"eXIf"]})
        if self._color_type == INDEXED:
            colors = np.frombuffer(chunks[b"PLTE"], np.uint8).reshape(-1, 3)
            alphas = chunks.get(b"tRNS", b"").ljust(len(colors), b"\xff")[: len(colors)]
            self.palette = np.column_stack([colors, np.frombuffer(alphas, np.uint8)])

    def _walk(self) -> Iterator[Location]:
        """Every chunk up to IEND, which viewers let a file lack."""
        position = len(SIGNATURE)
        while self._file.seek(position) and len(header := self._file.read(8)) == 8:
            length, kind = struct.unpack(">I4s", header)
            if kind == b"CgBI":
                raise QuantizeError(
                    "is Apple's CgBI variant of PNG; undo it with `pngcrush -revert-iphone-optimizations`"
                )
            if not kind.isalpha():
                raise DamagedError("a chunk has no valid name")
            position += len(header) + length + 4
            if kind == b"IEND":
                self.end = position
                return
            yield Location(kind, position - length - 4, length)

    def _note(self, location: Location) -> None:
        kind = location.kind
        if kind == b"fcTL":
            self._animation.append((self._read(location), []))
        elif kind in (b"IDAT", b"fdAT"):
            if kind == b"IDAT":
                self._default_image.append(location)
            if self._animation:  # a picture before the first frame is only a poster
                self._animation[-1][1].append(location)
        elif kind in _ANYWHERE or (kind in _LEADING and not self._default_image):
            self._chunks.setdefault(kind, self._read(location))

    def _read(self, location: Location) -> bytes:
        self._file.seek(location.start)
        data = read_exactly(self._file, location.length)
        if read_exactly(self._file, 4) != png_chunks.checksum(location.kind, data):
            raise DamagedError(f"bad checksum in {location.kind.decode()}")
        return data[4:] if location.kind == b"fdAT" else data

    def _count_frames(self) -> None:
        """The frames that are there count. A writer to a pipe cannot go back to correct the number that it gave."""
        found = len(self._animation)
        if b"acTL" not in self._chunks:
            if found > 1:
                raise DamagedError("it has frames, but no acTL chunk before them")
            return
        declared, plays = struct.unpack(">II", self._chunks[b"acTL"])
        numbers = [FRAME_CONTROL.unpack(control)[0] for control, _ in self._animation]
        lengths = [1 + sum(part.kind == b"fdAT" for part in data) for _, data in self._animation]
        if (self.end is None and found != declared) or np.diff(numbers).tolist() != lengths[:-1]:
            raise DamagedError(f"it has {found} frames, and others are missing")
        if found > 1 or (found and self._animation[0][1] != self._default_image):
            self.n_frames, self.plays = found, plays

    def frames(self, to_rgba: ToRgba) -> Iterator[Frame]:
        if self.plays is None:
            yield self._decode(self.size, self._default_image, to_rgba)
            return
        canvas = np.zeros((self.size[1], self.size[0], 4), np.uint8)
        for control, data in self._animation:
            _, width, height, left, top, ticks, rate, dispose, blend = FRAME_CONTROL.unpack(control)
            area = np.s_[top : top + height, left : left + width]
            if canvas[area].shape[:2] != (height, width):
                raise DamagedError("a frame lies outside the canvas")
            patch, shown = self._decode((width, height), data, to_rgba).pixels, canvas.copy()
            if blend:
                patch = np.asarray(Image.alpha_composite(Image.fromarray(canvas[area]), Image.fromarray(patch)))
            shown[area] = patch
            yield Frame(shown, 1000 * ticks / (rate or 100))
            if dispose != DISPOSE_RESTORE:
                canvas[area] = 0 if dispose == DISPOSE_CLEAR else shown[area]

    def _decode(self, size: tuple[int, int], data: list[Location], to_rgba: ToRgba) -> Frame:
        is_plain = self.depth == 8 and self.mode in ("RGB", "RGBA") and b"tRNS" not in self._chunks
        if is_plain and (lines := self._scanlines(size, data)) is not None:
            rgba = np.zeros((1 + size[1], size[0], 4), np.uint8)
            scanlines.unfilter(lines, rgba.reshape(len(rgba), -1))
            del lines
            return Frame(rgba[1:] if to_rgba is pixels.rgba else to_rgba(Image.fromarray(rgba[1:])))
        header = (b"IHDR", struct.pack(">II", *size) + self._chunks[b"IHDR"][8:])
        palette = [(kind, self._chunks[kind]) for kind in (b"PLTE", b"tRNS") if kind in self._chunks]
        # Pillow does not check the pixels' checksum, so it is not computed a second time.
        with io.BytesIO() as plain:
            plain.write(png_chunks.write_chunks([header, *palette * (self._color_type == INDEXED)]).removesuffix(END))
            stream = self._stream(data)
            plain.writelines([struct.pack(">I4s", len(stream), b"IDAT"), stream])
            del stream
            plain.write(bytes(4) + END)
            image = open_with(PngImageFile, plain)
            image.load()
        frame = still_frame(image, to_rgba)
        if (keyed := self._matches_key(image, data)) is not None:
            frame.pixels[keyed] = 0
        return frame

    def _stream(self, data: list[Location]) -> bytes:
        return b"".join(map(self._read, data))

    def _scanlines(self, size: tuple[int, int], data: list[Location]) -> Uint8s | None:
        """An 8-bit picture's filtered rows; or None if Pillow must say what is wrong, or forgive it as viewers do."""
        if self._interlaced or not all(size):
            return None
        shape = size[1], 1 + size[0] * len(self.mode)
        try:
            inflated = deflate.zlib_decompress(self._stream(data), shape[0] * shape[1])
            lines = np.frombuffer(inflated, np.uint8).reshape(shape)
        except deflate.DeflateError, ValueError, OverflowError:
            return None
        return lines if lines[:, 0].max() <= LAST_FILTER else None

    def _matches_key(self, image: Image.Image, data: list[Location]) -> Mask | None:
        """Where the samples, as they are stored, equal the transparent color."""
        stored = self._chunks.get(b"tRNS", b"")
        if len(stored) != {GRAY: 2, RGB: 6}.get(self._color_type):
            return None
        top = (1 << self.depth) - 1
        key = np.frombuffer(stored, ">u2") & top
        samples: Uint8s = np.asarray(image.convert("L") if image.mode == "1" else image)
        if self._color_type == GRAY:
            return np.asarray(samples == (key[0] if self.depth == 16 else key[0] * (255 // top)))
        if self.depth == 8:
            return np.asarray((samples == key).all(axis=2))
        low = pillow_internals.decode_png_low_bytes(image.size, self._stream(data), bool(self._interlaced))
        return np.asarray(((samples == key >> 8) & (low == key & 255)).all(axis=2))
