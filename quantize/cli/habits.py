"""Hints for command lines that would be right for another tool, such as pngquant, gifski, ImageMagick or ffmpeg.

A hint is looked for only where the command line would fail anyway, so no valid use is refused.
"""

import os
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise, takewhile
from pathlib import Path

from quantize import formats
from quantize.cli.flags import Request, all_options, flags

_NUMBER_OR_RANGE = r"\d+(-\d+)?"
_SHAPE_ADVICE = "use --crop 200x200 to keep the middle, or --width 200 --height 200 --fit cover to scale it too"

# What to do instead, and the flags that other tools have for it. Dashes in front are left out, since tools differ.
_ADVICE = {
    "name the input without a flag, as in: quantize clip.mp4 -o clip.gif": "i input",
    "use -o FILE or -o FOLDER/": "out outfile out-dir output-dir outdir dir path",
    "use -o - to write to stdout": "stdout",
    "use -o to name the output, or --in-place to replace the inputs": "ext suffix",
    "use --in-place to replace the inputs": "b batch inplace replace",
    "use -f to replace a file": "y yes overwrite",
    "a folder is always searched with all its subfolders": "R recursive",
    "use --dry-run": "pretend",
    "use -k N for the number of colors or clusters": "n c colours ncolors num-colors clusters n-clusters n_clusters",
    "use --quality N, where 85 is very good and 100 is lossless": "Q q:v qscale crf lossy-quality motion-quality",
    "use --quality 100 to lose nothing": "lossless",
    "use --max-size, as in --max-size 100k": "fs target-size",
    "use --effort fast or --effort best": "fast extra best preset",
    "every output is optimized already, and --effort best tries harder": "O O1 O2 O3 opt optimise layers zopfli",
    "use --dither none": "nofs nodither no-dither +dither",
    "use --dither ordered": "ordered",
    "use --dither-strength, from 0 to 1": "floyd",
    "use --bits, as in --bits 565": "posterize depth",
    "use --map FILE or --map '#rrggbb,...' for a palette of your own": "remap palette use-colormap",
    "use --lock '#rrggbb,...' to keep some colors": "fixed-color",
    "use --background COLOR": "matte flatten",
    "use --width N or --height N": "W H w resize resize-width resize-height resize-fit thumbnail geometry",
    "use --width N for the size, or --effort fast for speed": "s",
    "use --width N for the size in pixels, or --max-size for the size in bytes": "size",
    "use --fps, --width and --crop in place of filters; the palette is made for you": "vf filter:v filter_complex",
    "use --fps N for the frame rate; a folder is always searched with all its subfolders": "r",
    "use --fps N for the frame rate": "framerate rate delay",
    "use --trim START-END, as in --trim 2-0:08": "ss t to start end duration",
    "use --speed X to play X times as fast": "fast-forward",
    "use --hold S to show the last frame S seconds longer": "pause freeze end-pause final-delay last-delay",
    _SHAPE_ADVICE: "square aspect aspect-ratio ratio gravity extent center cover",
    "use --plays N, where 0 is for ever": "loop loopcount no-loopcount repeat once",
    "use --delimiter": "sep separator",
    "use --seed N": "random-state random_state",
    "use --restarts N": "n-init n_init",
    "use --threads N": "j jobs",
    "use --version for the version, and --compare or --report FILE for more figures": "v V verbose",
}


def hint_for_flags(arguments: Sequence[str]) -> str | None:
    """Return one line with a hint for each flag, or value of a flag, that is meant for another tool, if any is."""
    ours = {
        spelling
        for name, declaration in all_options().items()
        for pair in flags(name, declaration)
        for spelling in pair.split("/")
    }
    hints = []
    options = takewhile(lambda argument: argument != "--", arguments)
    for argument, following in pairwise([*options, ""]):
        typed, equals, value = argument.partition("=")
        if typed in ours:
            hints.append(hint_for_value(typed, value if equals else following))
        elif re.fullmatch(rf"-q{_NUMBER_OR_RANGE}", typed):
            hints.append(_quiet_hint(typed.removeprefix("-q")))
        elif typed.startswith(("-", "+")) and (advice := _advice(typed, ours)):
            hints.append(f"there is no {typed}; {advice}")
    return ". Also, ".join(dict.fromkeys(filter(None, hints))) or None


def hint_for_value(flag: str, value: str) -> str | None:
    """Return a hint if a quality is a range, as pngquant's is, or if a crop is a shape."""
    if flag == "--quality" and re.fullmatch(r"\d+-\d*", value):
        scale = "not on pngquant's scale: 70 is good, 80 very good and 90 hard to tell from the original"
        return f"--quality takes one number, which is {scale}; try --quality {_top_of(value)}"
    if flag == "--crop" and re.fullmatch(r"square|\d+:\d+", value):
        return f"--crop takes pixels, not a shape; {_SHAPE_ADVICE}"
    return None


def hint_for_inputs(request: Request, arguments: Sequence[str]) -> str | None:
    """Return a hint if an input that does not exist was probably meant as something else."""
    missing = [name for name in request.inputs if _is_missing(name)]
    if not missing:
        return None
    flag_hint = hint_for_flags(arguments)  # some get past the parser, as -format does, which reads as -f -o rmat
    if flag_hint:
        return flag_hint

    for before, word in pairwise(["", *arguments]):
        if word not in missing:
            continue
        if re.fullmatch(_NUMBER_OR_RANGE, word) and re.fullmatch("-f?q", before):
            return _quiet_hint(word)
        if re.fullmatch(_NUMBER_OR_RANGE, word) and "k" not in request.keywords:
            return f"there is no file called {word}; for that many colors or clusters, use -k {word}"
        if before == "-f" and any(entry.name == word for entry in formats.OUTPUT_FORMATS):
            return f"-f means --force; to choose the format, use --format {word}"
    if missing == request.inputs[-1:]:
        return _output_hint(request)
    return None


def _advice(typed: str, ours: set[str]) -> str | None:
    for advice, names in _ADVICE.items():
        if typed.lstrip("-") in names.split():
            return advice
    if f"-{typed}" in ours:
        return f"use -{typed}, with two dashes"
    return None


def _quiet_hint(quality: str) -> str:
    return f"-q means --quiet; for a quality, use --quality {_top_of(quality)}"


def _top_of(qualities: str) -> str:
    """Return the last number of a range such as 65-80, which is the one that pngquant aims for."""
    return qualities.rstrip("-").rpartition("-")[2]


def _output_hint(request: Request) -> str | None:
    """Return a hint if the last input, which is missing, looks like an output."""
    *sources, last = request.inputs
    if not sources or request.output is not None or request.keywords.get("in_place"):
        return None
    if request.keywords.get("shared"):  # which is for several inputs
        return None
    if len(sources) > 1 and Path(last).suffix in {Path(source).suffix for source in sources}:
        return None  # it is one missing file of a batch, and the others are still done
    return f"there is nothing to read at {last}; to write there, use -o {shlex.quote(last)}"


def _is_missing(name: str) -> bool:
    """Return whether a name gives nothing to read: it does not exist, or it is an empty folder."""
    with suppress(OSError, ValueError):
        return not any(Path(name).iterdir())
    return name != "-" and not os.path.lexists(name)
