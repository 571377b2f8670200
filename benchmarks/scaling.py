"""Ten times the input, awkward shapes, and refusals past the limits."""

from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.common import QUANTIZE, duration, mixture, peak, row, table, write_csv

PHOTO = Path(__file__).parents[1] / "samples/astronaut.png"


def run(_folder: Path) -> None:
    table("Time and memory by size and shape", "input", "time", "peak memory", "budget")

    def measure(name: str, budget: float, *arguments: object) -> None:
        elapsed, memory = peak("sh", "-c", '"$@" || [ $? = 1 ]', "sh", QUANTIZE, *arguments, "-f", "-o", "out")
        row(name, duration(elapsed), f"{memory:.0f} MB", f"{budget:.0f} MB")

    photo = np.asarray(Image.open(PHOTO))
    for width, height in ((2000, 2000), (8000, 5000), (200_000, 20), (4, 1_000_000)):
        Image.fromarray(
            np.tile(photo[:height, :width], (height // 512 + 1, width // 512 + 1, 1))[:height, :width]
        ).save("in.png", compress_level=1)
        measure(f"a photo tiled to {width:,} x {height:,}", 150 + 16e-6 * width * height, "in.png")
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (2000, 2000, 4), np.uint8)).save(
        "in.png", compress_level=0
    )
    measure("RGBA noise, 2,000 x 2,000", 214, "in.png")
    for count, width, k in (
        (1_000_000, 4, 16),
        (10_000_000, 4, 16),
        (1_000_000, 4, 4096),
        (200_000, 4, 65_536),
        (300, 20_000, 16),
    ):
        write_csv("in.csv", mixture(count, width))
        measure(f"CSV, {count:,} x {width:,}, k = {k:,}", 200 + 20e-6 * count * width, "in.csv", "-k", k)

    Image.new("1", (20_000, 20_000)).save("in.png")
    measure("refusing 400 MP", 300, "in.png")
    for name, text in (("100,000 columns", ("1," * 99_999 + "1\n") * 100), ("a 200 MB line", "1," * 100_000_000)):
        Path("in.csv").write_text(text)
        measure(f"refusing {name}", 300, "in.csv", "-k", 2)
