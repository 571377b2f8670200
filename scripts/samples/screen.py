"""A screenshot of dashboard.html, and a screen recording in which a pointer crosses it and it scrolls."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from scripts.samples.video import write_video

PAGE = Path(__file__).with_name("dashboard.html")
WIDTH = 800
HEIGHT = 500
PAGE_HEIGHT = 900
RATE = 30
POINTER = np.array([(0, 0), (0, 17), (4, 13), (7, 20), (10, 19), (7, 12), (12, 12)])

# Each row has a time in seconds, the pointer's x and y, and how far the page has scrolled.
KEYFRAMES = np.array(
    [
        (0.0, 90, 300, 0),
        (0.5, 90, 300, 0),
        (1.5, 520, 260, 0),
        (2.0, 520, 260, 0),
        (2.5, 520, 260, 190),
        (3.5, 690, 370, 190),
        (4.0, 690, 370, 190),
    ]
)


def write(samples: Path) -> None:
    page = _render_page()
    page.crop((0, 0, WIDTH, HEIGHT)).save(samples / "screenshot.png")
    page.crop((160, 0, WIDTH, 400)).save(samples / "site/img/dashboard.png")
    times = np.arange(0, KEYFRAMES[-1, 0], 1 / RATE)
    write_video(samples / "demo.mp4", [_frame(page, time) for time in times], rate=RATE)


def _render_page() -> Image.Image:
    with tempfile.TemporaryDirectory() as folder:
        shot = Path(folder, "page.png")
        options = ["--headless", "--no-sandbox", "--hide-scrollbars", f"--window-size={WIDTH},{PAGE_HEIGHT}"]
        subprocess.run(["chromium", *options, f"--screenshot={shot}", PAGE.as_uri()], check=True, capture_output=True)
        return Image.open(shot).convert("RGB")


def _frame(page: Image.Image, time: float) -> Image.Image:
    times, *tracks = KEYFRAMES.T
    x, y, scrolled = (round(np.interp(time, times, track)) for track in tracks)
    frame = page.crop((0, scrolled, WIDTH, scrolled + HEIGHT))
    corners = POINTER + np.array([x, y])
    ImageDraw.Draw(frame).polygon(corners.ravel().tolist(), fill="black", outline="white")
    return frame
