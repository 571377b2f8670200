"""Independent references, and small ways to make and read files."""

import csv
import io
import os
import pty
import struct
import subprocess
import sys
import zlib
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageSequence

from quantize.executor import ThreadExecutor
from quantize.image.read import SourceImage
from quantize.inputs import Input
from quantize.table.centroids import Distance
from quantize.table.features.dataset import Dataset
from quantize.table.options import TableOptions
from quantize.table.read.group import SourceGroup
from quantize.table.settings import resolve

COMMAND = [sys.executable, "-m", "quantize"]
TESTS = Path(__file__).parent
CASES, SAVED, SAMPLES = TESTS / "cases", TESTS / "saved", TESTS.parent / "samples"
PHOTO, MARBLE, POINTS = SAMPLES / "astronaut.png", SAMPLES / "marble.png", SAMPLES / "points.csv"
FAULTS = TESTS / "faults"
FOUR = "x,y\n0,0\n0,2\n10,10\n10,12\n"
FOUR_TABLE = b"cluster,x,y,count,error\n0,0,1,2,2\n1,10,11,2,2\n"


def squared_distances(points, centers):
    return ((np.asarray(points, float)[:, None] - np.asarray(centers, float)) ** 2).sum(axis=2)


def sse(points, centers, weights=1):
    return (squared_distances(points, centers).min(axis=1) * weights).sum()


def naive_lloyd(points, centers, weights=None):
    """Lloyd as the textbook has it, until no label changes."""
    labels = None
    while labels is None or (labels != squared_distances(points, centers).argmin(axis=1)).any():
        labels = squared_distances(points, centers).argmin(axis=1)
        masses = np.ones(len(points)) if weights is None else weights
        centers = np.array(
            [np.average(points[labels == j], axis=0, weights=masses[labels == j]) for j in range(len(centers))]
        )
    return centers, labels


def blobs(count, width, k, seed=0, spread=1.0):
    chance = np.random.default_rng(seed)
    centers = chance.uniform(-10, 10, (k, width))
    return centers[chance.integers(k, size=count)] + chance.normal(0, spread, (count, width)), centers


def heavy_tails(count, width, seed=0):
    """Mostly repeated small rows, with rare values that are orders of magnitude larger."""
    chance = np.random.default_rng(seed)
    rows = chance.integers(0, 4, (count, width)) * 100.0
    for share, size in ((0.01, 1e4), (0.0005, 1e6), (0.00004, 1e8)):
        rare = chance.choice(count, max(1, int(share * count)))
        rows[rare, chance.integers(2, size=len(rare))] = np.round(size * chance.uniform(1, 3, len(rare)))
    return rows


def oklab(colors):
    """Ottosson's definition, times 100."""
    levels = np.asarray(colors, float)[..., :3] / 255
    r, g, b = np.moveaxis(np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4), -1, 0)
    long = np.cbrt(0.4122214708 * r + 0.5363325363 * g + 0.0514459929 * b)
    medium = np.cbrt(0.2119034982 * r + 0.6806995451 * g + 0.1073969566 * b)
    short = np.cbrt(0.0883024619 * r + 0.2817188376 * g + 0.6299787005 * b)
    light = 0.2104542553 * long + 0.7936177850 * medium - 0.0040720468 * short
    green_red = 1.9779984951 * long - 2.4285922050 * medium + 0.4505937099 * short
    blue_yellow = 0.0259040371 * long + 0.7827717662 * medium - 0.8086757660 * short
    return 100 * np.stack([light, green_red, blue_yellow], axis=-1)


def opened(source):
    """A path or bytes as a Pillow image, which holds no file open."""
    if isinstance(source, Image.Image):
        return source
    return Image.open(io.BytesIO(source if isinstance(source, bytes) else Path(source).read_bytes()))


def rgba(source):
    """An image's pixels, with hidden colors cleared."""
    pixels = np.array(opened(source).convert("RGBA"))
    pixels[pixels[..., 3] == 0] = 0
    return pixels


def frames(source):
    """Each frame's pixels, and each frame's duration."""
    return zip(
        *((rgba(frame), frame.info.get("duration")) for frame in ImageSequence.Iterator(opened(source))), strict=True
    )


def palette(source):
    image = opened(source)
    image.apply_transparency()
    return np.reshape(image.getpalette("RGBA"), (-1, 4))


