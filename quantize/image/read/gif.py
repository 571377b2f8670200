"""GIF. Pillow decodes each frame's LZW; we compose the frames as browsers do, since Pillow does not.

The canvas starts transparent, and the background color is never shown.
"""

import struct
from collections.abc import Iterator
from typing import IO, Literal, NamedTuple

import numpy as np

from quantize.arrays import Uint8s
from quantize.image.frames import OPAQUE, Frame, pack, unpack
from quantize.image.read import pillow_internals
from quantize.image.read.base import BaseReader, DamagedError, ToRgba, read_exactly

DISPOSE_CLEAR, DISPOSE_RESTORE = 2, (3, 4)  # early writers put 4 for 3
HAS_PALETTE, INTERLACED = 0x80, 0x40
PLAIN_TEXT, GRAPHIC_CONTROL, APPLICATION = 0x01, 0xF9, 0xFF  # the labels of extensions
LOOP_EXTENSIONS = (b"NETSCAPE2.0", b"ANIMEXTS1.0")


class Control(NamedTuple):
    dispose: int = 0
    duration: float = 0.0  # in milliseconds
    transparent: int | None = None  # the index that leaves the canvas as it is


class Patch(NamedTuple):
    """One frame, as it is stored."""

    left: int
    top: int
    size: tuple[int, int]
    interlaced: bool
    palette: Uint8s | None  # (entries, 4); the frame's own, or the global one
    data: slice  # of the file: the LZW code size, then the sub-blocks
    control: Control


class Block(NamedTuple):
    """Where one of the file's parts lies."""

    kind: Literal["head", "control", "loop", "frame", "text", "metadata"]  # the head holds the global palette
    span: slice


class Reader(BaseReader):
    mode = "P"

    def __init__(self, file: IO[bytes], max_pixels: int) -> None:
        self._file = file
        width, height, flags = struct.unpack("<6xHHB2x", read_exactly(file, 13))
        self.size = width, height
        self._patches: list[Patch] = []
        self._repeats: int | None = None
        self.blocks: list[Block] = []
        for patch in self._walk(self._palette(flags)):
            if not self._patches:  # browsers widen the canvas for the first frame, and clip later ones
                self.size = max(width, patch.left + patch.size[0]), max(height, patch.top + patch.size[1])
            if patch.size[0] * patch.size[1] > max_pixels:
                self.size = patch.size
            self._patches.append(patch)
            self.check_size(max_pixels)
        if not self._patches:
            raise DamagedError("it has no frame")
        self.n_frames = len(self._patches)
        self.check_size(max_pixels)
        if self.n_frames > 1:  # the file counts repeats after the first play, and plays once if it does not say
            self.plays = 1 if self._repeats is None else self._repeats and self._repeats + 1
        first = self._patches[0]
        self.one_palette = all(patch.palette is first.palette for patch in self._patches)
        if first.palette is not None:
            self.palette = first.palette.copy()
            if first.control.transparent is not None:
                self.palette[first.control.transparent : first.control.transparent + 1, 3] = 0

    def _palette(self, flags: int) -> Uint8s | None:
        if not flags & HAS_PALETTE:
            return None
        colors = np.frombuffer(read_exactly(self._file, 6 << (flags & 7)), np.uint8).reshape(-1, 3)
        return np.column_stack([colors, np.full(len(colors), 255, np.uint8)])

    def _sub_blocks(self) -> list[bytes]:
        blocks = []
        while length := read_exactly(self._file, 1)[0]:
            blocks.append(self._file.read(length))
        return blocks

    def _walk(self, global_palette: Uint8s | None) -> Iterator[Patch]:
        """Every frame up to the trailer, which viewers let a file lack."""
        file, control = self._file, Control()
        self.blocks.append(Block("head", slice(0, file.tell())))
        while introducer := file.read(1):
            block_start = file.tell() - 1
            if introducer == b";":
                position = file.tell()
                more = file.read(3) == b"!\xf9\x04"  # a writer to a pipe may put a trailer after every frame
                file.seek(position)
                if not more:
                    break
            elif introducer == b"!":
                label, blocks = read_exactly(file, 1)[0], self._sub_blocks()
                span = slice(block_start, file.tell())
                if label == GRAPHIC_CONTROL:
                    flags, ticks, index = struct.unpack_from("<BHB", blocks[0])
                    control = Control(flags >> 2 & 7, 10.0 * ticks, index if flags & 1 else None)
                    self.blocks.append(Block("control", span))
                elif label == APPLICATION and len(blocks) > 1 and blocks[0] in LOOP_EXTENSIONS and blocks[1][0] == 1:
                    self._repeats = int.from_bytes(blocks[1][1:3], "little")
                    self.blocks.append(Block("loop", span))
                else:
                    self.blocks.append(Block("text" if label == PLAIN_TEXT else "metadata", span))
            elif introducer == b",":
                left, top, width, height, flags = struct.unpack("<HHHHB", read_exactly(file, 9))
                own = self._palette(flags)
                start = file.tell()
                read_exactly(file, 1)
                self._sub_blocks()
                palette, data = global_palette if own is None else own, slice(start, file.tell())
                self.blocks.append(Block("frame", slice(block_start, file.tell())))
                yield Patch(left, top, (width, height), bool(flags & INTERLACED), palette, data, control)
                control = Control()
            elif introducer != b"\0":  # some writers pad between blocks
                raise DamagedError(f"it has an unknown block after frame {len(self._patches)}")
        self.end = file.tell()

    def bare(self) -> bytes:
        self._file.seek(0)
        data = memoryview(self._file.read(self.end or -1))
        played = [data[block.span] for block in self.blocks if block.kind not in ("text", "metadata")]
        return b"".join([*played, b";"])

    def frames(self, to_rgba: ToRgba) -> Iterator[Frame]:
        canvas = np.zeros(self.size[::-1], np.uint32)
        for patch in self._patches:
            area = np.s_[patch.top : patch.top + patch.size[1], patch.left : patch.left + patch.size[0]]
            shown = canvas.copy()
            indices = self._indices(patch)[: shown[area].shape[0], : shown[area].shape[1]]
            colors = np.full(256, OPAQUE)  # an index beyond the palette is black
            if patch.palette is not None:
                colors[: len(patch.palette)] = pack(patch.palette)
            transparent = patch.control.transparent
            np.copyto(shown[area], colors[indices], where=True if transparent is None else indices != transparent)
            whole_still = self.n_frames == 1 and indices.shape == shown.shape
            yield Frame(unpack(shown), patch.control.duration, indices if whole_still else None)
            if patch.control.dispose not in DISPOSE_RESTORE:
                canvas[area] = 0 if patch.control.dispose == DISPOSE_CLEAR else shown[area]

    def _indices(self, patch: Patch) -> Uint8s:
        if not all(patch.size):
            return np.empty(patch.size[::-1], np.uint8)
        self._file.seek(patch.data.start)
        data = self._file.read(patch.data.stop - patch.data.start)
        return pillow_internals.decode_gif_frame(patch.size, data[1:], data[0], patch.interlaced)
