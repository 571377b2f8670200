"""Timing, finding data and printing."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from quantize.formats import IMAGE_SUFFIXES

QUANTIZE = str(Path(sys.executable).with_name("quantize"))


def timed(work: Callable[[int], Any], repeats: int = 3) -> tuple[float, list[Any]]:
    """The median time of `work(seed)`, and its results. Work that takes over 2 s runs once."""
    times, results = [], []
    while len(times) < repeats and max(times, default=0) < 2:
        time.sleep(0.1)  # thread pools spin for a while after their last job
        started = time.perf_counter()
        results.append(work(len(times)))
        times.append(time.perf_counter() - started)
    return statistics.median(times), results


def call(*command: object) -> str:
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True, errors="replace").stdout


def seconds(*command: object, repeats: int = 3) -> float:
    return timed(lambda _: call(*command), repeats)[0]


def peak(*command: object) -> tuple[float, float]:
    """A command's seconds and peak megabytes, by GNU time."""
    call("/usr/bin/time", "-o", "usage", "-f", "%e %M", *command)
    elapsed, kilobytes = Path("usage").read_text().split()
    return float(elapsed), int(kilobytes) * 1.024e-3


def images(folder: Path) -> dict[str, list[Path]]:
    groups: dict[str, list[Path]] = {}
    for path in sorted(folder.rglob("*")):
        if path.suffix.lower() in IMAGE_SUFFIXES:
            groups.setdefault(path.parent.name, []).append(path)
    return groups


def megapixels(path: Path) -> float:
    return float(np.prod(Image.open(path).size)) / 1e6


def plain_png(path: Path) -> Path:
    """A copy in the working folder with no color chunks, which every tool reads alike."""
    image, copy = Image.open(path).convert("RGBA"), Path(f"{path.stem}.png")
    pixels = np.asarray(image)
    Image.fromarray(pixels if pixels[..., 3].min() < 255 else pixels[..., :3]).save(copy)
    return copy


def photographs(folder: Path) -> list[Path]:
    return images(folder).get("photos", [])


def mixture(count: int, width: int, seed: int = 0) -> np.ndarray:
    """Forty overlapping Gaussians of unequal size."""
    chance = np.random.default_rng(seed)
    picks = chance.choice(40, count, p=chance.dirichlet(np.full(40, 2.0)))
    return chance.normal(size=(40, width))[picks] + chance.normal(0, 0.25 if width <= 4 else 0.6, (count, width))


def write_csv(path: str, values: np.ndarray) -> None:
    import pyarrow.csv

    pyarrow.csv.write_csv(pyarrow.table({f"c{place}": column for place, column in enumerate(values.round(6).T)}), path)


def geometric_mean(values: Any) -> float:
    return float(np.exp(np.mean(np.log(values))))


def table(title: str, *headings: str) -> None:
    print(f"\n### {title}\n")
    row(*headings)
    print("|---" * len(headings) + "|")


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def duration(value: float) -> str:
    return f"{value:.2f} s" if value >= 1 else f"{value * 1000:.0f} ms"
