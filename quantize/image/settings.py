"""What a caller may ask of a palettized image."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from typing import Literal, get_args

import numpy as np

from quantize.cluster.options import Options, check_choice, check_range
from quantize.errors import QuantizeError
from quantize.image.picture import Bytes

SpaceName = Literal["oklab", "srgb"]
Dither = Literal["diffusion", "ordered", "none"]

MAX_COLORS = 256
DEFAULT_LOSSY = 20


@dataclass(frozen=True)
class Settings:
    """None leaves a setting to its default, which may depend on the others."""

    clustering: Options = field(default_factory=Options)  # its `init` and `lock` stay None; see those below
    space: SpaceName = "oklab"
    dither: Dither | None = None
    dither_strength: float | None = None
    lossy: float | None = None
    bits: str | None = None  # such as "565"
    map: Bytes | None = None  # (entries, 4), as are `lock` and `init`
    lock: Bytes | None = None
    init: Bytes | None = None
    gif: bool = False  # alpha is all or nothing, and the bytes are LZW's

    def __post_init__(self) -> None:
        check_choice("space", self.space, get_args(SpaceName))
        check_choice("dither", self.dithering, get_args(Dither))
        check_range("k, for an image,", self.clustering.k, 1, MAX_COLORS, whole=True)
        check_range("dither_strength", self.dither_strength, 0, 1)
        check_range("lossy", self.lossy, 0, 100)
        if self.bits is not None and not re.fullmatch("[1-8]{3,4}", self.bits):
            raise QuantizeError(f"bits must be a digit from 1 to 8 for each channel, such as 565, not {self.bits!r}")
        options = self.clustering
        fitting = self.lock is not None or self.init is not None or options.merge or options.max_error is not None
        if self.map is not None and (fitting or self.bits or options.method != "kmeans"):
            raise QuantizeError(
                "map applies a palette as it is, so it goes with none of lock, init, merge, max_error, method and bits"
            )
        if self.init is not None:
            replace(options, init=np.empty(0))  # which checks what goes with it
        given = sum(len(colors) for colors in (self.map, self.lock, self.init) if colors is not None)
        if given > self.k:
            raise QuantizeError(f"{given} colors were given, which is more than k = {self.k}")

    @property
    def k(self) -> int:
        return self.clustering.k or MAX_COLORS

    @property
    def dithering(self) -> Dither:
        """Dithering adds error, so a promise about error turns it off unless it is asked for."""
        return self.dither or ("diffusion" if self.clustering.max_error is None else "none")

    @property
    def perceptual(self) -> bool:
        """Whether the fit is for the eye. If not, it minimizes plain squared error in the named space."""
        options = self.clustering
        plain = options.merge or options.max_error is not None or self.init is not None
        return self.dithering != "none" and self.space == "oklab" and not plain

    @property
    def loss(self) -> float:
        if self.lossy is not None:
            return self.lossy
        return DEFAULT_LOSSY if self.dithering == "diffusion" and self.map is None else 0
