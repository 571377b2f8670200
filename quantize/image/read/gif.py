"""Reading GIF. Pillow decodes each frame's LZW, and we compose the frames as browsers do, since Pillow does not.

The canvas starts transparent, and the background color is never shown.
"""

from collections.abc import Iterator
from typing import IO, Literal, NamedTuple

import numpy as np

from quantize.arrays import Uint8s
from quantize.image import gif_blocks
from quantize.image.frames import OPAQUE, Disposal, Frame, Packed, pack, unpack
from quantize.image.gif_blocks import Control, Descriptor, Header
from quantize.image.read import pillow_internals
from quantize.image.read.base import BaseReader, DamagedError, ToRgba, read_exactly

RESTORING_DISPOSALS = (Disposal.RESTORE, 4)  # early writers put 4 for 3
PADDING = b"\0"  # which some writers put between blocks

# The head is the header with the global palette. Metadata is any extension that is not of the other kinds.
BlockKind = Literal["head", "control", "loop", "frame", "text", "metadata"]


class Block(NamedTuple):
    """Where one of a file's blocks lies."""

    kind: BlockKind
    span: slice  # of the file's bytes


class StoredFrame(NamedTuple):
    """One frame as the file has it: a rectangle that is drawn over the canvas."""

    left: int
    top: int
    size: tuple[int, int]  # width and height
    interlaced: bool
    palette: Uint8s | None  # (entries, 4): the frame's own, or else the global one
    data_span: slice  # of the file's bytes: the LZW code size, and then the sub-blocks
    control: Control


class Reader(BaseReader):
    """The reader of a GIF file. Beside what every reader has, it lists the file's `blocks` and `stored_frames`."""

    mode = "P"

    def __init__(self, file: IO[bytes], max_pixels: int) -> None:
        self._file = file
        self._max_pixels = max_pixels
        header = Header.unpack(read_exactly(file, gif_blocks.HEADER.size))
        self.size = (header.width, header.height)
        self._global_palette = _read_palette(file, header.flags)

        self.blocks = [Block("head", slice(0, file.tell()))]
        self.stored_frames: list[StoredFrame] = []
        self._next_control = Control()
        self._n_repeats: int | None = None
        self._read_blocks()
        self.end = file.tell()
        if not self.stored_frames:
            raise DamagedError("it has no frame")

        self.n_frames = len(self.stored_frames)
        self.check_size(max_pixels)
        if self.n_frames > 1:
            self.plays = _plays(self._n_repeats)
        first = self.stored_frames[0]
        self.one_palette = all(frame.palette is first.palette for frame in self.stored_frames)
        self.palette = _palette_with_alpha(first)

    def file_without_metadata(self) -> bytes:
        self._file.seek(0)
        data = memoryview(self._file.read(self.end or -1))
        needed_blocks = [data[block.span] for block in self.blocks if block.kind not in ("text", "metadata")]
        return b"".join([*needed_blocks, gif_blocks.TRAILER])

    def frames(self, to_rgba: ToRgba) -> Iterator[Frame]:
        """Yield the canvas as each frame is drawn on it. A GIF has no color tags, so `to_rgba` is not needed."""
        canvas_width, canvas_height = self.size
        canvas = np.zeros((canvas_height, canvas_width), np.uint32)  # as it is between frames
        for stored in self.stored_frames:
            width, height = stored.size
            area = np.s_[stored.top : stored.top + height, stored.left : stored.left + width]
            shown = canvas.copy()
            visible_height, visible_width = shown[area].shape
            indices = self._decode(stored)[:visible_height, :visible_width]
            _draw(stored, indices, onto=shown[area])

            is_whole_still = self.n_frames == 1 and indices.shape == shown.shape
            duration = float(stored.control.ticks * gif_blocks.TICK_MS)
            yield Frame(unpack(shown), duration, indices if is_whole_still else None)

            if stored.control.disposal == Disposal.CLEAR:
                canvas[area] = 0
            elif stored.control.disposal not in RESTORING_DISPOSALS:
                canvas[area] = shown[area]

    def _decode(self, stored: StoredFrame) -> Uint8s:
        """Return a frame's (height, width) indices."""
        width, height = stored.size
        if not width or not height:
            return np.empty((height, width), np.uint8)
        self._file.seek(stored.data_span.start)
        data = self._file.read(stored.data_span.stop - stored.data_span.start)
        return pillow_internals.decode_gif_frame(stored.size, data[1:], code_size=data[0], interlaced=stored.interlaced)

    def _read_blocks(self) -> None:
        """Go through every block up to the trailer, which viewers let a file lack. No pixels are decoded."""
        file = self._file
        while first_byte := file.read(1):
            start = file.tell() - 1
            if first_byte == gif_blocks.EXTENSION:
                kind = self._read_extension()
                self.blocks.append(Block(kind, slice(start, file.tell())))
            elif first_byte == gif_blocks.FRAME:
                self._read_frame()
                self.blocks.append(Block("frame", slice(start, file.tell())))
            elif first_byte == gif_blocks.TRAILER:
                # A writer to a pipe may put a trailer after every frame.
                if not _continues_with(file, gif_blocks.CONTROL_START):
                    return
            elif first_byte != PADDING:
                raise DamagedError(f"it has an unknown block after frame {len(self.stored_frames)}")

    def _read_extension(self) -> BlockKind:
        """Read an extension, take note of what it says, and return its kind."""
        label = read_exactly(self._file, 1)[0]
        sub_blocks = _read_sub_blocks(self._file)
        if label == gif_blocks.CONTROL_LABEL:
            self._next_control = Control.unpack(sub_blocks[0])
            return "control"
        if label == gif_blocks.PLAIN_TEXT_LABEL:
            return "text"
        if label == gif_blocks.APPLICATION_LABEL and len(sub_blocks) > 1:
            name, fields = sub_blocks[:2]
            if name in (gif_blocks.LOOP_NAME, gif_blocks.OTHER_LOOP_NAME) and fields[0] == gif_blocks.LOOP_ID:
                _, self._n_repeats = gif_blocks.LOOP_FIELDS.unpack_from(
                    fields.ljust(gif_blocks.LOOP_FIELDS.size, b"\0")
                )
                return "loop"
        return "metadata"

    def _read_frame(self) -> None:
        file = self._file
        descriptor = Descriptor.unpack(read_exactly(file, gif_blocks.DESCRIPTOR.size))
        local_palette = _read_palette(file, descriptor.flags)
        data_start = file.tell()
        read_exactly(file, 1)  # the code size
        _read_sub_blocks(file)

        self._fit_canvas(descriptor)
        frame = StoredFrame(
            left=descriptor.left,
            top=descriptor.top,
            size=(descriptor.width, descriptor.height),
            interlaced=bool(descriptor.flags & gif_blocks.INTERLACED),
            palette=self._global_palette if local_palette is None else local_palette,
            data_span=slice(data_start, file.tell()),
            control=self._next_control,
        )
        self.stored_frames.append(frame)
        self._next_control = Control()

    def _fit_canvas(self, frame: Descriptor) -> None:
        """Widen the canvas to hold the first frame, as browsers do, and check the sizes. Later frames are clipped."""
        if not self.stored_frames:
            width, height = self.size
            self.size = (max(width, frame.left + frame.width), max(height, frame.top + frame.height))
        if frame.width * frame.height > self._max_pixels:  # even a clipped frame is decoded whole
            self.size = (frame.width, frame.height)  # for the check to refuse
        self.check_size(self._max_pixels)


