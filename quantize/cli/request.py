"""What was asked on the command line."""

from __future__ import annotations

import re
from typing import Literal, NamedTuple

Emit = Literal["image", "table", "labels"]
Format = Literal["png", "gif", "csv", "json", "gpl", "hex", "pal", "act"]

IMAGE_OPTIONS = ("space", "dither", "dither_strength", "lossy", "max_size", "bits", "skip_if_larger", "max_pixels")
TABLE_OPTIONS = ("columns", "weight", "scale", "metric", "delimiter", "decimal", "header", "encoding")


class UsageError(Exception):
    """Options that are wrong, or wrong together. The exit status is 2."""

    @staticmethod
    def about(error: Exception) -> UsageError:
        """The library's complaint about a parameter, with the option's name in its place."""
        names = r"^k\b|^\w+(?= must| starts)|\bmax_error"
        return UsageError(
            re.sub(names, lambda name: f"{'-' if name[0] == 'k' else '--'}{name[0].replace('_', '-')}", str(error))
        )


class Request(NamedTuple):
    """A field for each option; None where it was not given."""

    inputs: list[str] | None
    k: int | None
    output: str | None
    force: bool
    emit: Emit | None
    format: Format | None
    save_table: str | None
    compare: bool
    report: str | None
    plot: str | None
    quiet: bool
    method: Literal["kmeans", "wu", "octree"]
    effort: Literal["fast", "default", "best"]
    seed: int
    restarts: int
    threads: int | None
    tol: float | None
    max_iter: int | None
    merge: float | None
    max_error: float | None
    init: str | None
    map: str | None
    lock: str | None
    shared: bool
    scheduler: str | None
    space: Literal["oklab", "srgb"] | None
    dither: Literal["diffusion", "ordered", "none"] | None
    dither_strength: float | None
    lossy: float | None
    max_size: int | None
    bits: str | None
    skip_if_larger: bool | None
    max_pixels: int | None
    columns: str | None
    weight: str | None
    scale: Literal["none", "standard"] | None
    metric: Literal["euclidean", "cosine"] | None
    delimiter: str | None
    decimal: Literal[".", ","] | None
    header: bool | None
    encoding: str | None

    def given(self, *names: str) -> list[str]:
        """Those of the named options that were given, as they are typed."""
        used = [
            name
            for name in names
            if getattr(self, name) is not None and (getattr(self, name) is not False or name == "header")
        ]
        return [f"--{name.replace('_', '-')}" for name in used]
