"""The library leaves the process that calls it as it was."""

import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from helpers import CASES, MARBLE

pytestmark = pytest.mark.xdist_group(__name__)  # one worker makes the run that the tests share

# It runs in a new interpreter, since an earlier test could have made a lasting change already.
PROGRAM = r"""
import csv, gc, logging, os, signal, sys

import matplotlib, numpy, pyarrow.csv, threadpoolctl
from PIL import Image, PngImagePlugin

import quantize


def state():
    return {
        "CSV field limit": csv.field_size_limit(),
        "Pillow's pixel limit": Image.MAX_IMAGE_PIXELS,
        "Pillow's text limit": PngImagePlugin.MAX_TEXT_CHUNK,
        "garbage collection": gc.isenabled(),
        "logging": logging.root.manager.disable,
        "environment": dict(os.environ),
        "Ctrl-C": signal.getsignal(signal.SIGINT),
        "NumPy's error handling": numpy.geterr(),
        "matplotlib's style": dict.copy(matplotlib.rcParams),
        "BLAS's threads": [pool["num_threads"] for pool in threadpoolctl.threadpool_info()],
    }


# The caller's own limit, which the library may not lift. It is far under the PNG's pixels, to show that a PNG is read
# without lifting it. But Pillow holds a TIFF to it, as docs/library.md says, with a warning on stderr above the limit
# and an error above twice that. So the limit is exactly the TIFF's pixels: the least that lets the TIFF be read in
# silence. The TIFF is here since reading one changes libtiff's error handler for a while.
Image.MAX_IMAGE_PIXELS = 256

png, tiff = sys.argv[1:]
before = state()
quantize.reduce_image(png, plot="image.png")
quantize.reduce_image(tiff)
quantize.reduce_table(b'n,x\n"a,b",1\n"c",2\n', 2, plot="table.png")
quantize.kmeans(numpy.eye(40), 3)
after = state()
changed = [name for name in before if after[name] != before[name]]
assert not changed, changed
"""


class Outcome(NamedTuple):
    """How the program ended, and the names that it left in its folder."""

    process: subprocess.CompletedProcess
    names: set[str]


@pytest.fixture(scope="module")
def outcome(in_new_folder):
    with in_new_folder():
        process = subprocess.run([sys.executable, "-c", PROGRAM, MARBLE, CASES / "rgb16.tif"], capture_output=True)
        return Outcome(process, {path.name for path in Path().iterdir()})


def test_the_library_changes_no_state_of_the_process(outcome):
    assert outcome.process.returncode == 0, outcome.process.stderr.decode()


def test_the_library_prints_nothing(outcome):
    assert outcome.process.stdout == b""
    assert outcome.process.stderr == b""


def test_the_library_writes_only_the_files_that_it_is_asked_for(outcome):
    assert outcome.names == {"image.png", "table.png"}
