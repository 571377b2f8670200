"""The colors that each frame aims for, and how much their errors count.

A frame whose changes can be exact aims for its own pixels. Where loss is allowed, the next few frames have a say: a
pixel that stays on the screen shows its error for longer, so it is worth more bits, and it should have its mean color
over that time.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from quantize.image.animation.changes import DeltaFrame
from quantize.image.animation.chooser import PaletteChooser
from quantize.image.animation.specks import Cover
from quantize.image.texture import any_by_block
from quantize.kernels.image import motion

LATER_FRAMES = 5  # that are looked at
MAX_LATER_PIXELS = 1 << 24  # fewer frames are looked at where they would hold more than this
USUAL_DURATION_MS = 100  # a frame that is shown for longer counts as several
MAX_LIFETIME = 1 + LATER_FRAMES  # in frames of the usual duration
LIFETIME_POWER = 0.7  # under 1, since some of what looks kept will be painted again all the same


def choose_targets(frames: Iterator[DeltaFrame], chooser: PaletteChooser) -> Iterator[DeltaFrame]:
    """Yield each frame with its `exact_colors` if it can be exact, or else with lossy targets if loss is allowed."""
    window = deque(islice(frames, 1))  # a frame, and those after it that are looked at
    if chooser.lossy:
        n_later = max(1, min(LATER_FRAMES, MAX_LATER_PIXELS // window[0].pixels.size))
        window.extend(islice(frames, n_later))
    cover = Cover()
    while window:
        window[0] = cover.with_uncovered(window[0])
        exact_colors = chooser.exact_colors(window[0])
        if chooser.lossy and exact_colors is None:
            if not chooser.is_coarse:  # whose dithering is all specks
                cover.add_lossy(window[0])
            yield look_ahead(window)
        else:
            yield window[0]._replace(exact_colors=exact_colors)
        window.popleft()
        window.extend(islice(frames, 1))


def look_ahead(window: Sequence[DeltaFrame]) -> DeltaFrame:
    """Return the first of some frames in a row, with the `targets` and the `lossy_texture` that the others give it."""
    frame = window[0]
    texture = frame.prepared.texture
    spans = [max(shown.n_source_frames, shown.duration / USUAL_DURATION_MS) for shown in window]
    lifetimes = np.empty_like(texture.weights)
    means = frame.pixels.copy()
    motion.look_ahead(
        frames=[shown.pixels for shown in window],
        spans=np.array(spans, np.float32),
        wanted=any_by_block(frame.changed).view(np.uint8),
        texture=texture,
        lifetimes=lifetimes,
        means=means,
    )
    boosts = np.minimum(lifetimes, MAX_LIFETIME) ** np.float32(LIFETIME_POWER)
    weights = np.asarray(texture.weights * boosts, np.float32)
    targets = frame.pixels if texture.graphic else means  # a graphic has no noise to average away
    return frame._replace(targets=targets, lossy_texture=texture._replace(weights=weights))