def assert_stripes(pixels, stripes, tolerance):
    """Equal vertical stripes of these colors; None is transparent."""
    height, width = pixels.shape[:2]
    for place, color in enumerate(stripes):
        pixel = pixels[height // 2, int((place + 0.5) * width / len(stripes))].astype(int)
        assert np.abs(pixel - ([*color, 255][:4] if color else 0)).max() <= tolerance


def mse(one, other):
    return ((rgba(one)[..., :3].astype(float) - rgba(other)[..., :3]) ** 2).sum(axis=2).mean()


def distinct(pixels):
    return np.unique(pixels.reshape(-1, 4), axis=0)


def small_photo():
    return Image.open(PHOTO).resize((160, 160))


def screenshot(shadow=False):
    """A window of 320 x 240: a title bar's gradient, colored text on flat panels and a thumbnail."""
    image = Image.new("RGBA", (320, 240), (0, 0, 0, 0) if shadow else (250, 250, 245, 255))
    if shadow:
        image.paste((0, 0, 0, 140), (20, 24, 300, 224))
        image = image.filter(ImageFilter.GaussianBlur(6))
    image.paste((221, 223, 226, 255), (20, 20, 300, 220))
    image.paste(
        Image.fromarray(np.linspace([10, 36, 106], [166, 202, 240], 280, dtype=np.uint8)[None].repeat(20, 0)), (20, 20)
    )
    image.paste(Image.open(PHOTO).resize((48, 48)), (240, 50))
    image.paste((46, 160, 67, 255), (240, 170, 290, 210))
    for line, color in enumerate(["black", "navy", "darkred"] * 3):
        ImageDraw.Draw(image).text((28, 48 + 18 * line), f"Setting {line * 37}: keep the layer", color, font_size=13)
    return image


def png_chunks(data):
    """A PNG's chunks by type, with every checksum verified."""
    found, at = {}, 8
    while at < len(data):
        length, kind = struct.unpack_from(">I4s", data, at)
        body = data[at + 8 : at + 8 + length]
        assert struct.unpack_from(">I", data, at + 8 + length)[0] == zlib.crc32(kind + body)
        found[kind.decode()], at = body, at + 12 + length
    return found


def make_png(width, height, depth, color_type, scanlines, **more):
    header = struct.pack(">IIBBBBB", width, height, depth, color_type, 0, 0, 0)
    chunks = {"IHDR": header, **more, "IDAT": zlib.compress(scanlines), "IEND": b""}
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I4s", len(body), kind.encode()) + body + struct.pack(">I", zlib.crc32(kind.encode() + body))
        for kind, body in chunks.items()
    )


def rows(data):
    return list(csv.reader(io.StringIO(data.decode())))


def numbers(data):
    """A centroid table's centers and counts."""
    header, *body = rows(data)
    last = header.index("count")
    return np.array([row[1:last] for row in body], float), np.array([row[last] for row in body], float)


def read_rows(data, **options):
    """The names and the rows that a fit would take from a table's text or bytes."""
    source = Input.of(data if isinstance(data, bytes) else data.encode())
    table = SourceGroup([source], resolve(TableOptions.parse({"k": 1, **options})).read)
    points = Dataset(table, ThreadExecutor()).points(Distance()).local
    return table.names, points.rows.tolist()


def decode(source, max_pixels=10**8):
    """An image's frames as the library reads them, (frames, height, width, 4)."""
    return np.array([frame.pixels for frame in SourceImage(Input.of(source), False, max_pixels).frames()])


def encoded(image, form, **options):
    buffer = io.BytesIO()
    image.save(buffer, form, **options)
    return buffer.getvalue()


def video(pictures, rate=10, form="mp4", codec="libx264", layout="yuv420p", prepare=id, times=None, **options):
    """A video of (height, width, channels) pictures or of frames. `prepare` is given its stream."""
    import av

    file = io.BytesIO()
    with av.open(file, "w", form) as container:
        fine = {"qp": "4"} if codec == "libx264" else {}
        stream = container.add_stream(codec, rate, options={**fine, "threads": "1", **options})
        shown = [one if isinstance(one, av.VideoFrame) else av.VideoFrame.from_image(one) for one in pictures]
        context = stream.codec_context
        context.width, context.height, context.pix_fmt = shown[0].width, shown[0].height, layout
        prepare(stream)
        for at, frame in enumerate(shown):
            frame.pts, frame.time_base = times[at] if times else at, Fraction(1, rate)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return file.getvalue()


def save_csv(path, values, header=""):
    np.savetxt(path, values, "%.17g", ",", header=header, comments="")


def on_terminal(*arguments, watch=len):
    """Run the command with a terminal for all three streams. Returns its status and what the terminal got.

    `watch` is called with all that it has got so far.
    """
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "COLORTERM": "truecolor", "COLUMNS": "120"}
    process = subprocess.Popen(
        [*COMMAND, *map(str, arguments)], stdin=theirs, stdout=theirs, stderr=theirs, env=environment
    )
    os.close(theirs)
    shown = b""
    with suppress(OSError):
        while more := os.read(ours, 1 << 16):
            shown += more
            watch(shown)
    os.close(ours)
    return process.wait(), shown
