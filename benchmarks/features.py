"""Each further feature against its nearest peer. Our command's start-up is measured and taken off."""

from collections.abc import Callable
from pathlib import Path

import ckwrap
import numpy as np
import pandas
from PIL import Image
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances_argmin

import quantize
from benchmarks.common.picture_data import all_images, megapixels, open_rgb, photographs, plain_png
from benchmarks.common.point_data import embeddings, mixture, shape_of, write_csv
from benchmarks.common.report import duration, print_row, speedup, start_table
from benchmarks.common.timing import QUANTIZE, run_command, time_call, time_command
from benchmarks.points import faiss_centers

PREFERRED_MEGAPIXELS = 2.5  # the picture that is nearest to this size is used
START_UP_REPEATS = 9
MAX_KILOBYTES = 500
MAX_ERROR = 0.55
MAX_BISECTED_K = 128


def run(folder: Path) -> None:
    """Print one table, with the jobs on pictures first and those on points after them."""
    start_table("Other features, start-up aside", "job", "peer", "quantize", "peer's time", "speed")
    candidates = all_images(folder)
    if candidates:
        path = min(candidates, key=lambda path: abs(megapixels(path) - PREFERRED_MEGAPIXELS))
        pictures = PictureJobs(plain_png(path))
        pictures.given_palette()
        pictures.other_methods()
        pictures.compare_methods()
        pictures.max_size()
        pictures.shared_palette([plain_png(path) for path in photographs(folder)])
        pictures.animation()

    points = mixture(1_000_000, 4)
    _labeling(points)
    _max_error(points[:200_000])
    _cosine(embeddings(100_000, 384))
    _one_column(np.random.default_rng(0).lognormal(size=1_000_000))


def _print_job(job: str, peer: str, our_seconds: float, their_seconds: float) -> None:
    print_row(job, peer, duration(our_seconds), duration(their_seconds), speedup(our_seconds, their_seconds))


def _seconds(work: Callable[..., object], *arguments: object, **keywords: object) -> float:
    """Return the time of a call."""
    return time_call(lambda: work(*arguments, **keywords)).seconds


class PictureJobs:
    """The jobs on pictures, most of them on one `source`. Each public method prints its lines of the table."""

    def __init__(self, source: Path) -> None:
        self._source = source
        self._size = f"{megapixels(source):.1f} MP"
        Image.new("RGB", (2, 2)).save("tiny.png")
        self._start_up = time_command(QUANTIZE, "tiny.png", "-f", repeats=START_UP_REPEATS)

    def given_palette(self) -> None:
        run_command(QUANTIZE, self._source, "-o", "palette.png")
        palette = Image.open("palette.png")
        for dither, their_dither in (("diffusion", Image.Dither.FLOYDSTEINBERG), ("none", Image.Dither.NONE)):
            theirs = _seconds(self._run_pillow, palette=palette, dither=their_dither)
            ours = self._our_seconds(self._source, "--map", "palette.png", "--dither", dither, "-o", "out.png")
            _print_job(f"`--map`, `--dither {dither}`, {self._size}", "Pillow", ours, theirs)

    def other_methods(self) -> None:
        for method, their_method in (("wu", Image.Quantize.MEDIANCUT), ("octree", Image.Quantize.FASTOCTREE)):
            theirs = _seconds(self._run_pillow, method=their_method)
            ours = self._our_seconds(self._source, "--method", method, "--dither", "none", "-o", "out.png")
            job = f"`--method {method} --dither none`, {self._size}"
            _print_job(job, f"Pillow's {their_method.name}", ours, theirs)

    def compare_methods(self) -> None:
        def run_three_methods() -> None:
            for method in (Image.Quantize.MEDIANCUT, Image.Quantize.MAXCOVERAGE, Image.Quantize.FASTOCTREE):
                self._run_pillow(method=method)

        theirs = _seconds(run_three_methods)
        ours = self._our_seconds(self._source, "--compare", "-o", "out.png")
        _print_job(f"`--compare`, {self._size}", "three Pillow methods", ours, theirs)

    def max_size(self) -> None:
        """Race `--max-size` against a search for the most colors that fit."""

        def bisect_colors() -> None:
            low = 2
            high = 256
            while low < high:
                middle = (low + high + 1) // 2
                self._run_pillow(colors=middle, method=Image.Quantize.FASTOCTREE)
                if Path("out.png").stat().st_size <= MAX_KILOBYTES * 1000:
                    low = middle
                else:
                    high = middle - 1

        limit = f"{MAX_KILOBYTES}k"
        ours = self._our_seconds(self._source, "--max-size", limit, "-o", "out.png")
        _print_job(f"`--max-size {limit}`, {self._size}", "bisecting Pillow's colors", ours, _seconds(bisect_colors))

    def shared_palette(self, batch: list[Path]) -> None:
        def share_with_pillow() -> None:
            pictures = [open_rgb(path) for path in batch]
            samples = [np.asarray(picture)[::2, ::2].reshape(-1, 1, 3) for picture in pictures]
            palette = Image.fromarray(np.concatenate(samples)).quantize(method=Image.Quantize.MEDIANCUT)
            for picture in pictures:
                picture.quantize(palette=palette).save("out.png")

        ours = self._our_seconds(*batch, "--shared", "-o", "out/")
        _print_job(f"`--shared`, {len(batch)} photos", "Pillow", ours, _seconds(share_with_pillow))

    def animation(self) -> None:
        """Reduce a GIF that pans across the source."""
        n_frames = 60
        step = 4  # pixels a frame
        width = 480
        top = 200
        bottom = 470
        whole = open_rgb(self._source)
        frames = [whole.crop((left, top, left + width, bottom)) for left in range(0, n_frames * step, step)]
        frames[0].save("in.gif", save_all=True, append_images=frames[1:], duration=40)

        ours = self._our_seconds("in.gif", "-k", 64, "-o", "out.gif")
        theirs = time_command("gifsicle", "--colors", 64, "--dither", "-O2", "in.gif", "-o", "out.gif")
        _print_job(f"a GIF of {n_frames} frames to 64 colors", "gifsicle `--dither -O2`", ours, theirs)

    def _our_seconds(self, *arguments: object) -> float:
        return time_command(QUANTIZE, *arguments, "-f") - self._start_up

    def _run_pillow(self, **options: object) -> None:
        """Read the source, quantize it with Pillow, by default to 256 colors, and write out.png."""
        open_rgb(self._source).quantize(**options).save("out.png")


