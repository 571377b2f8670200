"""Remake the docs' pictures from the samples: `python -m scripts.pictures`.

The one picture that needs other data, curve.png, is drawn by `python -m benchmarks FOLDER --only curve`.
"""

import contextlib
import csv
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageDraw, ImageFont

import quantize

ROOT = Path(__file__).parents[1]
IMAGES = ROOT / "docs/images"
PHOTO = "samples/astronaut.png"

# These are in pixels.
GAP = 8
FONT_SIZE = 15
LINE_HEIGHT = 21

type Box = tuple[int, int, int, int]  # left, top, right and bottom


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        shutil.copytree(ROOT / "samples", "samples")
        draw_comparisons()
        draw_sprites()
        draw_inks()
        draw_threads()
        draw_territories()
        draw_runs()
        make_gifs()
    # This is lossless, so each picture still shows exactly what the tools wrote.
    quantize.reduce_images(sorted(IMAGES.glob("*.png")), in_place=True, quality=100)


def draw_comparisons() -> None:
    commands = ["pngquant 256", "quantize -k 256", "quantize --lossy 50 --effort best"]
    compare(PHOTO, commands, box=(160, 60, 290, 180), zoom=2).save(IMAGES / "crops.png")
    commands = ["pngquant 8", "quantize -k 8", "quantize -k 8 --dither none"]
    compare(PHOTO, commands, box=(50, 20, 310, 400), zoom=1).save(IMAGES / "eight.png")
    commands = ["quantize --quality 85", "quantize --quality 85 --format webp"]
    compare("samples/screenshot.png", commands, box=(600, 80, 790, 270), zoom=2).save(IMAGES / "screenshot.png")


def draw_sprites() -> None:
    run("quantize samples/sprites/ -k 24 --shared --lock #000000 -o out/")
    panels = {}
    for title, folder in (("originals", "samples/sprites"), ("one palette of 24 colors", "out")):
        sprites = [np.asarray(flattened(path)) for path in sorted(Path(folder).iterdir())]
        panels[title] = enlarged(Image.fromarray(np.hstack(sprites)), 3)
    side_by_side(panels).save(IMAGES / "sprites.png")


def draw_inks() -> None:
    run(f"quantize {PHOTO} --width 400 --height 600 --fit cover --map samples/inks.txt -o panel.png")
    panel = Image.open("panel.png")
    colors_as_seen = quantize.as_palette("samples/inks.txt")[:, :3]
    panel.putpalette(colors_as_seen.tobytes())
    panel.save(IMAGES / "inks.png")


def draw_threads() -> None:
    run(f"quantize {PHOTO} --width 100 --quality 100 -o small.png")
    run(f"quantize {PHOTO} --width 100 --map samples/threads.gpl -k 24 --dither none -o pattern.png")
    panels = {"100 pixels wide": flattened("small.png"), "24 threads": flattened("pattern.png")}
    side_by_side({title: enlarged(panel, 3) for title, panel in panels.items()}).save(IMAGES / "threads.png")


def draw_territories() -> None:
    """Draw two maps of the towns, with the millions of people at each center."""
    with Path("samples/places.csv").open(encoding="utf-8") as file:
        towns = list(csv.DictReader(file))
    longitudes, latitudes, people = (
        np.array([float(town[column]) for town in towns]) for column in ("longitude", "latitude", "population")
    )
    figure = Figure((10, 3.3), layout="constrained")
    sizes_by_title = {"six regions": None, "with --sizes equal": "equal"}
    for axes, (title, sizes) in zip(figure.subplots(1, 2), sizes_by_title.items(), strict=True):
        model = quantize.reduce_table("samples/places.csv", 6, metric="geo", weight="population", sizes=sizes)
        colors = [f"C{label}" for label in model.labels]
        axes.scatter(longitudes, latitudes, s=np.sqrt(people) / 50, c=colors, linewidths=0)
        for (latitude, longitude), count in zip(model.centers, model.counts, strict=True):
            backing = {"boxstyle": "round", "facecolor": "white", "alpha": 0.85}
            axes.text(longitude, latitude, f"{count / 1e6:.0f}M", ha="center", va="center", bbox=backing)
        axes.set(title=title, aspect=1 / np.cos(np.radians(latitudes.mean())))
        axes.set_axis_off()
    figure.savefig(IMAGES / "territories.png")


def draw_runs() -> None:
    run(f"quantize {PHOTO} -k 16 --compare -o compared.png --plot", IMAGES / "image-run.png")
    run("quantize samples/customers.csv -k 2-6 --metric mixed -o model.csv --plot", IMAGES / "table-run.png")


def make_gifs() -> None:
    run("quantize samples/clip.mp4 --trim 1-3 --max-size 200k -o", IMAGES / "reaction.gif")
    edits = "--trim 0.5-3.5 --crop 640x400+160+0 --speed 1.5 --hold 2"
    run(f"quantize samples/demo.mp4 {edits} -o", IMAGES / "demo.gif")


def run(command: str, *paths: str | Path) -> None:
    """Run `quantize ...` or `pngquant ...` with some paths at its end, and let it replace files."""
    subprocess.run([*shlex.split(command), *paths, "-f"], check=True)


def compare(source: str, commands: list[str], *, box: Box, zoom: int) -> Image.Image:
    """Return a part of a picture beside the same part of each command's result, under the sizes of the whole files."""
    files = {"original": Path(source)}
    for number, command in enumerate(commands):
        files[command] = Path(f"result{number}")
        run(command, source, "-o", files[command])
    panels = {}
    for label, path in files.items():
        title = f"{label}\n{path.stat().st_size / 1000:.3g} kB"
        panels[title] = enlarged(flattened(path).crop(box), zoom)
    return side_by_side(panels)


def side_by_side(panels: dict[str, Image.Image]) -> Image.Image:
    """Return panels of one size in a row, each under its title."""
    width, height = next(iter(panels.values())).size
    top = LINE_HEIGHT * max(len(title.splitlines()) for title in panels) + GAP
    sheet = Image.new("RGB", ((width + GAP) * len(panels) + GAP, top + height + GAP), "white")
    font = ImageFont.load_default(FONT_SIZE)
    for number, (title, panel) in enumerate(panels.items()):
        left = GAP + number * (width + GAP)
        ImageDraw.Draw(sheet).text((left, GAP // 2), title, "black", font)
        sheet.paste(panel, (left, top))
    return sheet


def flattened(path: str | Path) -> Image.Image:
    """Return a picture as it looks over white."""
    picture = Image.open(path).convert("RGBA")
    return Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture).convert("RGB")


def enlarged(picture: Image.Image, zoom: int) -> Image.Image:
    return picture.resize((zoom * picture.width, zoom * picture.height), Image.Resampling.NEAREST)


if __name__ == "__main__":
    main()
