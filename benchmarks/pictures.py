"""Picture quality and bytes, against pngquant, Pillow and gifsicle."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

import quantize
from benchmarks.common.picture_data import images_by_group, megapixels, open_rgb, photographs, plain_png
from benchmarks.common.picture_scores import compare, mean_ssimulacra2, run_tool, score_tool
from benchmarks.common.report import geometric_mean, print_row, start_table
from benchmarks.common.timing import PEER_PYTHON, peer_script, run_command

MAX_MEGAPIXELS = 6  # the metrics are slow

# Our options, by the number of colors that pngquant is given.
USUAL_TRIALS = {256: ["-k 256"]}
PHOTO_TRIALS = {256: ["-k 256", "-k 256 --lossy 0", "-k 256 --lossy 50 --effort best"], 16: ["-k 16"]}

GIF_COMMANDS = (
    "pillow",
    *(f"quantize --format gif --lossy {lossy}" for lossy in (0, 20, 50, 60)),
    "gifsicle -O3 --lossy=5",
    "gifsicle -O3 --lossy=20",
)


def run(folder: Path) -> None:
    headings = ["images", "options", "SSIMULACRA2", "Butteraugli", "bytes"]
    start_table("Pictures, against pngquant's defaults at the same k", *headings)
    for group, paths in images_by_group(folder).items():
        if group != "graphics":  # which have a section of their own
            _against_pngquant(group, paths)

    photos = [plain_png(path) for path in photographs(folder)]
    if photos:
        _after_oxipng(photos)
        _squared_errors(photos)
        _gifs(photos[::4])


def _against_pngquant(group: str, paths: list[Path]) -> None:
    sources = [plain_png(path) for path in paths if megapixels(path) <= MAX_MEGAPIXELS]
    if not sources:
        return
    trials = PHOTO_TRIALS if group == "photos" else USUAL_TRIALS
    for k, variants in trials.items():
        theirs = score_tool(sources, f"pngquant {k}")
        for options in variants:
            ours = score_tool(sources, f"quantize {options}")
            print_row(f"{group} ({len(sources)})", f"`{options}`", *compare(ours, theirs).cells())


def _after_oxipng(sources: list[Path]) -> None:
    """Compare our bytes with those of pngquant followed by oxipng, and see how many of ours oxipng could save."""
    optimize = peer_script("png_optimizers", PEER_PYTHON)
    ours = [run_tool(source, "quantize") for source in sources]
    run_command(*optimize, "--pngquant=", *sources)
    run_command(*optimize, *ours)
    our_bytes = np.array([path.stat().st_size for path in ours])
    their_bytes = [path.with_suffix(".peer").stat().st_size for path in sources]
    savings = 1 - [path.with_suffix(".peer").stat().st_size for path in ours] / our_bytes

    headings = ["photos", "bytes against pngquant then oxipng", "oxipng saves of ours, mean", "and most"]
    start_table("Photos with the defaults, and oxipng", *headings)
    ratio = geometric_mean(our_bytes / their_bytes)
    print_row(len(sources), f"{ratio:.3f}x", f"{savings.mean():.1%}", f"{savings.max():.1%}")


def _squared_errors(sources: list[Path]) -> None:
    """Compare the methods by the plain error, with nothing perceptual and no dithering."""
    methods: dict[str, Callable[[Image.Image], Image.Image]] = {}
    for method in ("kmeans", "wu", "octree"):
        methods[f"`--method {method}`"] = partial(quantize.palettize, method=method, space="srgb", dither="none")
    for method in (Image.Quantize.MEDIANCUT, Image.Quantize.FASTOCTREE):
        methods[f"Pillow's {method.name}"] = partial(Image.Image.quantize, colors=256, method=method)

    their_errors = [_mse(source, Image.open(run_tool(source, "pngquant --nofs 256"))) for source in sources]
    start_table("sRGB MSE with `--space srgb --dither none`, against `pngquant --nofs`", "method", "MSE")
    for name, reduce in methods.items():
        errors = [_mse(source, reduce(open_rgb(source))) for source in sources]
        ratio = geometric_mean(np.divide(errors, their_errors))
        print_row(name, f"{ratio:.2f}x")


def _mse(source: Path, result: Image.Image) -> float:
    differences = np.asarray(open_rgb(source), float) - np.asarray(result.convert("RGB"))
    return float((differences**2).mean())


def _gifs(sources: list[Path]) -> None:
    title = f"GIF, on {len(sources)} photos; gifsicle is given our `--lossy 0` file"
    start_table(title, "tool", "SSIMULACRA2", "bytes against Pillow's")
    scores_by_command = {command: score_tool(sources, command) for command in GIF_COMMANDS}
    for command, scores in scores_by_command.items():
        bytes_ratio = compare(scores, scores_by_command["pillow"]).bytes_ratio
        print_row(f"`{command}`", f"{mean_ssimulacra2(scores):.1f}", f"{bytes_ratio:.2f}x")