def _labeling(points: np.ndarray) -> None:
    write_csv("in.csv", points)
    write_csv("tiny.csv", points[:20])
    run_command(QUANTIZE, "in.csv", "-k", 50, "-o", "model.json")
    start_up = time_command(QUANTIZE, "tiny.csv", "--map", "model.json", repeats=START_UP_REPEATS)
    centers = quantize.load_table("model.json").centers

    def label_with_pandas() -> None:
        frame = pandas.read_csv("in.csv")
        labels = pairwise_distances_argmin(frame, centers)
        frame.assign(cluster=labels).to_csv("out.csv", index=False)

    ours = time_command(QUANTIZE, "in.csv", "--map", "model.json", "--emit", "labels", "-f", "-o", "out.csv") - start_up
    theirs = _seconds(label_with_pandas)
    _print_job(f"`--map --emit labels`, {len(points):,} rows", "pandas and scikit-learn", ours, theirs)


def _max_error(points: np.ndarray) -> None:
    def bisect_k() -> None:
        low = 1
        high = MAX_BISECTED_K
        while low < high:
            middle = (low + high) // 2
            if KMeans(middle).fit(points).inertia_ <= MAX_ERROR**2 * len(points):
                high = middle
            else:
                low = middle + 1

    ours = _seconds(quantize.kmeans, points, max_error=MAX_ERROR)
    _print_job(f"`max_error`, {shape_of(points)}", "bisecting scikit-learn's k", ours, _seconds(bisect_k))


def _cosine(vectors: np.ndarray) -> None:
    k = 64
    job = f"cosine, {shape_of(vectors)}, k = {k}"

    def unit_rows() -> np.ndarray:
        """The peers need these, so making them counts in their time."""
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    ours = _seconds(quantize.kmeans, vectors, k, metric="cosine")
    theirs = _seconds(lambda: KMeans(k).fit(unit_rows()))
    _print_job(job, "scikit-learn on unit rows", ours, theirs)

    ours = _seconds(quantize.kmeans, vectors, k, metric="cosine", effort="fast")
    theirs = _seconds(lambda: faiss_centers(unit_rows(), k, seed=0, spherical=True))
    _print_job(f"{job}, `fast`", "faiss, spherical", ours, theirs)


def _one_column(values: np.ndarray) -> None:
    k = 16
    ours = time_call(lambda: quantize.kmeans(values, k))
    theirs = time_call(lambda: ckwrap.ckmeans(values, k))
    optimum = theirs.results[0].withinss.sum()
    difference = abs(ours.results[0].sse / optimum - 1)
    job = f"{len(values):,} values, k = {k} (SSE off by {difference:.0e})"
    _print_job(job, "ckwrap", ours.seconds, theirs.seconds)
