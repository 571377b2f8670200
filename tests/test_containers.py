"""Which files FFmpeg is asked about, and what it may take for a video."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import FOUR, encoded, small_photo, video

from quantize import formats
from quantize.inputs import Input


def test_a_text_table_does_not_import_pyav(folder):
    Path("utf8.csv").write_text(FOUR)
    Path("utf16.csv").write_text(FOUR, "utf-16-le")
    Path("hive.txt").write_text(FOUR.replace(",", "\x01"))
    program = (
        "import sys; from quantize.inputs import Input; [*map(Input.of, sys.argv[1:])]; print('av' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", program, *map(str, folder.iterdir())], capture_output=True, text=True)
    assert done.stdout == "False\n"


@pytest.mark.parametrize(
    "data",
    [
        np.random.default_rng(0).bytes(50_000),
        encoded(small_photo(), "PCX"),
        b"ffconcat version 1.0\n# \2\3\4\5\nfile clip.mp4\n",
    ],
    ids=["noise", "a picture", "a playlist"],
)
def test_other_binary_files_are_not_taken_for_video(folder, data):
    Path("clip.mp4").write_bytes(video([small_photo()]))
    assert Input.of(data).format == formats.TEXT
