"""Picture quality and bytes, against pngquant, Pillow and gifsicle."""

import re
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image
from ssimulacra2 import compute_ssimulacra2

import quantize
from benchmarks.common import QUANTIZE, call, geometric_mean, images, megapixels, photographs, plain_png, row, table

LARGEST_SCORED = 6  # megapixels; the metrics are slow


def score(source: Path, result: Path) -> tuple[float, float, int, float]:
    """SSIMULACRA2, Butteraugli's 3-norm, bytes, and the lower SSIMULACRA2: alpha is over black and over white."""
    pair = [Image.open(path).convert("RGBA") for path in (source, result)]
    scores = []
    with tempfile.TemporaryDirectory() as scratch:
        names = [f"{scratch}/{name}.png" for name in ("source", "result")]
        for ground in ("black", "white") if pair[0].getextrema()[3][0] < 255 else ("black",):
            for image, name in zip(pair, names, strict=True):
                Image.alpha_composite(Image.new("RGBA", image.size, ground), image).convert("RGB").save(
                    name, compress_level=1
                )
            norm = re.search(r"3-norm: (\S+)", call("butteraugli_main", *names))
            scores.append((compute_ssimulacra2(*names), float(norm[1])))
    return *np.mean(scores, axis=0), result.stat().st_size, min(scores)[0]


def run_tool(source: Path, command: str) -> Path:
    """Run `pngquant ...`, `gifsicle ...`, `pillow` or `quantize ...` on a file."""
    tool, *options = command.split()
    result = Path(f"{source.stem}.{re.sub(r'[^a-z0-9]', '', command)}.out")
    if tool == "pillow":
        Image.open(source).save(result, "GIF")
    elif tool == "gifsicle":
        call(tool, *options, run_tool(source, "quantize --format gif --lossy 0"), "-o", result)
    else:
        call(QUANTIZE if tool == "quantize" else tool, "-f", "-o", result, *options, source)
    return result


def _run_and_score(source: Path, command: str) -> tuple[float, float, int, float]:
    return score(source, run_tool(source, command))


def scores(sources: list[Path], command: str) -> np.ndarray:
    with ProcessPoolExecutor() as pool:
        return np.array(list(pool.map(_run_and_score, sources, [command] * len(sources))))


def against(ours: np.ndarray, theirs: np.ndarray) -> tuple[float, float, float]:
    return (
        (ours - theirs)[:, 0].mean(),
        ours[:, 1].mean() / theirs[:, 1].mean(),
        geometric_mean(ours[:, 2] / theirs[:, 2]),
    )


def run(folder: Path) -> None:
    photos = photographs(folder)
    table(
        "Pictures, against pngquant's defaults at the same k",
        "images",
        "options",
        "SSIMULACRA2",
        "Butteraugli",
        "bytes",
    )
    for name, paths in images(folder).items():
        if name == "graphics":  # which have a section of their own
            continue
        sources = [plain_png(path) for path in paths if megapixels(path) <= LARGEST_SCORED]
        trials = {256: ["", "--lossy 0", "--lossy 50 --effort best"], 16: [""]} if paths == photos else {256: [""]}
        for k, variants in trials.items() if sources else ():
            theirs = scores(sources, f"pngquant {k}")
            for options in variants:
                gain, norm, size = against(scores(sources, f"quantize -k {k} {options}"), theirs)
                row(
                    f"{name} ({len(sources)})",
                    f"`{f'-k {k} {options}'.strip()}`",
                    f"{gain:+.1f}",
                    f"{norm:.2f}x",
                    f"{size:.2f}x",
                )
    if photos:
        _plain_error([plain_png(path) for path in photos])
        _gif([plain_png(path) for path in photos[::4]])


def _plain_error(sources: list[Path]) -> None:
    def error(source: Path, result: Image.Image) -> float:
        return ((np.asarray(Image.open(source).convert("RGB"), float) - np.asarray(result.convert("RGB"))) ** 2).mean()

    methods = {
        f"`--method {method}`": lambda image, method=method: quantize.palettize(
            image, method=method, space="srgb", dither="none"
        )
        for method in ("kmeans", "wu", "octree")
    } | {
        f"Pillow's {name}": lambda image, name=name: image.quantize(256, Image.Quantize[name])
        for name in ("MEDIANCUT", "FASTOCTREE")
    }
    theirs = np.array([error(source, Image.open(run_tool(source, "pngquant --nofs 256"))) for source in sources])
    table("sRGB MSE with `--space srgb --dither none`, against `pngquant --nofs`", "method", "MSE")
    for name, method in methods.items():
        errors = [error(source, method(Image.open(source).convert("RGB"))) for source in sources]
        row(name, f"{geometric_mean(errors / theirs):.2f}x")


def _gif(sources: list[Path]) -> None:
    table(
        f"GIF, on {len(sources)} photos; gifsicle is given our `--lossy 0` file",
        "tool",
        "SSIMULACRA2",
        "bytes against Pillow's",
    )
    ours = [f"quantize --format gif --lossy {lossy}" for lossy in (0, 20, 50, 60)]
    results = {
        command: scores(sources, command)
        for command in ("pillow", *ours, "gifsicle -O3 --lossy=5", "gifsicle -O3 --lossy=20")
    }
    for command, result in results.items():
        row(f"`{command}`", f"{result[:, 0].mean():.1f}", f"{against(result, results['pillow'])[2]:.2f}x")
