"""Whole commands, and `palettize`, against their peers."""

import os
from pathlib import Path

import imagequant
import numpy as np
from PIL import Image

import quantize
from benchmarks.common import (
    QUANTIZE,
    duration,
    geometric_mean,
    images,
    megapixels,
    peak,
    photographs,
    plain_png,
    row,
    seconds,
    table,
    timed,
)


def compare(name: str, ours: list[object], theirs: list[object]) -> None:
    mine, other = seconds(QUANTIZE, *ours), seconds(*theirs)
    row(name, duration(mine), duration(other), f"{other / mine:.1f}x", f"{peak(QUANTIZE, *ours)[1]:.0f} MB")


def run(folder: Path) -> None:
    photos = photographs(folder)
    large = sorted(
        (path for paths in images(folder).values() for path in paths if megapixels(path) >= 2), key=megapixels
    )
    table("Whole commands, against pngquant", "input", "quantize", "pngquant", "speed", "peak memory")
    for path in large:
        source, name = plain_png(path), f"{path.parent.name}/{path.stem}, {megapixels(path):.1f} MP"
        theirs = ["pngquant", "-f", "-o", "out.png", source]
        compare(name, [source, "-f", "-o", "out.png"], theirs)
        if path == large[0]:
            compare("the same, `--effort best`", [source, "--effort", "best", "-f", "-o", "out.png"], theirs)
    if photos:
        sources = [plain_png(path) for path in photos]
        times = np.array([(seconds(QUANTIZE, source, "-f"), seconds("pngquant", "-f", source)) for source in sources])
        speeds = times[:, 1] / times[:, 0]
        speed = f"{geometric_mean(speeds):.2f}x ({speeds.min():.1f} to {speeds.max():.1f})"
        name = f"each of {len(photos)} photos of {np.mean([megapixels(path) for path in photos]):.1f} MP"
        row(name, *map(duration, times.mean(axis=0)), speed, f"{peak(QUANTIZE, sources[0], '-f')[1]:.0f} MB")
        Path("list").write_text("".join(f"{source}\n" for source in sources))
        theirs = ["xargs", "-a", "list", "-n1", f"-P{os.process_cpu_count()}", "pngquant", "-f", "--ext", ".out"]
        compare(f"a batch of {len(photos)}", [*sources, "-f", "-o", "out/"], theirs)

    table("`palettize`, against PyPI's `imagequant`", "input", "palettize", "imagequant", "speed")
    for path in [path for path in large if megapixels(path) < 3]:
        image = Image.open(path).convert("RGBA")
        mine, other = (
            timed(lambda _, tool=tool, image=image: tool(image))[0]
            for tool in (quantize.palettize, imagequant.quantize_pil_image)
        )
        row(f"{path.stem}, {megapixels(path):.1f} MP", duration(mine), duration(other), f"{other / mine:.1f}x")
