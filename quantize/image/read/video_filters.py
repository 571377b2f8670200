"""FFmpeg's filters for a video's frames: deinterlacing, and the conversion to RGBA with cropping and scaling."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

import numpy as np
lazy import av
lazy from av.filter import Graph

from quantize.arrays import Uint8s
from quantize.image.read.framing import Box, Size, scaled
from quantize.image.read.timing import Timed

SCALING_FLAGS = "lanczos+accurate_rnd+full_chroma_int"

type Filter = tuple[str, str]  # a name and its arguments


def deinterlaced(frames: Iterable[Timed[Any]]) -> Iterator[Timed[Any]]:
    """Yield the same frames, with those that are marked as interlaced rebuilt from their first field."""
    for (is_interlaced, _), run in groupby(frames, key=lambda timed: (timed[0].interlaced_frame, _form(timed[0]))):
        if is_interlaced:
            yield from _deinterlaced_run(run)
        else:
            yield from run


class Converter:
    """Makes (height, width, 4) pixels of a `box` of each frame, at one `size`."""

    def __init__(self, box: Box, size: Size, *, first_size: Size, color_matrix: str) -> None:
        """The box is in a frame of the `first_size`. A later frame of another size is taken as stretched to that."""
        self._box = box
        self._size = size
        self._first_size = first_size
        self._color_matrix = color_matrix
        self._graphs: dict[str, Any] = {}  # by the form of the frames that each takes

    def convert(self, frame: Any) -> Uint8s:
        form = _form(frame)
        if form not in self._graphs:
            self._graphs = {form: _graph(form, self._filters(frame))}
        graph = self._graphs[form]
        graph.push(frame)
        return scaled(np.ascontiguousarray(graph.pull().to_ndarray()), self._size)

    def _filters(self, frame: Any) -> list[Filter]:
        box = self._box.stretched(self._first_size, (frame.width, frame.height))
        # FFmpeg would scale colors without regard to their alpha, so that is left to `scaled`.
        size = box.size if _has_alpha(frame) else self._size
        outer = _on_chroma_grid(box, frame)
        if outer == box:
            return [_crop(box), self._scale(size), ("format", "rgba")]
        # The cut goes through samples of chroma, so it is made in RGB.
        inner = box._replace(left=box.left - outer.left, top=box.top - outer.top)
        to_rgb = [_crop(outer), self._scale(outer.size), ("format", "rgba")]
        return [*to_rgb, _crop(inner), self._scale(size), ("format", "rgba")]

    def _scale(self, size: Size) -> Filter:
        width, height = size
        return "scale", f"{width}:{height}:flags={SCALING_FLAGS}:in_color_matrix={self._color_matrix}"


def _deinterlaced_run(frames: Iterable[Timed[Any]]) -> Iterator[Timed[Any]]:
    """Deinterlace frames of one form. The filter looks at the next frame, so it gives each one late."""
    graph = None
    durations: deque[float] = deque()
    for number, (frame, duration) in enumerate(frames):
        if graph is None:
            graph = _graph(_form(frame), [("bwdif", "mode=send_frame")])
        frame.pts = number  # the filter would drop a frame that has no time
        durations.append(duration)
        graph.push(frame)
        yield from ((ready, durations.popleft()) for ready in _ready_frames(graph))
    assert graph is not None
    graph.push(None)
    yield from ((ready, durations.popleft()) for ready in _ready_frames(graph))


def _ready_frames(graph: Any) -> Iterator[Any]:
    while True:
        try:
            yield graph.pull()
        except av.BlockingIOError, av.EOFError:
            return


def _form(frame: Any) -> str:
    """Return all that a graph must know of the frames that it takes, as the arguments of its source."""
    return (
        f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:time_base=1/1000"
        f":colorspace={frame.colorspace}:range={frame.color_range}"
    )


def _graph(form: str, filters: list[Filter]) -> Any:
    graph = Graph()
    nodes = [graph.add(name, arguments) for name, arguments in [("buffer", form), *filters]]
    graph.link_nodes(*nodes, graph.add("buffersink"))
    graph.configure()
    return graph


def _on_chroma_grid(box: Box, frame: Any) -> Box:
    """Return the smallest box around one whose edges are at even pixels, or at the frame's edges."""
    left = box.left - box.left % 2
    top = box.top - box.top % 2
    right = min(2 * math.ceil((box.left + box.width) / 2), frame.width)
    bottom = min(2 * math.ceil((box.top + box.height) / 2), frame.height)
    return Box(right - left, bottom - top, left, top)


def _crop(box: Box) -> Filter:
    return "crop", f"{box.width}:{box.height}:{box.left}:{box.top}:exact=1"


def _has_alpha(frame: Any) -> bool:
    return bool(frame.format.has_palette) or any(component.is_alpha for component in frame.format.components)
