"""Screenshots, charts and logos, against pngquant followed by oxipng.

First both run with their defaults. Then pngquant chooses its colors by quality, and we are asked for the score that it
reached on each picture. Last come runs in place, with their worst spots, and photographs in true color against oxipng.
"""

import shutil
from collections.abc import Callable
from concurrent.futures import Executor, ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import oxipng

import quantize
from benchmarks.common.picture_data import images_by_group, photographs, plain_png
from benchmarks.common.picture_scores import Score, compare, score
from benchmarks.common.report import duration, geometric_mean, print_row, start_table
from benchmarks.common.timing import QUANTIZE, run_command, time_call, time_command

TIMED_QUALITY = 85  # the folder is timed at one score, which is about the peer's usual one
PHOTO_QUALITY = 90  # which few photographs reach in 256 colors


class PeerRun(NamedTuple):
    """The peer's work on the whole folder."""

    command: str
    scores: list[Score]
    seconds: float


class OurResult(NamedTuple):
    """Our work on one picture."""

    score: Score
    disagreement: float  # between our own SSIMULACRA2 and the package's


def run(folder: Path) -> None:
    """Print a table for each kind of run that the folder has pictures for."""
    graphics = [plain_png(path) for path in images_by_group(folder).get("graphics", [])]
    photos = [plain_png(path) for path in photographs(folder)]
    if graphics:
        _compare_at_equal_scores(graphics)
    if graphics or photos:
        start_table("in place", "quantize", "against", "worst spot, mean", "and largest", "bytes, a file", "in all")
    if graphics:
        _print_in_place(graphics, quality=None, peer=partial(_pngquant_then_oxipng, options=[]), peer_name="pngquant")
    if photos:
        _print_in_place(photos, quality=PHOTO_QUALITY, peer=_oxipng, peer_name="oxipng")


def _compare_at_equal_scores(sources: list[Path]) -> None:
    """Print the table, and then how closely `--quality` kept its promise."""
    headings = ["quantize", "against", "SSIMULACRA2", "Butteraugli", "bytes", "the folder", "the peer"]
    start_table(f"{len(sources)} graphics", *headings)

    with ProcessPoolExecutor() as pool:
        peer = _run_peer(pool, sources, options=[])
        results = list(pool.map(partial(_reduce, format="png"), sources))
        _print_line("defaults", results, peer, our_arguments=[*sources, "--format", "png"])
        disagreements = [result.disagreement for result in results]

        peer = _run_peer(pool, sources, options=["--quality", "0-80"])
        targets = [their_score.lower_ssimulacra2 for their_score in peer.scores]
        shortfalls = [0.0]
        for format in ("png", "webp"):
            results = list(pool.map(partial(_reduce, format=format), sources, targets))
            arguments = [*sources, "--format", format, "--quality", TIMED_QUALITY, "--skip-if-larger"]
            _print_line(f"`--quality`, {format}", results, peer, our_arguments=arguments)
            for result, target in zip(results, targets, strict=True):
                shortfalls.append(target - result.score.lower_ssimulacra2)
                disagreements.append(result.disagreement)

    print(
        f"\nThe most under Q: {max(shortfalls):.3f}. "
        f"The most that our score is off the package's: {max(disagreements):.3f}."
    )


def _print_in_place(
    sources: list[Path], *, quality: float | None, peer: Callable[[Path], Path], peer_name: str
) -> None:
    """Print the worst spots by Butteraugli after a run in place on copies of the sources, and the bytes."""
    with ProcessPoolExecutor() as pool:
        peer_sizes = [result.stat().st_size for result in pool.map(peer, sources)]
        scores = list(pool.map(partial(_shrink_a_copy, quality=quality), sources))
    spots = [one.worst_spot for one in scores]
    sizes = [one.n_bytes for one in scores]
    each = geometric_mean([size / peer_size for size, peer_size in zip(sizes, peer_sizes, strict=True)])
    name = f"{len(sources)} files" if quality is None else f"{len(sources)} files, `--quality {quality}`"
    print_row(
        name,
        peer_name,
        f"{fmean(spots):.2f}",
        f"{max(spots):.2f}",
        f"{each:.2f}x",
        f"{sum(sizes) / sum(peer_sizes):.2f}x",
    )


def _shrink_a_copy(source: Path, quality: float | None) -> Score:
    copy = source.with_suffix(".shrunk.png")
    shutil.copyfile(source, copy)
    quantize.reduce_image(copy, in_place=True, quality=quality)
    return score(source, copy)


def _oxipng(source: Path) -> Path:
    result = source.with_suffix(".peer")
    oxipng.optimize(source, result, level=2)
    return result


def _print_line(name: str, results: list[OurResult], peer: PeerRun, *, our_arguments: list[object]) -> None:
    """Time our command on the folder, and print that with the results beside the peer's."""
    comparison = compare([result.score for result in results], peer.scores)
    our_seconds = time_command(QUANTIZE, *our_arguments, "-f", "-o", "out/")
    print_row(name, f"`{peer.command}`", *comparison.cells(), duration(our_seconds), duration(peer.seconds))


def _run_peer(pool: Executor, sources: list[Path], *, options: list[str]) -> PeerRun:
    reduce_one = partial(_pngquant_then_oxipng, options=options)
    timing = time_call(lambda: list(pool.map(reduce_one, sources)))
    scores = list(pool.map(score, sources, timing.results[0]))
    return PeerRun(command=" ".join(["pngquant", *options]), scores=scores, seconds=timing.seconds)


def _pngquant_then_oxipng(source: Path, options: list[str]) -> Path:
    result = source.with_suffix(".peer")
    run_command("pngquant", "-f", "-o", result, *options, source)
    oxipng.optimize(result, level=2)
    return result


def _reduce(source: Path, quality: float | None = None, *, format: str) -> OurResult:
    picture = quantize.reduce_image(source, None, format, quality=quality, skip_if_larger=True)
    result = source.with_suffix(".ours")
    result.write_bytes(picture.data)
    measured = score(source, result)
    if picture.passed_through or "ssimulacra2" not in picture.report[0]:
        return OurResult(measured, disagreement=0)
    return OurResult(measured, disagreement=abs(picture.report[0]["ssimulacra2"] - measured.lower_ssimulacra2))
