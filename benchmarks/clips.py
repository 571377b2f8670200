"""GIFs from footage against gifski, shrinking a GIF against gifsicle, and fitting a clip in a number of bytes.

The bytes do not depend on the number of cores, so on one core only the times against gifski are taken.
"""

import io
import os
from concurrent.futures import ProcessPoolExecutor
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageSequence
from ssimulacra2 import compute_ssimulacra2

import quantize
from benchmarks.common.picture_data import open_rgb
from benchmarks.common.report import duration, geometric_mean, print_row, start_table
from benchmarks.common.timing import QUANTIZE, measure_command, run_command, time_command
from quantize.formats import VIDEO_SUFFIXES
from quantize.image.constants import DEFAULT_MAX_PIXELS
from quantize.image.read.framing import Framing
from quantize.image.read.sampling import Sampling
from quantize.image.read.source_image import SourceImage
from quantize.image.read.timing import Timing
from quantize.inputs import Input

N_FRAMES = 48
FPS = 10
MAX_WIDTH = 480  # of a clip that is not a screen recording
SCORED_EVERY = 8  # frames
LOSSES = (15, 35, 65, 100)  # that are tried in turn, to match gifsicle's score
LOOPED_SECONDS = (7, 70)
BUDGETS = (200_000, 1_000_000)  # in bytes
GIF_ROUNDING_SECONDS = 0.005  # a GIF's frame may start so much before the clip's
BUDGET_SECONDS = 4  # of each clip
BUDGETED_EVERY = 3  # clips


class GifScore(NamedTuple):
    """How good a GIF is, against the frames that it was made from."""

    ssimulacra2: float
    flicker: float  # the mean change of the error from one frame to the next
    n_bytes: int


class Line(NamedTuple):
    """A line of the table. The ratios are ours to the peer's."""

    ssimulacra2_gain: float
    bytes_ratio: float
    flicker_ratio: float
    our_seconds: float
    their_seconds: float
    speedup: float
    shrunk_bytes_ratio: float  # against gifsicle


def run(folder: Path) -> None:
    clips = [path for path in sorted(folder.rglob("*")) if path.suffix.lower() in VIDEO_SUFFIXES]
    if not clips:
        return
    by_folder = attrgetter("parent")
    for parent, group in groupby(sorted(clips, key=by_folder), by_folder):
        compare = _against_gifski_in_time if os.process_cpu_count() == 1 else _against_peers
        compare(list(group), title=f"Clips in {parent.name}")
    if os.process_cpu_count() != 1:
        _within_budgets(clips[::BUDGETED_EVERY])
        _long_clips(clips[0])


def _against_gifski_in_time(clips: list[Path], title: str) -> None:
    start_table(f"{title}, on one core", "clip", "quantize", "gifski", "speed")
    speedups = []
    for clip in clips:
        our_seconds, their_seconds = _make_gifs(_extract_frames(clip))
        speedups.append(their_seconds / our_seconds)
        print_row(clip.stem, duration(our_seconds), duration(their_seconds), f"{speedups[-1]:.1f}x")
    print_row("mean", "", "", f"{geometric_mean(speedups):.1f}x")


def _against_peers(clips: list[Path], title: str) -> None:
    start_table(title, "clip", "SSIMULACRA2", "bytes", "flicker", "quantize", "gifski", "speed", "`--lossy` bytes")
    folders = [_extract_frames(clip) for clip in clips]
    times = [_make_gifs(folder) for folder in folders]
    with ProcessPoolExecutor() as pool:
        our_scores = list(pool.map(_score_gif, folders, [f"{folder}.gif" for folder in folders]))
        their_scores = list(pool.map(_score_gif, folders, [f"{folder}.gifski.gif" for folder in folders]))
        shrunk_ratios = list(pool.map(_shrink, folders))

    lines = []
    for at, folder in enumerate(folders):
        ours = our_scores[at]
        theirs = their_scores[at]
        our_seconds, their_seconds = times[at]
        line = Line(
            ssimulacra2_gain=ours.ssimulacra2 - theirs.ssimulacra2,
            bytes_ratio=ours.n_bytes / theirs.n_bytes,
            flicker_ratio=np.divide(ours.flicker, theirs.flicker),  # either may be 0
            our_seconds=our_seconds,
            their_seconds=their_seconds,
            speedup=their_seconds / our_seconds,
            shrunk_bytes_ratio=shrunk_ratios[at],
        )
        _print_line(folder.name, line)
        lines.append(line)
    _print_line("mean", _mean_line(lines))


