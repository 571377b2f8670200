"""A GIF as its frames and the extensions between them."""

import io
from collections import defaultdict

from quantize.arrays import Uint8s
from quantize.image.read.gif import Reader

PIXEL_ASPECT_AT = 12  # the offset of a byte in the header


class GifFile:
    """A `Container`."""

    background: Uint8s | None = None

    def __init__(self, data: bytes, reader: Reader, *, strip: bool, max_pixels: int) -> None:
        self._original, self._bare = data, reader.bare()
        self._strip = strip
        self._max_pixels = max_pixels
        self._n_frames = reader.n_frames
        self._draws_text = any(block.kind == "text" for block in reader.blocks)
        self._extensions: dict[int, list[bytes]] = defaultdict(list)  # by the number of frames before them
        n_before = 0
        for block in reader.blocks:
            n_before += block.kind == "frame"
            if block.kind in ("loop", "metadata"):
                self._extensions[n_before].append(data[block.span])
        self.n_metadata_bytes = 0 if strip else max(len(data) - len(self._bare), 0)

    def picture(self) -> bytes:
        return self._bare

    def with_metadata(self, picture: bytes) -> bytes | None:
        reader = Reader(io.BytesIO(picture), self._max_pixels)
        if reader.n_frames != self._n_frames:
            return None
        head = bytearray(picture[reader.blocks[0].span])
        head[PIXEL_ASPECT_AT] = self._original[PIXEL_ASPECT_AT]
        if self._strip:
            return bytes(head) + picture[len(head) :]
        parts = [bytes(head), *self._extensions[0]]
        n_before = 0
        for block in reader.blocks:
            if block.kind in ("control", "frame"):
                parts.append(picture[block.span])
            if block.kind == "frame":
                n_before += 1
                parts += self._extensions[n_before]
        return b"".join([*parts, b";"])

    def recompressed(self) -> bytes:
        return self._bare if self._strip else self._original

    def obstacle(self, scaled: bool) -> str | None:
        if self._draws_text and not self._strip:
            return "it has text to be drawn among its frames, which only --strip drops"
        return None

    def reason_for_stored_form(self) -> str | None:
        return None
