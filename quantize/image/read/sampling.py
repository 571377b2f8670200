"""Which part of an input is taken, and at what size and pace."""

from typing import NamedTuple

from quantize.image.read.framing import Framing
from quantize.image.read.timing import Timing


class Sampling(NamedTuple):
    """The user's edits. They are made as the input is read, so that what they leave out costs little."""

    framing: Framing = Framing()
    timing: Timing = Timing()

    def lowered(self, *, max_side: int, fps: float | None) -> Sampling:
        """Return these edits with a search's size and rate for footage. Each holds unless the user gave it."""
        return Sampling(self.framing._replace(max_side=max_side), self.timing._replace(lower_fps=fps))


AS_STORED = Sampling()
