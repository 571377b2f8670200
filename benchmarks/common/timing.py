"""Running and timing functions and commands. Times are in seconds, by the wall clock."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

QUANTIZE = str(Path(sys.executable).with_name("quantize"))
PEERS = Path(__file__).parents[1] / "peers"
PEER_PYTHON = os.environ.get("PEER_PYTHON", sys.executable)  # has the peers with no build for our Python

REPEATS = 3
SLOW_SECONDS = 2  # work that takes this long is not repeated
PAUSE_SECONDS = 0.1  # before each run, since thread pools spin for a while after their last job
MEGABYTES_PER_KIBIBYTE = 1.024e-3


class Timing[Result](NamedTuple):
    """The outcome of timing some work a few times."""

    seconds: float  # the median
    results: list[Result]  # of each run


class Usage(NamedTuple):
    """What one run of a command took."""

    seconds: float
    megabytes: float  # at the peak


def time_seeded[Result](work: Callable[[int], Result], repeats: int = REPEATS) -> Timing[Result]:
    """Time `work(seed)` for the seeds 0, 1 and so on."""
    times = []
    results = []
    for seed in range(repeats):
        time.sleep(PAUSE_SECONDS)
        started = time.perf_counter()
        results.append(work(seed))
        times.append(time.perf_counter() - started)
        if times[-1] >= SLOW_SECONDS:
            break
    return Timing(statistics.median(times), results)


def time_call[Result](work: Callable[[], Result], repeats: int = REPEATS) -> Timing[Result]:
    """Time `work()`."""
    return time_seeded(lambda _seed: work(), repeats)


def run_command(*command: object) -> str:
    """Run a command, which must succeed, and return its output."""
    arguments = [str(argument) for argument in command]
    return subprocess.run(arguments, check=True, capture_output=True, text=True, errors="replace").stdout


def time_command(*command: object, repeats: int = REPEATS) -> float:
    """Return the median time of a command."""
    return time_call(lambda: run_command(*command), repeats).seconds


def measure_command(*command: object) -> Usage:
    """Run a command once under GNU time, and return its time and its memory."""
    run_command("/usr/bin/time", "-o", "usage", "-f", "%e %M", *command)
    seconds, kibibytes = Path("usage").read_text().split()
    return Usage(float(seconds), int(kibibytes) * MEGABYTES_PER_KIBIBYTE)


def peer_script(name: str, python: str = sys.executable) -> list[object]:
    """Return a command that runs one of the scripts in benchmarks/peers."""
    return [python, PEERS / f"{name}.py"]


def pngquant_batch(sources: list[Path], *options: object) -> list[object]:
    """Return a command that runs pngquant on all the sources, as many at once as there are cores."""
    Path("list").write_text("".join(f"{source}\n" for source in sources))
    xargs = ["xargs", "-a", "list", "-n1", f"-P{os.process_cpu_count()}"]
    return [*xargs, "pngquant", "-f", "--ext", ".out", *options]
