"""Screenshots, charts and logos, against pngquant followed by oxipng."""

from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import oxipng

import quantize
from benchmarks.common import QUANTIZE, call, duration, images, plain_png, row, seconds, table, timed
from benchmarks.pictures import against, score

# The folder is timed at one score, which is about the peer's usual one.
TIMED_QUALITY = 85


def _chain(source: Path, options: list[str]) -> Path:
    result = source.with_suffix(".peer")
    call("pngquant", "-f", "-o", result, *options, source)
    oxipng.optimize(result, level=2)
    return result


def _ours(source: Path, format: str, quality: float | None) -> tuple[float, ...]:
    picture, result = (
        quantize.reduce_image(source, None, format, quality=quality, skip_if_larger=True),
        source.with_suffix(".ours"),
    )
    result.write_bytes(picture.data)
    scores = score(source, result)
    return *scores, 0 if picture.passed_through else abs(picture.report[0].get("ssimulacra2", scores[3]) - scores[3])


def run(folder: Path) -> None:
    sources = [plain_png(path) for path in images(folder).get("graphics", [])]
    count = len(sources)
    if not count:
        return
    table(f"{count} graphics", "quantize", "against", "SSIMULACRA2", "Butteraugli", "bytes", "the folder", "the peer")
    shortfall = disagreement = 0.0
    with ProcessPoolExecutor() as pool:
        for options, formats in (([], ["png"]), (["--quality", "0-80"], ["png", "webp"])):
            peer_time, results = timed(lambda _, given=options: list(pool.map(_chain, sources, [given] * count)))
            theirs = np.array(list(pool.map(score, sources, results[0])))
            for format in formats:
                targets = theirs[:, 3].tolist() if options else [None] * count
                ours = np.array(list(pool.map(_ours, sources, [format] * count, targets)))
                flags = ["--format", format, *(["--quality", TIMED_QUALITY, "--skip-if-larger"] if options else [])]
                gain, norm, size = against(ours[:, :3], theirs[:, :3])
                row(
                    f"`--quality`, {format}" if options else "defaults",
                    f"`{' '.join(['pngquant', *options])}`",
                    f"{gain:+.1f}",
                    f"{norm:.2f}x",
                    f"{size:.2f}x",
                    duration(seconds(QUANTIZE, *sources, *flags, "-f", "-o", "out/")),
                    duration(peer_time),
                )
                shortfall = max(shortfall, (theirs[:, 3] - ours[:, 3]).max() if options else 0)
                disagreement = max(disagreement, ours[:, 4].max())
    print(f"\nThe most under Q: {shortfall:.3f}. The most that our score is off the package's: {disagreement:.3f}.")
