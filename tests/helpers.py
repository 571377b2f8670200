"""What tests in every folder use: paths, independent references, and ways to make and read files.

A `source` is a path, the bytes of a file or a Pillow image.
"""

import csv
import io
import json
import os
import pty
import struct
import subprocess
import sys
import zlib
from contextlib import suppress
from fractions import Fraction
from functools import cache
from pathlib import Path

import forked
import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageSequence
lazy import av

from quantize.executor import ThreadExecutor
from quantize.image.read.source_image import SourceImage
from quantize.inputs import Input
from quantize.table.dataset.local import LocalDataset
from quantize.table.options import TableOptions
from quantize.table.read.group import SourceGroup
from quantize.table.settings import resolve
from quantize.table.write.output import RowOutput

TESTS = Path(__file__).parent
CASES = TESTS / "cases"
FAULTS = TESTS / "faults"
SAVED = TESTS / "saved"
SAMPLES = TESTS.parent / "samples"
PHOTO = SAMPLES / "astronaut.png"  # 512 x 512, opaque
MARBLE = SAMPLES / "marble.png"  # small, with partial alpha
POINTS = SAMPLES / "points.csv"  # 8,000 rows of x and y

# Four points, and their centroid table for k = 2.
FOUR = "x,y\n0,0\n0,2\n10,10\n10,12\n"
FOUR_TABLE = b"cluster,x,y,count,error\n0,0,1,2,2\n1,10,11,2,2\n"

COMMAND = [sys.executable, "-m", "quantize"]
TIMEOUT_SECONDS = 60  # only ends a run that hangs
PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"


# Running the command


def run_command(*arguments, stdin=b"", status=0, **options):
    """Run the command in the current folder, and check that it ends with `status` and no traceback.

    Return the `CompletedProcess`, with its stderr as text in `err`. With `options` for `subprocess.run`, a new
    interpreter starts. Without them the command is forked, which is far quicker.
    """
    words = [str(argument) for argument in arguments]
    if options:
        done = subprocess.run([*COMMAND, *words], input=stdin, capture_output=True, timeout=TIMEOUT_SECONDS, **options)
    else:
        done = forked.run(words, stdin, timeout=TIMEOUT_SECONDS)
    done.err = done.stderr.decode()
    assert "Traceback" not in done.err, done.err
    assert "unexpectedly" not in done.err, done.err
    assert done.returncode == status, done.err
    return done


def on_terminal(*arguments, watch=None):
    """Run the command with a terminal for all three streams. Return its status and the bytes that it showed.

    Whenever more is shown, `watch` is called with all that has been shown so far.
    """
    screen, terminal = pty.openpty()
    process = subprocess.Popen(
        [*COMMAND, *map(str, arguments)],
        stdin=terminal,
        stdout=terminal,
        stderr=terminal,
        env={**os.environ, "TERM": "xterm", "COLORTERM": "truecolor", "COLUMNS": "120"},
    )
    os.close(terminal)
    shown = b""
    with suppress(OSError):  # how Linux says that the other end has closed
        while more := os.read(screen, 1 << 16):
            shown += more
            if watch is not None:
                watch(shown)
    os.close(screen)
    return process.wait(), shown


def files_in(folder="."):
    """Return the bytes of every file under a folder, by its path from there, in order."""
    paths = [path for path in Path(folder).rglob("*") if path.is_file()]
    return {str(path.relative_to(folder)): path.read_bytes() for path in sorted(paths, key=str)}


def read_report(path):
    """Return the records that `--report` wrote."""
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


# Points, and references for clustering them


def squared_distances(points, centers):
    """Return the (n, k) squared distances from (n, d) points to (k, d) centers, in float64."""
    offsets = np.asarray(points, float)[:, None] - np.asarray(centers, float)
    return (offsets**2).sum(axis=2)


def sse(points, centers, weights=1):
    """Return the weighted sum of each point's squared distance to its nearest center."""
    return (squared_distances(points, centers).min(axis=1) * weights).sum()


def naive_lloyd(points, centers, weights=None):
    """Run Lloyd's algorithm as the textbook has it, until no label changes. Return the centers and the labels."""
    if weights is None:
        weights = np.ones(len(points))
    labels = squared_distances(points, centers).argmin(axis=1)
    while True:
        clusters = [labels == label for label in range(len(centers))]
        centers = np.array([np.average(points[members], axis=0, weights=weights[members]) for members in clusters])
        new_labels = squared_distances(points, centers).argmin(axis=1)
        if (new_labels == labels).all():
            return centers, labels
        labels = new_labels


def blobs(count, width, k, seed=0, spread=1.0):
    """Return (count, width) points drawn from k Gaussians, and the Gaussians' centers."""
    generator = np.random.default_rng(seed)
    centers = generator.uniform(-10, 10, (k, width))
    labels = generator.integers(k, size=count)
    return centers[labels] + generator.normal(0, spread, (count, width)), centers


