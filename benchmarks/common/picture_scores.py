"""Running the tools on pictures, and scoring their results by metrics that are not ours."""

import re
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from PIL import Image
from ssimulacra2 import compute_ssimulacra2

from benchmarks.common.report import geometric_mean
from benchmarks.common.timing import QUANTIZE, run_command


class Score(NamedTuple):
    """How good a result is. A picture with alpha is scored over black and over white, and gets the mean."""

    ssimulacra2: float  # higher is better
    butteraugli: float  # its 3-norm; lower is better
    n_bytes: int
    lower_ssimulacra2: float  # of the two backgrounds
    worst_spot: float  # the largest distance by Butteraugli, over either background


class Comparison(NamedTuple):
    """Our scores against a peer's, over a set of pictures."""

    ssimulacra2_gain: float
    butteraugli_ratio: float
    bytes_ratio: float

    def cells(self) -> list[str]:
        return [f"{self.ssimulacra2_gain:+.1f}", f"{self.butteraugli_ratio:.2f}x", f"{self.bytes_ratio:.2f}x"]


def run_tool(source: Path, command: str) -> Path:
    """Run `pngquant ...`, `gifsicle ...`, `pillow` or `quantize ...` on a file, and return the file that it wrote."""
    tool, *options = command.split()
    label = re.sub(r"[^a-z0-9]", "", command)
    suffix = "gif" if tool == "pillow" or "gif" in command else "png"
    result = Path(f"{source.stem}.{label}.{suffix}")
    if tool == "pillow":
        Image.open(source).save(result, "GIF")
    elif tool == "gifsicle":
        gif = run_tool(source, "quantize --format gif --lossy 0")
        run_command(tool, *options, gif, "-o", result)
    else:
        program = QUANTIZE if tool == "quantize" else tool
        run_command(program, "-f", "-o", result, *options, source)
    return result


def score(source: Path, result: Path) -> Score:
    """Return the score of a result against its source."""
    original = Image.open(source).convert("RGBA")
    reduced = Image.open(result).convert("RGBA")
    least_alpha, _ = original.getchannel("A").getextrema()
    backgrounds = ["black", "white"] if least_alpha < 255 else ["black"]

    ssimulacra2s = []
    butterauglis = []
    worst_spots = []
    with tempfile.TemporaryDirectory() as scratch:
        for background in backgrounds:
            original_path = _save_over(original, background, f"{scratch}/source.png")
            reduced_path = _save_over(reduced, background, f"{scratch}/result.png")
            output = run_command("butteraugli_main", original_path, reduced_path)
            butterauglis.append(float(re.search(r"3-norm: (\S+)", output)[1]))
            worst_spots.append(float(output.split()[0]))
            ssimulacra2s.append(compute_ssimulacra2(original_path, reduced_path))
    return Score(
        ssimulacra2=fmean(ssimulacra2s),
        butteraugli=fmean(butterauglis),
        n_bytes=result.stat().st_size,
        lower_ssimulacra2=min(ssimulacra2s),
        worst_spot=max(worst_spots),
    )


def score_tool(sources: list[Path], command: str) -> list[Score]:
    """Run a command, as `run_tool` takes it, on each source, and return the scores."""
    with ProcessPoolExecutor() as pool:
        return list(pool.map(partial(_run_and_score, command=command), sources))


def mean_ssimulacra2(scores: list[Score]) -> float:
    return fmean(one.ssimulacra2 for one in scores)


def compare(ours: list[Score], theirs: list[Score]) -> Comparison:
    """Return the comparison of two tools' scores on the same pictures."""
    bytes_ratios = [our.n_bytes / their.n_bytes for our, their in zip(ours, theirs, strict=True)]
    return Comparison(
        ssimulacra2_gain=mean_ssimulacra2(ours) - mean_ssimulacra2(theirs),
        butteraugli_ratio=fmean(one.butteraugli for one in ours) / fmean(one.butteraugli for one in theirs),
        bytes_ratio=geometric_mean(bytes_ratios),
    )


def _run_and_score(source: Path, command: str) -> Score:
    return score(source, run_tool(source, command))


def _save_over(image: Image.Image, background: str, path: str) -> str:
    """Save an RGBA image as it looks over a background color, and return the path."""
    backdrop = Image.new("RGBA", image.size, background)
    Image.alpha_composite(backdrop, image).convert("RGB").save(path, compress_level=1)
    return path
