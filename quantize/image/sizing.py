"""The best picture within a number of bytes."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import TypeVar

from quantize.errors import QuantizeError
from quantize.image.fit import Palette
from quantize.image.pipeline import Job, Result
from quantize.image.settings import Settings

KNEE = 65  # of `lossy`: past it, fewer colors score better than more loss
CLOSE_ENOUGH = 0.95

Setting = TypeVar("Setting", int, float)


def within(job: Job, settings: Settings, limit: int, shared: Palette | None = None) -> tuple[Result, bytes]:
    """First raise `lossy` to the knee, then drop colors. A given `lossy`, or a fixed palette, stays as it is."""
    fixed = shared is not None or settings.map is not None or settings.init is not None

    @cache
    def palette(k: int) -> Palette:
        return shared or job.palette(replace(settings, clustering=replace(settings.clustering, k=k), lossy=KNEE))

    sizes: dict[tuple[int, float], int] = {}
    kept: dict[tuple[int, float], tuple[Result, bytes]] = {}

    def size(k: int, lossy: float) -> int:
        if (k, lossy) not in sizes:
            result = job.remap(palette(k), replace(settings, lossy=lossy), shared is not None)
            data = job.encode(result.image)
            sizes[k, lossy] = len(data)
            if len(data) <= limit and all(len(data) > len(other) for _, other in kept.values()):
                kept.clear()
                kept[k, lossy] = result, data
        return sizes[k, lossy]

    most = settings.k
    gentlest, knee, harshest = (0, KNEE, 100) if settings.lossy is None else (settings.lossy,) * 3
    fewest = most if fixed else min(most, job.fewest_colors())
    if size(most, knee) <= limit:
        if size(most, gentlest) > limit:
            _approach(lambda lossy: size(most, lossy), float(knee), float(gentlest), limit)
    else:
        k = most
        while k > fewest and size(k, knee) > limit:  # bytes go about as the logarithm of k
            above, k = k, max(fewest, min(k - 1, int(k ** (0.97 * limit / size(k, knee)) * 0.9)))
        if size(k, knee) > limit:
            if size(k, harshest) > limit:
                raise QuantizeError(
                    f"does not fit in {limit:,} bytes; the smallest that was reached is {min(sizes.values()):,}"
                )
            _approach(lambda lossy: size(k, lossy), float(harshest), float(knee), limit)
        elif size(k := _approach(lambda k: size(k, knee), k, above, limit), knee) < CLOSE_ENOUGH * limit:
            # One more color is too large a step, so spend what is left on less loss, or take it with more.
            if size(k, gentlest) > limit:
                _approach(lambda lossy: size(k, lossy), float(knee), float(gentlest), limit)
            elif size(k, gentlest) < 0.9 * limit and size(k + 1, harshest) <= limit:
                _approach(lambda lossy: size(k + 1, lossy), float(harshest), float(knee), limit)
    return next(iter(kept.values()))


def _approach(size: Callable[[Setting], int], fitting: Setting, too_large: Setting, limit: int) -> Setting:
    """A setting between the two that comes close under the limit, by interpolation."""
    for _ in range(12):
        if size(fitting) >= CLOSE_ENOUGH * limit or abs(too_large - fitting) <= (
            1 if isinstance(fitting, int) else 0.05
        ):
            break
        share = min(max(math.log(0.98 * limit / size(fitting)) / math.log(size(too_large) / size(fitting)), 0.1), 0.9)
        if isinstance(fitting, int):
            trial = min(max(round(fitting * (too_large / fitting) ** share), fitting + 1), too_large - 1)
        else:
            trial = fitting + share * (too_large - fitting)
        fitting, too_large = (trial, too_large) if size(trial) <= limit else (fitting, trial)
    return fitting