def heavy_tails(count, width, seed=0):
    """Return small rows that mostly repeat, with rare values in two columns that are orders of magnitude larger."""
    generator = np.random.default_rng(seed)
    points = generator.integers(0, 4, (count, width)) * 100.0
    for share, magnitude in ((0.01, 1e4), (0.0005, 1e6), (0.00004, 1e8)):
        rare_rows = generator.choice(count, max(1, int(share * count)))
        values = np.round(magnitude * generator.uniform(1, 3, len(rare_rows)))
        columns = generator.integers(2, size=len(rare_rows))
        points[rare_rows, columns] = values
    return points


# Tables


def rows(data):
    """Return the cells of a CSV file's bytes, as text."""
    return list(csv.reader(io.StringIO(data.decode())))


def numbers(data):
    """Return the (k, d) centers and the (k,) counts of a centroid table in CSV."""
    header, *body = rows(data)
    count_column = header.index("count")
    centers = np.array([row[1:count_column] for row in body], float)
    counts = np.array([row[count_column] for row in body], float)
    return centers, counts


def read_rows(data, **options):
    """Return the column names and the rows that a fit would take from a table's text or bytes."""
    if isinstance(data, str):
        data = data.encode()
    settings = resolve(TableOptions.parse({"k": 1, "scale": "none", **options}))
    table = SourceGroup([Input.of(data)], settings.read)
    output = RowOutput(emit="table", format="csv", is_joined=True, keep_labels=False)
    dataset = LocalDataset(table, settings, output, ThreadExecutor())
    dataset.load()
    dataset.clean()
    dataset.make_features()
    return table.names, dataset.features.points.local.rows.tolist()


def save_csv(path, values, header=""):
    """Write an array as CSV, with every digit."""
    np.savetxt(path, values, fmt="%.17g", delimiter=",", header=header, comments="")


# Reading and comparing pictures


def opened(source):
    """Return a source as a Pillow image, which holds no file open."""
    if isinstance(source, Image.Image):
        return source
    data = source if isinstance(source, bytes) else Path(source).read_bytes()
    return Image.open(io.BytesIO(data))


def rgba(source):
    """Return the (height, width, 4) pixels that Pillow reads, with all zeros for a transparent pixel."""
    pixels = np.array(opened(source).convert("RGBA"))
    pixels[pixels[..., 3] == 0] = 0
    return pixels


def frames(source):
    """Return an iterator over two tuples: every frame's `rgba` pixels, and every frame's duration in ms."""
    pairs = [(rgba(frame), frame.info.get("duration")) for frame in ImageSequence.Iterator(opened(source))]
    return zip(*pairs, strict=True)


def frame_pixels(source):
    """Return the (frames, height, width, 4) pixels that Pillow reads."""
    pixels, _ = frames(source)
    return np.array(pixels)


def frame_durations(source):
    """Return a list of each frame's duration in ms."""
    _, durations = frames(source)
    return list(durations)


def decode(source, max_pixels=10**8):
    """Return the (frames, height, width, 4) pixels that quantize itself reads."""
    image = SourceImage(Input.of(source), to_srgb=False, max_pixels=max_pixels)
    return np.array([frame.pixels for frame in image.frames()])


def palette(source):
    """Return an indexed picture's (entries, 4) palette."""
    image = opened(source)
    image.apply_transparency()
    return np.reshape(image.getpalette("RGBA"), (-1, 4))


def distinct(pixels):
    """Return the (n, 4) colors that occur among some pixels, sorted."""
    return np.unique(pixels.reshape(-1, 4), axis=0)


def png_chunks(data):
    """Return a PNG's chunk bodies by type, and check every checksum. Of several of one type, the last is given."""
    chunks = {}
    start = len(PNG_SIGNATURE)
    while start < len(data):
        length, kind = struct.unpack_from(">I4s", data, start)
        body = data[start + 8 : start + 8 + length]
        expected = png_chunk(kind, body)
        assert data.startswith(expected, start)
        chunks[kind.decode()] = body
        start += len(expected)
    return chunks


def png_size(data):
    """Return the width and height that a PNG's header states."""
    return struct.unpack_from(">II", png_chunks(data)["IHDR"])


def oklab(colors):
    """Return sRGB colors of 8 bits in Oklab, by Ottosson's definition, times 100."""
    levels = np.asarray(colors, float)[..., :3] / 255
    linear = np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)
    r, g, b = np.moveaxis(linear, -1, 0)
    long = np.cbrt(0.4122214708 * r + 0.5363325363 * g + 0.0514459929 * b)
    medium = np.cbrt(0.2119034982 * r + 0.6806995451 * g + 0.1073969566 * b)
    short = np.cbrt(0.0883024619 * r + 0.2817188376 * g + 0.6299787005 * b)
    light = 0.2104542553 * long + 0.7936177850 * medium - 0.0040720468 * short
    green_red = 1.9779984951 * long - 2.4285922050 * medium + 0.4505937099 * short
    blue_yellow = 0.0259040371 * long + 0.7827717662 * medium - 0.8086757660 * short
    return 100 * np.stack([light, green_red, blue_yellow], axis=-1)


