"""Time and memory on ten times the input, on awkward shapes, and on refusals past the limits."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.parquet
from PIL import Image

from benchmarks.common.picture_data import SAMPLE_PHOTO
from benchmarks.common.point_data import mixture, write_csv
from benchmarks.common.report import duration, print_row, start_table
from benchmarks.common.timing import QUANTIZE, measure_command

# The memory that a run is allowed.
PICTURE_BASE_MEGABYTES = 150
BYTES_PER_PIXEL = 16
TABLE_BASE_MEGABYTES = 200
BYTES_PER_NUMBER = 20
REFUSAL_MEGABYTES = 300

# This runs the command that follows it, and takes the exit status of a refusal for a success too.
MAY_BE_REFUSED = ("sh", "-c", '"$@" || [ $? = 1 ]', "sh")


class TableJob(NamedTuple):
    """The rows and columns of a generated table, and the clusters to fit."""

    count: int
    width: int
    k: int


PICTURE_SIZES = ((2000, 2000), (8000, 5000), (200_000, 20), (4, 1_000_000))
TABLE_JOBS = (
    TableJob(count=1_000_000, width=4, k=16),
    TableJob(count=10_000_000, width=4, k=16),
    TableJob(count=1_000_000, width=4, k=4096),
    TableJob(count=200_000, width=4, k=65_536),
    TableJob(count=300, width=20_000, k=16),
)
WIDE_SHAPE = (300, 20_000)


def run(_folder: Path) -> None:
    start_table("Time and memory by size and shape", "input", "time", "peak memory", "budget")
    _pictures()
    _tables()
    _wide_parquet()
    _refusals()


def _pictures() -> None:
    photo = np.asarray(Image.open(SAMPLE_PHOTO))
    for width, height in PICTURE_SIZES:
        Image.fromarray(_tiled(photo, width, height)).save("in.png", compress_level=1)
        _measure(f"a photo tiled to {width:,} x {height:,}", ["in.png"], budget=_picture_budget(width, height))

    side = 2000
    noise = np.random.default_rng(0).integers(0, 256, (side, side, 4), np.uint8)
    Image.fromarray(noise).save("in.png", compress_level=0)
    _measure(f"RGBA noise, {side:,} x {side:,}", ["in.png"], budget=_picture_budget(side, side))


def _tables() -> None:
    for count, width, k in TABLE_JOBS:
        write_csv("in.csv", mixture(count, width))
        budget = _table_budget(count, width)
        _measure(f"CSV, {count:,} x {width:,}, k = {k:,}", ["in.csv", "-k", k], budget=budget)


def _wide_parquet() -> None:
    count, width = WIDE_SHAPE
    columns = {f"c{place}": column for place, column in enumerate(mixture(count, width).T)}
    pyarrow.parquet.write_table(pyarrow.table(columns), "in.parquet")
    _measure(f"Parquet, {count:,} x {width:,}, k = 16", ["in.parquet", "-k", 16], budget=_table_budget(count, width))


def _refusals() -> None:
    Image.new("1", (20_000, 20_000)).save("in.png")
    _measure("refusing 400 MP", ["in.png"], budget=REFUSAL_MEGABYTES)

    wide_line = ",".join(["1"] * 100_000) + "\n"
    Path("in.csv").write_text(wide_line * 100)
    _measure("refusing 100,000 columns", ["in.csv", "-k", 2], budget=REFUSAL_MEGABYTES)

    Path("in.csv").write_text("1," * 100_000_000)
    _measure("refusing a 200 MB line", ["in.csv", "-k", 2], budget=REFUSAL_MEGABYTES)


def _measure(name: str, arguments: list[object], *, budget: float) -> None:
    """Run our command, and print its time and memory beside the budget, which is in megabytes."""
    usage = measure_command(*MAY_BE_REFUSED, QUANTIZE, *arguments, "-f", "-o", "out")
    print_row(name, duration(usage.seconds), f"{usage.megabytes:.0f} MB", f"{budget:.0f} MB")


def _picture_budget(width: int, height: int) -> float:
    return PICTURE_BASE_MEGABYTES + BYTES_PER_PIXEL * width * height / 1e6


def _table_budget(count: int, width: int) -> float:
    return TABLE_BASE_MEGABYTES + BYTES_PER_NUMBER * count * width / 1e6


def _tiled(photo: np.ndarray, width: int, height: int) -> np.ndarray:
    """Return a picture of this size that is filled with copies of the photo."""
    tile = photo[:height, :width]
    tile_height, tile_width, _ = tile.shape
    copies = (math.ceil(height / tile_height), math.ceil(width / tile_width), 1)
    return np.tile(tile, copies)[:height, :width]