def _mean_line(lines: list[Line]) -> Line:
    return Line(
        ssimulacra2_gain=fmean(line.ssimulacra2_gain for line in lines),
        bytes_ratio=geometric_mean([line.bytes_ratio for line in lines]),
        flicker_ratio=geometric_mean([line.flicker_ratio for line in lines]),
        our_seconds=fmean(line.our_seconds for line in lines),
        their_seconds=fmean(line.their_seconds for line in lines),
        speedup=geometric_mean([line.speedup for line in lines]),
        shrunk_bytes_ratio=geometric_mean([line.shrunk_bytes_ratio for line in lines]),
    )


def _print_line(name: str, line: Line) -> None:
    print_row(
        name,
        f"{line.ssimulacra2_gain:+.1f}",
        f"{line.bytes_ratio:.2f}x",
        f"{line.flicker_ratio:.2f}x",
        duration(line.our_seconds),
        duration(line.their_seconds),
        f"{line.speedup:.1f}x",
        f"{line.shrunk_bytes_ratio:.2f}x",
    )


def _extract_frames(clip: Path) -> Path:
    """Write a clip's first frames as PNGs to a folder of its name, and return that folder."""
    folder = Path(clip.stem)
    folder.mkdir()
    filters = f"fps={FPS}"
    if "screen" not in clip.stem:
        filters += f",scale='min({MAX_WIDTH},iw)':-2:flags=lanczos"
    run_command("ffmpeg", "-i", clip, "-vf", filters, "-frames:v", N_FRAMES, folder / "%03d.png")
    for path in folder.iterdir():  # drop the color chunks, which only one of the tools would heed
        Image.fromarray(np.asarray(open_rgb(path))).save(path)
    return folder


def _make_gifs(folder: Path) -> tuple[float, float]:
    """Make FOLDER.gif and FOLDER.gifski.gif from a folder of frames. Return our time and gifski's."""
    frames = sorted(folder.iterdir())
    width = Image.open(frames[0]).width
    their_seconds = time_command("gifski", "-W", width, "--fps", FPS, *frames, "-o", f"{folder}.gifski.gif")
    our_seconds = time_command(QUANTIZE, "-f", "--fps", FPS, *frames, "-o", f"{folder}.gif")
    return our_seconds, their_seconds


def _score_gif(folder: Path, gif: str) -> GifScore:
    """Score a GIF against the folder of frames that it was made from."""
    data = Path(gif).read_bytes()
    source = np.array([open_rgb(path) for path in sorted(folder.iterdir())])
    result = _play(data)[: len(source)]
    errors = result.astype(np.int16) - source[: len(result)]
    flicker = float(np.abs(np.diff(errors, axis=0)).mean())
    return GifScore(_ssimulacra2(source, result), flicker, len(data))


def _shrink(folder: Path) -> float:
    """Return our bytes over gifsicle's, at gifsicle's score, when both shrink ffmpeg's GIF of the frames."""
    gif = Path(f"{folder}.ffmpeg.gif")
    their_gif = Path(f"{folder}.gifsicle.gif")
    filters = "split[a][b];[a]palettegen[p];[b][p]paletteuse"
    run_command("ffmpeg", "-framerate", FPS, "-i", folder / "%03d.png", "-filter_complex", filters, gif)
    run_command("gifsicle", "-O3", "--lossy=80", gif, "-o", their_gif)
    source = _play(gif.read_bytes())
    their_score = _ssimulacra2(source, _play(their_gif.read_bytes()))

    scores = []
    log_sizes = []
    for lossy in LOSSES:
        data = quantize.reduce_image(gif, lossy=lossy).data
        scores.append(_ssimulacra2(source, _play(data)))
        log_sizes.append(np.log(len(data)))
        if scores[-1] < their_score:
            break
    our_bytes = np.exp(np.interp(their_score, scores[::-1], log_sizes[::-1]))  # which takes ascending scores
    return float(our_bytes) / their_gif.stat().st_size


