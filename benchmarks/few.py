"""Few colors against pngquant, and an e-ink panel against epaper-dithering."""

import os
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from epaper_dithering import SPECTRA_7_3_6COLOR
from PIL import Image
from scipy.ndimage import gaussian_filter

from benchmarks.common import QUANTIZE, duration, photographs, plain_png, row, seconds, table
from benchmarks.pictures import against, run_tool, score
from quantize.image.color import to_linear

SIGMA = 2  # of the blur that stands for distance, in pixels
TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
DEVICE = {"black": "#000", "white": "#fff", "yellow": "#ff0", "red": "#f00", "blue": "#00f", "green": "#0f0"}
PANEL, PANEL_BATCH = (800, 480), 100
SCRIPT = """
import multiprocessing, sys, epaper_dithering as ink, PIL.Image
def dither(path):
    ink.dither_image(PIL.Image.open(path), ink.SPECTRA_7_3_6COLOR, tone="auto", gamut="auto").save(path + ".bmp")
with multiprocessing.get_context("fork").Pool() as pool:
    pool.map(dither, sys.argv[1:])
"""


def _lab_from_afar(path: Path) -> np.ndarray:
    light = gaussian_filter(to_linear(np.asarray(Image.open(path).convert("RGB")) / 255), (SIGMA, SIGMA, 0))
    xyz = light @ TO_XYZ.T / TO_XYZ.sum(axis=1)
    x, y, z = np.where(xyz > (6 / 29) ** 3, np.cbrt(xyz), xyz * 841 / 108 + 4 / 29).T
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


def _judge(source: Path, command: str) -> tuple[float, ...]:
    """The usual scores, and then the mean CIELAB distance of the blurred pictures."""
    result = run_tool(source, command)
    return *score(source, result), np.linalg.norm(_lab_from_afar(source) - _lab_from_afar(result), axis=0).mean()


def run(folder: Path) -> None:
    sources = [plain_png(path) for path in photographs(folder)]
    if not sources:
        return
    headings = "options", "color error from a distance", "SSIMULACRA2", "bytes", "the batch", "pngquant"
    table(f"Few colors, on {len(sources)} photos, against pngquant", *headings)
    Path("list").write_text("".join(f"{source}\n" for source in sources))
    with ProcessPoolExecutor() as pool:
        for k in (4, 8, 16):
            theirs = np.array(list(pool.map(_judge, sources, [f"pngquant {k}"] * len(sources))))
            peer = seconds(
                "xargs", "-a", "list", "-n1", f"-P{os.process_cpu_count()}", "pngquant", "-f", "--ext", ".out", k
            )
            for options in (f"-k {k}", f"-k {k} --dither ordered")[: 1 + (k == 8)]:
                ours = np.array(list(pool.map(_judge, sources, [f"quantize {options}"] * len(sources))))
                (gain, _, size), error = against(ours, theirs), ours[:, -1].mean() / theirs[:, -1].mean()
                mine = seconds(QUANTIZE, *sources, *options.split(), "-f", "-o", "out/")
                row(f"`{options}`", f"{error:.2f}x", f"{gain:+.1f}", f"{size:.2f}x", duration(mine), duration(peer))

    table("Six inks, 800 x 480, to BMP", "photos", "quantize", "epaper-dithering, on every core", "speed")
    inks = ",".join(f"#{bytes(ink).hex()}={DEVICE[name]}" for name, ink in SPECTRA_7_3_6COLOR.colors.items())
    panels = [Path(f"panel{number}.png") for number in range(PANEL_BATCH)]
    for number, panel in enumerate(panels):
        Image.open(sources[number % len(sources)]).resize(PANEL).save(panel)
    for some in (panels[:1], panels[:20], panels):
        mine = seconds(QUANTIZE, *some, "--map", inks, "--format", "bmp", "-f", "-o", "out/")
        other = seconds(sys.executable, "-c", SCRIPT, *some)
        row(len(some), duration(mine), duration(other), f"{other / mine:.1f}x")