def oklab_rms(one, other):
    """Return the root mean square distance between two sources' pixels, in the units of `oklab`."""
    offsets = oklab(rgba(one)) - oklab(rgba(other))
    return np.sqrt((offsets**2).sum(axis=2).mean())


def mse(one, other):
    """Return the mean squared distance between two sources' pixels, in sRGB levels."""
    offsets = rgba(one)[..., :3].astype(float) - rgba(other)[..., :3]
    return (offsets**2).sum(axis=2).mean()


def assert_stripes(pixels, stripes, tolerance):
    """Check that a picture has vertical stripes of equal width in these colors: RGB, RGBA, or None for transparent."""
    height, width = pixels.shape[:2]
    for place, color in enumerate(stripes):
        if color is None:
            color = [0, 0, 0, 0]
        elif len(color) == 3:
            color = [*color, 255]
        middle = int((place + 0.5) * width / len(stripes))
        found = pixels[height // 2, middle].astype(int)
        assert np.abs(found - color).max() <= tolerance, f"stripe {place} is {found}, not {color}"


# Making pictures


def small_photo():
    """Return a new copy of the sample photo at 160 x 160."""
    return _small_photo().copy()


@cache
def _small_photo():
    return Image.open(PHOTO).resize((160, 160))


def screenshot(*, shadow=False):
    """Return a window of 320 x 240: a title bar's gradient, colored text on flat panels and a thumbnail.

    With `shadow`, it casts a soft shadow on a transparent ground.
    """
    return _screenshot(shadow=shadow).copy()


@cache
def _screenshot(*, shadow):
    if shadow:
        image = Image.new("RGBA", (320, 240))
        image.paste((0, 0, 0, 140), (20, 24, 300, 224))
        image = image.filter(ImageFilter.GaussianBlur(6))
    else:
        image = Image.new("RGBA", (320, 240), (250, 250, 245, 255))
    image.paste((221, 223, 226, 255), (20, 20, 300, 220))
    gradient = np.linspace([10, 36, 106], [166, 202, 240], 280, dtype=np.uint8)
    title_bar = Image.fromarray(np.tile(gradient, (20, 1, 1)))
    image.paste(title_bar, (20, 20))
    image.paste(Image.open(PHOTO).resize((48, 48)), (240, 50))
    image.paste((46, 160, 67, 255), (240, 170, 290, 210))
    for line, color in enumerate(["black", "navy", "darkred"] * 3):
        ImageDraw.Draw(image).text((28, 48 + 18 * line), f"Setting {line * 37}: keep the layer", color, font_size=13)
    return image


def encoded(image, form, **options):
    """Return the file that Pillow writes for an image, in a format such as "PNG"."""
    file = io.BytesIO()
    image.save(file, form, **options)
    return file.getvalue()


def animated(stills, form, **options):
    """Return the file that Pillow writes for a list of frames."""
    return encoded(stills[0], form, save_all=True, append_images=stills[1:], **options)


def png_chunk(kind, body):
    """Return a PNG chunk, with its length and its checksum."""
    return struct.pack(">I4s", len(body), kind) + body + struct.pack(">I", zlib.crc32(kind + body))


def make_png(width, height, depth, color_type, scanlines, **more):
    """Return a PNG of these scanlines, each with its filter byte. `more` has chunks to go before them, by type."""
    header = struct.pack(">IIBBBBB", width, height, depth, color_type, 0, 0, 0)
    chunks = {"IHDR": header, **more, "IDAT": zlib.compress(scanlines), "IEND": b""}
    return PNG_SIGNATURE + b"".join(png_chunk(kind.encode(), body) for kind, body in chunks.items())


def video(pictures, rate=10, form="mp4", codec="libx264", layout="yuv420p", prepare=None, times=None, **options):
    """Return a video file of Pillow images or PyAV frames.

    `prepare` is called with the stream before any frame is encoded. `times` are the frames' starts, in units of
    1 / `rate` seconds. `options` are the codec's.
    """
    stills = [one if isinstance(one, av.VideoFrame) else av.VideoFrame.from_image(one) for one in pictures]
    options = {"threads": "1", **options}
    if codec == "libx264":
        options.setdefault("qp", "4")  # nearly lossless
    file = io.BytesIO()
    with av.open(file, "w", form) as container:
        stream = container.add_stream(codec, rate, options=options)
        stream.codec_context.width = stills[0].width
        stream.codec_context.height = stills[0].height
        stream.codec_context.pix_fmt = layout
        if prepare is not None:
            prepare(stream)
        for number, frame in enumerate(stills):
            frame.pts = times[number] if times else number
            frame.time_base = Fraction(1, rate)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return file.getvalue()