def _play(gif: bytes) -> np.ndarray:
    """Return what a GIF shows at each tick of the frame rate, as (ticks, height, width, 3)."""
    pictures, starts = _frames_with_starts(gif)
    ticks = np.rint(np.diff(starts) * FPS).astype(int)
    return np.repeat(pictures, ticks, axis=0)


def _ssimulacra2(source: np.ndarray, result: np.ndarray) -> float:
    """Return the mean score of some of the frames."""
    pairs = zip(source[::SCORED_EVERY], result[::SCORED_EVERY], strict=False)
    return fmean(compute_ssimulacra2(_as_file(original), _as_file(reduced)) for original, reduced in pairs)


def _as_file(pixels: np.ndarray) -> io.BytesIO:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "BMP")
    return file


def _within_budgets(clips: list[Path]) -> None:
    """Show what --max-size chooses, and how long that takes beside a run without it."""
    title = f"{BUDGET_SECONDS} seconds within a budget"
    start_table(title, "clip", "budget", "used", "size", "frames a second", "SSIMULACRA2", "time")
    for clip in clips:
        command = (QUANTIZE, "-f", clip, "--trim", f"0-{BUDGET_SECONDS}", "-o", "fitted.gif")
        plain_seconds = time_command(*command, repeats=1)
        for budget in BUDGETS:
            seconds = time_command(*command, "--max-size", budget, repeats=1)
            gif = Path("fitted.gif").read_bytes()
            result, starts = _frames_with_starts(gif)
            height, width = result.shape[1:3]
            scored = range(1, len(result) - 1, SCORED_EVERY // 2)  # the last frame may be shown before its time
            pairs = [(_frame_at(clip, starts[at], max(width, height)), result[at]) for at in scored]
            score = fmean(compute_ssimulacra2(_as_file(original), _as_file(reduced)) for original, reduced in pairs)
            print_row(
                clip.stem,
                f"{budget // 1000:,} kB",
                f"{len(gif) / budget:.2f}",
                f"{width} x {height}",
                f"{len(result) / starts[-1]:.1f}",
                f"{score:.1f}",
                f"{seconds / plain_seconds:.2f}x",
            )


def _frames_with_starts(gif: bytes) -> tuple[np.ndarray, np.ndarray]:
    """Return a GIF's (frames, height, width, 3) pixels, and the second at which each starts and the last one ends."""
    pictures = []
    seconds = [0.0]
    for frame in ImageSequence.Iterator(Image.open(io.BytesIO(gif))):
        pictures.append(np.array(frame.convert("RGB")))
        seconds.append(frame.info["duration"] / 1000)
    return np.array(pictures), np.cumsum(seconds)


def _frame_at(clip: Path, second: float, long_side: int) -> np.ndarray:
    """Return the (height, width, 3) pixels that a clip shows at a second, before they are given a palette."""
    sampling = Sampling(Framing(max_side=long_side), Timing(start=second + GIF_ROUNDING_SECONDS))
    image = SourceImage(Input.of(clip), to_srgb=True, max_pixels=DEFAULT_MAX_PIXELS, still=True, sampling=sampling)
    return next(image.frames()).pixels[..., :3]


def _long_clips(clip: Path) -> None:
    """Show how time and memory grow with the length of a clip."""
    start_table(f"{clip.name}, looped, with the defaults", "length", "time", "peak memory", "the GIF")
    for length in LOOPED_SECONDS:
        looped = f"{length}.mp4"
        run_command("ffmpeg", "-stream_loop", -1, "-i", clip, "-t", length, "-an", "-preset", "ultrafast", looped)
        usage = measure_command(QUANTIZE, looped)
        gif_megabytes = Path(f"{length}-q.gif").stat().st_size / 1e6
        print_row(f"{length} s", duration(usage.seconds), f"{usage.megabytes:.0f} MB", f"{gif_megabytes:.0f} MB")
