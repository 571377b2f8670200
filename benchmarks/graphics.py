"""Screenshots, charts and logos, against pngquant followed by oxipng.

First come the times for the whole folder. Then both run with their defaults. Then pngquant chooses its colors by
quality, and we are asked for the score that it reached on each picture. Last come runs in place, with their worst
spots, and photographs in true color against oxipng.
"""

import os
import shutil
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import quantize
from benchmarks.common.picture_data import images_by_group, photographs, plain_png
from benchmarks.common.picture_scores import Score, compare, score
from benchmarks.common.report import duration, geometric_mean, print_row, speedup, start_table
from benchmarks.common.timing import PEER_PYTHON, QUANTIZE, peer_script, run_command, time_command

TIMED_QUALITY = 85  # the folder is timed at one score, which is about the peer's usual one
PHOTO_QUALITY = 90  # which few photographs reach in 256 colors
PHOTO_STRIDE = 2  # one photograph in so many is enough

# The peer's chains of tools, as the arguments of its script.
OXIPNG: list[str] = []
PNGQUANT = ["--pngquant="]
PNGQUANT_BY_QUALITY = ["--pngquant=--quality 0-80"]


class OurResult(NamedTuple):
    """Our work on one picture."""

    score: Score
    disagreement: float  # between our own SSIMULACRA2 and the package's


def run(folder: Path) -> None:
    """Print a table for each kind of run that the folder has pictures for."""
    graphics = [plain_png(path) for path in images_by_group(folder).get("graphics", [])]
    if graphics:
        _print_times(graphics)
    if os.process_cpu_count() != os.cpu_count():  # fewer cores change only the times
        return

    photos = [plain_png(path) for path in photographs(folder)[::PHOTO_STRIDE]]
    if graphics:
        _compare_at_equal_scores(graphics)
    if graphics or photos:
        start_table("in place", "quantize", "against", "worst spot, mean", "and largest", "bytes, a file", "in all")
    if graphics:
        _print_in_place(graphics, quality=None, peer=PNGQUANT)
    if photos:
        _print_in_place(photos, quality=PHOTO_QUALITY, peer=OXIPNG)


def _print_times(sources: list[Path]) -> None:
    start_table(f"the time for {len(sources)} graphics", "quantize", "against", "quantize", "the peer", "speed")
    at_quality = ["--quality", TIMED_QUALITY, "--skip-if-larger", "-f", "-o", "out/"]
    for name, arguments, peer in [
        ("defaults", ["--format", "png", "-f", "-o", "out/"], PNGQUANT),
        (f"`--quality {TIMED_QUALITY}`", ["--format", "png", *at_quality], PNGQUANT_BY_QUALITY),
        ("`--in-place`", ["--in-place", "--dry-run"], PNGQUANT),
    ]:
        ours = time_command(QUANTIZE, *sources, *arguments)
        theirs = time_command(*_peer_command(peer, sources))
        print_row(name, _name_of(peer), duration(ours), duration(theirs), speedup(ours, theirs))


def _compare_at_equal_scores(sources: list[Path]) -> None:
    """Print the table, and then how closely `--quality` kept its promise."""
    start_table(f"{len(sources)} graphics", "quantize", "against", "SSIMULACRA2", "Butteraugli", "bytes")

    with ProcessPoolExecutor() as pool:
        peer_scores = list(pool.map(score, sources, _run_peer(PNGQUANT, sources)))
        results = list(pool.map(partial(_reduce, format="png"), sources))
        _print_line("defaults", results, PNGQUANT, peer_scores)
        disagreements = [result.disagreement for result in results]

        peer_scores = list(pool.map(score, sources, _run_peer(PNGQUANT_BY_QUALITY, sources)))
        targets = [their_score.lower_ssimulacra2 for their_score in peer_scores]
        shortfalls = [0.0]
        for format in ("png", "webp"):
            results = list(pool.map(partial(_reduce, format=format), sources, targets))
            _print_line(f"`--quality`, {format}", results, PNGQUANT_BY_QUALITY, peer_scores)
            for result, target in zip(results, targets, strict=True):
                shortfalls.append(target - result.score.lower_ssimulacra2)
                disagreements.append(result.disagreement)

    print(
        f"\nThe most under Q: {max(shortfalls):.3f}. "
        f"The most that our score is off the package's: {max(disagreements):.3f}."
    )


def _print_line(name: str, results: list[OurResult], peer: list[str], peer_scores: list[Score]) -> None:
    print_row(name, _name_of(peer), *compare([result.score for result in results], peer_scores).cells())


def _print_in_place(sources: list[Path], *, quality: float | None, peer: list[str]) -> None:
    """Print the worst spots by Butteraugli after a run in place on copies of the sources, and the bytes."""
    peer_sizes = [result.stat().st_size for result in _run_peer(peer, sources)]
    with ProcessPoolExecutor() as pool:
        scores = list(pool.map(partial(_shrink_a_copy, quality=quality), sources))
    spots = [one.worst_spot for one in scores]
    sizes = [one.n_bytes for one in scores]
    each = geometric_mean([size / peer_size for size, peer_size in zip(sizes, peer_sizes, strict=True)])
    name = f"{len(sources)} files" if quality is None else f"{len(sources)} files, `--quality {quality}`"
    print_row(
        name,
        _name_of(peer),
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


def _peer_command(peer: list[str], sources: list[Path]) -> list[object]:
    return [*peer_script("png_optimizers", PEER_PYTHON), *peer, *sources]


def _run_peer(peer: list[str], sources: list[Path]) -> list[Path]:
    """Return the files that the peer makes of the sources."""
    run_command(*_peer_command(peer, sources))
    return [source.with_suffix(".peer") for source in sources]


def _name_of(peer: list[str]) -> str:
    tools = [argument.removeprefix("--").replace("=", " ").strip() for argument in peer]
    return ", then ".join(f"`{tool}`" for tool in [*tools, "oxipng"])


def _reduce(source: Path, quality: float | None = None, *, format: str) -> OurResult:
    picture = quantize.reduce_image(source, None, format, quality=quality, skip_if_larger=True)
    result = source.with_suffix(".ours")
    result.write_bytes(picture.data)
    measured = score(source, result)
    if picture.passed_through or "ssimulacra2" not in picture.report[0]:
        return OurResult(measured, disagreement=0)
    return OurResult(measured, disagreement=abs(picture.report[0]["ssimulacra2"] - measured.lower_ssimulacra2))
