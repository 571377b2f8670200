"""Taking a GIF apart into its frames and the extensions between them, and putting it together again."""

import io
from collections import defaultdict

from quantize.arrays import Uint8s
from quantize.image import gif_blocks
from quantize.image.gif_blocks import Header
from quantize.image.read.gif import Reader

# Four bits of a header's flags are only hints, which decoders ignore: the depth of the original's colors, and whether
# the palette is sorted. A GIF that has lost detail is marked by a rare pair of them: seven bits, and sorted.
HINT_FLAGS = 0x78
LOSSY_MARK = 0x68


class GifFile:
    """A GIF as a `container.Container`, which describes the methods.

    Its metadata is the header's pixel aspect, and its comments and application extensions, each in its place among the
    frames.
    """

    background: Uint8s | None = None

    def __init__(self, data: bytes, reader: Reader, *, strip: bool, max_pixels: int) -> None:
        """`reader` has read `data`. With `strip`, the extensions that do not affect playing are dropped."""
        self._original = data
        self._without_metadata = reader.file_without_metadata()
        self._strip = strip
        self._max_pixels = max_pixels
        self._n_frames = reader.n_frames
        self._draws_text = any(block.kind == "text" for block in reader.blocks)
        self._extensions = _extensions_by_place(data, reader)
        self.n_metadata_bytes = 0 if strip else max(len(data) - len(self._without_metadata), 0)

    def picture(self) -> bytes:
        return self._without_metadata

    def with_metadata(self, picture: bytes) -> bytes | None:
        """Return a GIF with this file's metadata, or None if it has another number of frames."""
        reader = Reader(io.BytesIO(picture), self._max_pixels)
        if reader.n_frames != self._n_frames:  # so the extensions have lost their places
            return None
        if self.has_lost_detail():
            picture = self.marked_as_lossy(picture)
        pixel_aspect = Header.unpack(self._original).pixel_aspect
        header = Header.unpack(picture)._replace(pixel_aspect=pixel_aspect).pack()
        if self._strip:
            return header + picture[len(header) :]

        head_block, *blocks = reader.blocks
        global_palette = picture[len(header) : head_block.span.stop]
        parts = [header, global_palette, *self._extensions[0]]
        n_frames_written = 0
        for block in blocks:
            if block.kind in ("control", "frame"):
                parts.append(picture[block.span])
            if block.kind == "frame":
                n_frames_written += 1
                parts += self._extensions[n_frames_written]
        return b"".join([*parts, gif_blocks.TRAILER])

    def recompressed(self) -> bytes:
        return self._without_metadata if self._strip else self._original

    def has_lost_detail(self) -> bool:
        return Header.unpack(self._original).flags & HINT_FLAGS == LOSSY_MARK

    def marked_as_lossy(self, file: bytes) -> bytes:
        header = Header.unpack(file)
        marked = header._replace(flags=header.flags & ~HINT_FLAGS | LOSSY_MARK).pack()
        return marked + file[len(marked) :]

    def obstacle(self, *, scaled: bool) -> str | None:
        if self._draws_text and not self._strip:
            return "it has text to be drawn among its frames, which only --strip drops"
        return None

    def reason_for_stored_form(self) -> str | None:
        return None


def _extensions_by_place(data: bytes, reader: Reader) -> defaultdict[int, list[bytes]]:
    """Return the extensions that are to be put back, by the number of frames that come before them."""
    extensions = defaultdict(list)
    n_frames_before = 0
    for block in reader.blocks:
        if block.kind == "frame":
            n_frames_before += 1
        elif block.kind in ("loop", "metadata"):
            extensions[n_frames_before].append(data[block.span])
    return extensions
