"""The settings for counting a picture's colors and fitting its palette."""

from typing import Any, NamedTuple, Self

from quantize.arrays import Uint8s
from quantize.cluster.params import Params
from quantize.image.color import SRGB, ColorSpace
from quantize.image.constants import MAX_COLORS
from quantize.image.palette.names import Names


class PaletteSettings(NamedTuple):
    """How a palette is made. Supplied colors are (entries, 4) RGBA."""

    params: Params  # for the engine; their k is None for `auto`
    space: ColorSpace  # in which colors are compared
    perceptual: bool  # colors are weighted for the eye; otherwise the fit minimizes plain squared error
    favors_details: bool  # small details may get entries, even where that raises the error
    dithered: bool
    dither_strength: float | None = None  # from 0 to 1; None goes by the picture
    map: Uint8s | None = None  # a palette that is used as it is or, with more than k entries, chosen from
    lock: Uint8s | None = None  # entries that come first and stay as they are
    init: Uint8s | None = None  # entries to start from
    names: Names = ()  # of the entries of `map` or `lock`
    bits: str | None = None  # for each channel, as in "565"
    shared: bool = False  # several images use the one palette
    for_table: bool = False  # the palette itself is the result, and no picture is written

    @property
    def k(self) -> int:
        """The most entries that the palette may have."""
        return self.params.k or MAX_COLORS

    @property
    def has_catalog(self) -> bool:
        """Whether `map` has more than k entries, so that the best of them must be chosen."""
        return self.map is not None and len(self.map) > self.k

    @property
    def is_plain_fit(self) -> bool:
        """Whether the entries must be the engine's centers and nothing more, as `merge` and `init` promise."""
        return bool(self.params.merge) or self.init is not None

    @property
    def may_choose_space(self) -> bool:
        """Whether a fit may use a variant of Oklab that suits the picture. Some options promise the named space."""
        return self.space is not SRGB and not self.is_plain_fit and self.params.max_error is None

    @property
    def entries_may_move(self) -> bool:
        """Whether the remap may go on adjusting the entries. Baselines and several options promise them as fitted."""
        is_pinned = self.is_plain_fit or self.shared or self.bits is not None or self.params.max_error is not None
        return self.params.method == "kmeans" and not is_pinned

    @property
    def has_supplied_colors(self) -> bool:
        return self.map is not None or self.lock is not None or self.init is not None

    def with_params(self, **changes: Any) -> Self:
        """Return these settings with some of the engine's parameters changed."""
        return self._replace(params=self.params._replace(**changes))
