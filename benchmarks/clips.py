"""GIFs from footage against gifski, and shrinking a GIF against gifsicle."""

import io
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image, ImageSequence
from ssimulacra2 import compute_ssimulacra2

import quantize
from benchmarks.common import QUANTIZE, call, duration, geometric_mean, peak, row, seconds, table
from quantize.formats import VIDEO_SUFFIXES

N_FRAMES, FPS, WIDTH, SCORED_EVERY = 48, 10, 480, 8
LOSSES = (10, 20, 35, 50, 75, 100)


def _played(gif: Path | bytes) -> np.ndarray:
    """What a GIF shows at each tick, (frames, height, width, 3)."""
    frames = ImageSequence.Iterator(Image.open(io.BytesIO(gif) if isinstance(gif, bytes) else gif))
    shown, durations = zip(*((np.array(frame.convert("RGB")), frame.info["duration"]) for frame in frames), strict=True)
    return np.repeat(shown, np.rint(np.multiply(durations, FPS / 1000)).astype(int), axis=0)


def _score(source: np.ndarray, result: np.ndarray) -> float:
    def as_file(pixels: np.ndarray) -> io.BytesIO:
        Image.fromarray(pixels).save(file := io.BytesIO(), "BMP")
        return file

    pairs = zip(source[::SCORED_EVERY], result[::SCORED_EVERY], strict=False)
    return float(np.mean([compute_ssimulacra2(as_file(one), as_file(other)) for one, other in pairs]))


def _judge(folder: Path, gif: Path) -> tuple[float, float, int]:
    """SSIMULACRA2, flicker and bytes. Flicker is the mean change of the error from one frame to the next."""
    source = np.array([Image.open(path).convert("RGB") for path in sorted(folder.iterdir())])
    result = _played(gif)[: len(source)]
    errors = result.astype(np.int16) - source[: len(result)]
    return _score(source, result), float(np.abs(np.diff(errors, axis=0)).mean()), gif.stat().st_size


def _shrink(folder: Path) -> float:
    """Our bytes over gifsicle's, at its score, on ffmpeg's GIF of the frames."""
    gif, theirs = folder.with_suffix(".ffmpeg.gif"), folder.with_suffix(".gifsicle.gif")
    filters = "split[a][b];[a]palettegen[p];[b][p]paletteuse"
    call("ffmpeg", "-framerate", FPS, "-i", folder / "%03d.png", "-filter_complex", filters, gif)
    call("gifsicle", "-O3", "--lossy=80", gif, "-o", theirs)
    source, goal, tries = _played(gif), _score(_played(gif), _played(theirs)), []
    for lossy in LOSSES:
        data = quantize.reduce_image(gif, lossy=lossy).data
        tries.insert(0, (_score(source, _played(data)), np.log(len(data))))
        if tries[0][0] < goal:
            break
    return float(np.exp(np.interp(goal, *zip(*tries, strict=True)))) / theirs.stat().st_size


def run(folder: Path) -> None:
    clips = [path for path in sorted(folder.rglob("*")) if path.suffix.lower() in VIDEO_SUFFIXES]
    if not clips:
        return
    table("Clips", "clip", "SSIMULACRA2", "bytes", "flicker", "quantize", "gifski", "speed", "`--lossy` bytes")
    folders, times = [Path(clip.stem) for clip in clips], []
    for clip, frames in zip(clips, folders, strict=True):
        frames.mkdir()
        scale = "" if "screen" in clip.stem else f",scale='min({WIDTH},iw)':-2:flags=lanczos"
        call("ffmpeg", "-i", clip, "-vf", f"fps={FPS}{scale}", "-frames:v", N_FRAMES, frames / "%03d.png")
        for path in frames.iterdir():  # without color chunks, which only one of the tools would heed
            Image.fromarray(np.asarray(Image.open(path).convert("RGB"))).save(path)
        common = ["--fps", FPS, *(stills := sorted(frames.iterdir())), "-o"]
        theirs = seconds("gifski", "-W", Image.open(stills[0]).width, *common, f"{frames}.gifski.gif")
        times.append((seconds(QUANTIZE, "-f", *common, f"{frames}.gif"), theirs))
    with ProcessPoolExecutor() as pool:
        ours, theirs = (
            np.array(list(pool.map(_judge, folders, [one.with_suffix(suffix) for one in folders])))
            for suffix in (".gif", ".gifski.gif")
        )
        shrunk = list(pool.map(_shrink, folders))
    gains = (ours - theirs)[:, 0]
    ratios = np.column_stack([(ours / theirs)[:, [2, 1]], [other / mine for mine, other in times], shrunk])
    lines = [*zip(folders, gains, ratios, times, strict=True)]
    lines.append(("mean", gains.mean(), [geometric_mean(column) for column in ratios.T], np.mean(times, axis=0)))
    for name, gain, (size, flicker, speed, lossy), both in lines:
        row(
            name,
            f"{gain:+.1f}",
            f"{size:.2f}x",
            f"{flicker:.2f}x",
            *map(duration, both),
            f"{speed:.1f}x",
            f"{lossy:.2f}x",
        )

    table(f"{clips[0].name}, looped, with the defaults", "length", "time", "peak memory", "the GIF")
    for length in (7, 70):
        call("ffmpeg", "-stream_loop", -1, "-i", clips[0], "-t", length, "-an", "-preset", "veryfast", f"{length}.mp4")
        elapsed, memory = peak(QUANTIZE, f"{length}.mp4")
        row(
            f"{length} s",
            duration(elapsed),
            f"{memory:.0f} MB",
            f"{Path(f'{length}-q.gif').stat().st_size / 1e6:.0f} MB",
        )