def _read_palette(file: IO[bytes], flags: int) -> Uint8s | None:
    """Read the palette that the flags of a header or a descriptor announce, as opaque (entries, 4) RGBA."""
    if not flags & gif_blocks.HAS_PALETTE:
        return None
    depth = (flags & gif_blocks.PALETTE_DEPTH_MASK) + 1
    n_entries = 1 << depth
    palette = np.full((n_entries, 4), 255, np.uint8)
    palette[:, :3] = np.frombuffer(read_exactly(file, 3 * n_entries), np.uint8).reshape(n_entries, 3)
    return palette


def _read_sub_blocks(file: IO[bytes]) -> list[bytes]:
    sub_blocks = []
    while length := read_exactly(file, 1)[0]:
        sub_blocks.append(file.read(length))
    return sub_blocks


def _continues_with(file: IO[bytes], expected: bytes) -> bool:
    """Return whether these are a file's next bytes. Its position stays."""
    position = file.tell()
    found = file.read(len(expected))
    file.seek(position)
    return found == expected


def _plays(n_repeats: int | None) -> int:
    """Return how often an animation plays, or 0 for ever. The file counts the repeats after the first play."""
    if n_repeats is None:
        return 1
    if n_repeats == 0:
        return 0
    return n_repeats + 1


def _palette_with_alpha(frame: StoredFrame) -> Uint8s | None:
    """Return a copy of a frame's palette in which its transparent entry has no alpha."""
    if frame.palette is None:
        return None
    palette = frame.palette.copy()
    index = frame.control.transparent_index
    if index is not None and index < len(palette):
        palette[index, 3] = 0
    return palette


def _draw(frame: StoredFrame, indices: Uint8s, *, onto: Packed) -> None:
    """Draw a frame's indices over an area of the same shape."""
    colors = np.full(256, OPAQUE)  # an index beyond the palette is black
    if frame.palette is not None:
        colors[: len(frame.palette)] = pack(frame.palette)
    transparent_index = frame.control.transparent_index
    if transparent_index is None:
        np.copyto(onto, colors[indices])
    else:
        np.copyto(onto, colors[indices], where=indices != transparent_index)
