"""Each further feature against its nearest peer. Our command's start-up is measured and taken off."""

from pathlib import Path

import ckwrap
import numpy as np
import pandas
import sklearn.cluster
from PIL import Image

import quantize
from benchmarks.common import (
    QUANTIZE,
    call,
    duration,
    images,
    megapixels,
    mixture,
    photographs,
    plain_png,
    row,
    seconds,
    table,
    timed,
    write_csv,
)
from benchmarks.points import embeddings, faiss_centers


def show(job: str, peer: str, ours: float, theirs: float) -> None:
    row(job, peer, duration(ours), duration(theirs), f"{theirs / ours:.1f}x")


def clock(work) -> float:
    return timed(lambda _: work())[0]


def run(folder: Path) -> None:
    table("Other features, start-up aside", "job", "peer", "quantize", "peer's time", "speed")
    candidates = [path for paths in images(folder).values() for path in paths]
    if candidates:
        _images(
            plain_png(min(candidates, key=lambda path: abs(megapixels(path) - 2.5))),
            [plain_png(path) for path in photographs(folder)],
        )
    _tables()


def _images(source: Path, batch: list[Path]) -> None:
    Image.new("RGB", (2, 2)).save("tiny.png")
    start_up = seconds(QUANTIZE, "tiny.png", "-f", repeats=9)

    def ours(*arguments: object) -> float:
        return seconds(QUANTIZE, *arguments, "-f") - start_up

    def photo() -> Image.Image:
        return Image.open(source).convert("RGB")

    size = f"{megapixels(source):.1f} MP"
    call(QUANTIZE, source, "-o", "palette.png")
    given = Image.open("palette.png")
    for dither, mode in (("diffusion", Image.Dither.FLOYDSTEINBERG), ("none", Image.Dither.NONE)):
        theirs = clock(lambda mode=mode: photo().quantize(palette=given, dither=mode).save("out.png"))
        show(
            f"`--map`, `--dither {dither}`, {size}",
            "Pillow",
            ours(source, "--map", "palette.png", "--dither", dither, "-o", "out.png"),
            theirs,
        )
    for method, theirs in (("wu", "MEDIANCUT"), ("octree", "FASTOCTREE")):
        other = clock(lambda theirs=theirs: photo().quantize(256, Image.Quantize[theirs]).save("out.png"))
        show(
            f"`--method {method} --dither none`, {size}",
            f"Pillow's {theirs}",
            ours(source, "--method", method, "--dither", "none", "-o", "out.png"),
            other,
        )
    names = "MEDIANCUT", "MAXCOVERAGE", "FASTOCTREE"
    three = clock(lambda: [photo().quantize(256, Image.Quantize[name]).save("out.png") for name in names])
    show(f"`--compare`, {size}", "three Pillow methods", ours(source, "--compare", "-o", "out.png"), three)

    def bisect_colors(limit: int = 500_000) -> None:
        low, high = 2, 256
        while low < high:
            middle = (low + high + 1) // 2
            photo().quantize(middle, Image.Quantize.FASTOCTREE).save("out.png")
            low, high = (middle, high) if Path("out.png").stat().st_size <= limit else (low, middle - 1)

    show(
        f"`--max-size 500k`, {size}",
        "bisecting Pillow's colors",
        ours(source, "--max-size", "500k", "-o", "out.png"),
        clock(bisect_colors),
    )

    def share_with_pillow() -> None:
        pictures = [Image.open(path).convert("RGB") for path in batch]
        pixels = np.concatenate([np.asarray(picture)[::2, ::2].reshape(-1, 1, 3) for picture in pictures])
        palette = Image.fromarray(pixels).quantize(256, Image.Quantize.MEDIANCUT)
        for picture in pictures:
            picture.quantize(palette=palette).save("out.png")

    show(f"`--shared`, {len(batch)} photos", "Pillow", ours(*batch, "--shared", "-o", "out/"), clock(share_with_pillow))
    whole = photo()
    frames = [whole.crop((4 * step, 200, 4 * step + 480, 470)) for step in range(60)]
    frames[0].save("in.gif", save_all=True, append_images=frames[1:], duration=40)
    show(
        "a GIF of 60 frames to 64 colors",
        "gifsicle `--dither -O2`",
        ours("in.gif", "-k", 64, "-o", "out.gif"),
        seconds("gifsicle", "--colors", 64, "--dither", "-O2", "in.gif", "-o", "out.gif"),
    )


def _tables() -> None:
    values = mixture(1_000_000, 4)
    write_csv("in.csv", values)
    write_csv("tiny.csv", values[:20])
    call(QUANTIZE, "in.csv", "-k", 50, "-o", "model.json")
    start_up = seconds(QUANTIZE, "tiny.csv", "--map", "model.json", repeats=9)
    centers = quantize.load_table("model.json").centers

    def label_with_pandas() -> None:
        frame = pandas.read_csv("in.csv")
        frame.assign(cluster=sklearn.metrics.pairwise_distances_argmin(frame, centers)).to_csv("out.csv", index=False)

    ours = seconds(QUANTIZE, "in.csv", "--map", "model.json", "--emit", "labels", "-f", "-o", "out.csv") - start_up
    show("`--map --emit labels`, 1,000,000 rows", "pandas and scikit-learn", ours, clock(label_with_pandas))

    some = values[:200_000]

    def bisect_k(goal: float = 0.55) -> None:
        low, high = 1, 128
        while low < high:
            middle = (low + high) // 2
            low, high = (
                (low, middle)
                if sklearn.cluster.KMeans(middle).fit(some).inertia_ <= goal**2 * len(some)
                else (middle + 1, high)
            )

    show(
        "`max_error`, 200,000 x 4",
        "bisecting scikit-learn's k",
        clock(lambda: quantize.kmeans(some, max_error=0.55)),
        clock(bisect_k),
    )
    vectors = embeddings(100_000, 384)

    def units() -> np.ndarray:
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    job = "cosine, 100,000 x 384, k = 64"
    show(
        job,
        "scikit-learn on unit rows",
        clock(lambda: quantize.kmeans(vectors, 64, metric="cosine")),
        clock(lambda: sklearn.cluster.KMeans(64).fit(units())),
    )
    show(
        f"{job}, `fast`",
        "faiss, spherical",
        clock(lambda: quantize.kmeans(vectors, 64, metric="cosine", effort="fast")),
        clock(lambda: faiss_centers(units(), 64, 0, spherical=True)),
    )

    line = np.random.default_rng(0).lognormal(size=1_000_000)
    (mine, (result, *_)), (other, (optimum, *_)) = (
        timed(lambda _: quantize.kmeans(line, 16)),
        timed(lambda _: ckwrap.ckmeans(line, 16)),
    )
    show(
        f"1,000,000 values, k = 16 (SSE off by {abs(result.sse / optimum.withinss.sum() - 1):.0e})",
        "ckwrap",
        mine,
        other,
    )
