"""The library does what the command does, on any kind of source."""

import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow
import pytest
from helpers import (
    CASES,
    FOUR,
    FOUR_TABLE,
    MARBLE,
    PHOTO,
    POINTS,
    blobs,
    decode,
    encoded,
    frames,
    opened,
    rgba,
    small_photo,
)
from PIL import Image

import quantize
from quantize import (
    OptionError,
    QuantizeError,
    fit_palette,
    kmeans,
    palettize,
    reduce_image,
    reduce_images,
    reduce_table,
)
from quantize.image.options import ImageOptions
from quantize.table.options import TableOptions

COMMON = {"method": ["wu", "octree"], "effort": ["fast", "best"], "seed": [1, 7], "restarts": [2], "tol": [0.01],
    "max_iter": [3], "merge": [2.5], "compare": [True], "threads": [1, 3], "shared": [True]}  # fmt: skip
IMAGE_CHOICES = COMMON | {
    "emit": ["table", "labels"], "format": ["gif", "webp", "json", "gpl"], "space": ["srgb"],
    "dither": ["none", "ordered"],
    "dither_strength": [0.5], "lossy": [0, 70], "bits": ["444"], "lock": ["#000000"], "init": ["#000,#fff,#f00"],
    "map": ["#000,#fff,#f00"], "max_size": ["9k"], "max_error": [9], "skip_if_larger": [True],
    "save_table": ["saved.gpl"], "quality": [60], "width": [20], "fps": [7],
}  # fmt: skip
TABLE_CHOICES = COMMON | {
    "emit": ["labels", "members", "distances"], "format": ["json", "tsv", "jsonl", "parquet", "npy"],
    "scale": ["standard"], "metric": ["cosine"], "exclude": ["b"],
    "weight": ["w"], "columns": ["a,c", "2-3"], "missing": ["1"], "max_error": [9], "skip": [1],
    "save_table": ["saved.json"], "map": ["model.csv"], "lock": ["model.csv"], "init": ["model.csv"],
}  # fmt: skip
IMAGES = [
    MARBLE,
    *(CASES / name for name in ("gama_linear.png", "display_p3.png", "anim.webp", "anim_patches.gif", "cmyk_icc.jpg")),
]


def timeless(records):
    return [{**record, "seconds": 0} for record in records]


@pytest.mark.parametrize("seed", range(30))
def test_the_command_and_the_library_agree_over_random_options(run, seed):
    generator = np.random.default_rng(seed)
    if seed % 3:
        source, choices, reduce = str(IMAGES[seed // 3 % len(IMAGES)]), IMAGE_CHOICES, reduce_image
    else:
        source, choices, reduce = "in.csv", TABLE_CHOICES, reduce_table
        table = pd.DataFrame(blobs(300, 3, 4, seed)[0].round(2), columns=list("abc")).assign(
            w=np.arange(300) % 4, note="n"
        )
        table.mask(generator.random(table.shape) < 0.02).to_csv(source, index=False)
        reduce_table(source, 2, columns="a-c").save("model.csv")
    names = generator.choice(list(choices), 3, replace=False).tolist()
    options = {"k": int(generator.integers(4, 30))} | {
        name: choices[name][generator.integers(len(choices[name]))] for name in names
    }
    flags = [f"--{name.replace('_', '-')}" + f"={value}" * (value is not True) for name, value in options.items()]
    arguments = [source, f"-k{options['k']}", *flags[1:], "-o", "-", "--report", "report.jsonl", "-f", "-q"]
    try:
        result = reduce(source, **options)
    except QuantizeError as error:
        assert run(*arguments, status=2 if isinstance(error, OptionError) else 1).err.count("\n") == 1
        return
    saved = {path: path.read_bytes() for path in Path().glob("saved.*")}
    done = run(*arguments)
    assert done.stdout == result.data and saved == {path: path.read_bytes() for path in Path().glob("saved.*")}
    assert [line.split(": ", 2)[2] for line in done.err.splitlines() if line.startswith("quantize: ")] == result.notices
    assert timeless(map(json.loads, Path("report.jsonl").read_text().splitlines())) == timeless(result.report)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "path",
    sorted(path for path in CASES.iterdir() if path.suffix in (".png", ".jpg", ".tif", ".gif", ".webp")),
    ids=lambda path: path.name,
)
def test_a_pillow_image_gives_what_its_file_does_every_time(path, request):
    try:
        image = Image.open(path)
        request.addfinalizer(image.close)
        expected = reduce_image(path, 16, max_pixels=10**6)
    except OSError, QuantizeError:
        with pytest.raises(QuantizeError):
            reduce_image(path.read_bytes(), 16, max_pixels=10**6)
        return
    for source in (image, image, path.read_bytes(), io.BytesIO(path.read_bytes())):
        assert reduce_image(source, 16).data == expected.data
    assert palettize(image, 16).tobytes() == palettize(image, 16).tobytes() == palettize(path, 16).tobytes()
    if expected.n_frames == 1:
        assert palettize(image, 16).tobytes() == expected.image.tobytes() == opened(expected.data).tobytes()


def test_locked_colors_mean_srgb_in_the_library_too():
    for image in (opened(CASES / "gama_linear.png"), opened(CASES / "gama_linear.png").copy()):
        assert np.unique(rgba(palettize(image, lock="#000000"))[..., 0]).tolist() == [137, 188, 225]
        assert fit_palette(image)[:, 0].tolist() == [137, 188, 225]


def test_arrays_and_changed_images_are_taken_as_they_are():
    pixels = np.asarray(small_photo())
    expected = reduce_image(small_photo(), 16).data
    for array in (pixels, pixels / 255, pixels.astype(np.uint16) * 257, pixels.astype(int), np.asfortranarray(pixels)):
        assert reduce_image(array, 16).data == expected
    image = Image.open(PHOTO)
    image.paste((0, 255, 0), (0, 0, 99, 99))
    assert rgba(palettize(image))[5, 5].tolist() == [0, 255, 0, 255]


def test_a_list_of_frames_is_an_animation():
    stills = [small_photo().rotate(angle) for angle in (0, 90, 180)]
    stills[1].info["duration"] = 250
    for source in ([stills[0], stills[1], encoded(stills[2], "PNG")], iter(stills)):
        picture = reduce_image(source, format="gif")
        pixels, durations = frames(picture.data)
        assert durations == (100, 250, 100) and np.abs(pixels[1].astype(int) - rgba(stills[1])).mean() < 4
        assert picture.image.n_frames == 3
    assert reduce_image(np.array(stills)).n_frames == 3
    with pytest.raises(QuantizeError, match="frame 2 is 9 x 9"):
        reduce_image([stills[0], Image.new("RGB", (9, 9))])


def test_palettize_takes_an_animations_current_frame():
    image = Image.open(CASES / "anim.webp")
    image.seek(1)
    np.testing.assert_array_equal(rgba(palettize(image)), decode(CASES / "anim.webp")[1])
    assert image.tell() == 1


def test_what_palettize_returns_saves_rightly_as_png_and_as_gif():
    image = palettize(MARBLE, 64)
    np.testing.assert_array_equal(rgba(encoded(image, "PNG")), rgba(image))
    visible = rgba(image)[..., 3] >= 128
    for data in (encoded(image, "GIF"), encoded(image, "GIF", save_all=True, append_images=[palettize(MARBLE, 8)])):
        np.testing.assert_array_equal(rgba(data)[..., 3], 255 * visible)
        np.testing.assert_array_equal(rgba(data)[visible, :3], rgba(image)[visible, :3])
    linear = palettize(CASES / "gama_linear.png")
    assert opened(encoded(linear, "PNG")).info["gamma"] == 1 and rgba(encoded(linear, "GIF")).min() == 137


@pytest.mark.parametrize("name", ["out.png", "out.gif", "out.gpl", "out.raw", "out"])
def test_a_picture_saves_what_the_command_writes_to_that_name(run, name):
    run(MARBLE, "-k", 9, "-o", name)
    reduce_image(MARBLE, 9).save(f"again-{name}")
    assert Path(name).read_bytes() == Path(f"again-{name}").read_bytes()


def test_shared_images_get_the_commands_bytes(run):
    small_photo().save("photo.png")
    run("photo.png", MARBLE, "-k", 12, "--shared", "-o", "out/")
    pictures = reduce_images(["photo.png", MARBLE], 12, shared=True)
    assert [picture.data for picture in pictures] == [
        Path("out", name).read_bytes() for name in ("photo.png", "marble.png")
    ]
    np.testing.assert_array_equal(fit_palette(["photo.png", np.asarray(Image.open(MARBLE))], 12), pictures[0].palette)
    listed = run("photo.png", MARBLE, "-k", 5, "--shared", "--emit", "table").stdout
    assert reduce_images(["photo.png", MARBLE], 5, shared=True, emit="table")[1].data == listed


def test_a_table_gives_the_same_model_in_any_form():
    frame = pd.read_csv(POINTS).assign(id=np.arange(8000), name="p", mixed=[1, "a", "b", "c"] * 2000)
    frame.loc[5, "x"] = np.nan
    expected = reduce_table(frame.to_csv(index=False).encode(), 5)
    assert expected.names == ("x", "y") and expected.labels[5] == -1 and expected.n_rows == 7999
    plain = frame.drop(columns="mixed")
    for source in (
        frame,
        frame.convert_dtypes(),
        pyarrow.table(plain),
        plain.to_dict("list"),
        plain.to_records(index=False),
    ):
        model = reduce_table(source, 5)
        assert model.data == expected.data and model.labels.tolist() == expected.labels.tolist()
        assert expected.predict(source).tolist() == expected.labels.tolist()
    np.testing.assert_array_equal(reduce_table(frame[["x", "y"]].to_numpy(), 5).centers, expected.centers)
    assert reduce_table([frame[:100], frame[100:][["y", "x"]]], 5).labels.tolist() == expected.labels.tolist()


def test_a_dataframes_column_of_numbers_is_not_dropped_for_a_stray_word():
    frame = pd.DataFrame({"x": ["1", "1,200.5", "n.d.", None], "y": [1, 2, 3, 4]})
    with pytest.raises(QuantizeError, match=r"row 3, column x: 'n\.d\.' is not a number"):
        reduce_table(frame, 1)
    assert reduce_table(frame, 2, missing="n.d.", columns="x,y").centers.tolist() == [[1, 1], [1200.5, 2]]


def test_predict_matches_a_dataframes_columns_by_name(tmp_path):
    frame = pd.read_csv(POINTS)
    result, model = kmeans(frame, 5), reduce_table(frame, 5)
    quantize.save_table(result, tmp_path / "saved.csv")
    shuffled = frame.assign(other=1.0)[["other", "y", "x"]]
    for fitted, labels in (
        (result, result.labels),
        (model, model.labels),
        (quantize.load_table(tmp_path / "saved.csv"), result.labels),
    ):
        assert fitted.predict(shuffled).tolist() == fitted.predict(frame.to_numpy()).tolist() == labels.tolist()
        with pytest.raises(QuantizeError, match="no column named y"):
            fitted.predict(frame.rename(columns={"y": "z"}))
    np.testing.assert_array_equal(sorted(result.centers.tolist()), model.centers)


def test_a_model_saves_its_table_or_its_labeled_rows(tmp_path):
    reduce_table(FOUR.encode(), 2).save(tmp_path / "table.csv")
    reduce_table(FOUR.encode(), 2, emit="labels").save(tmp_path / "rows.tsv")
    assert (tmp_path / "table.csv").read_bytes() == FOUR_TABLE
    assert (tmp_path / "rows.tsv").read_text().startswith("x\ty\tcluster\n0\t0\t0\n")


def test_numpy_numbers_work_wherever_pythons_do():
    numpy = {
        "seed": np.int64(3),
        "restarts": np.uint8(2),
        "threads": np.int16(2),
        "max_iter": np.int32(50),
        "tol": np.float32(0.5),
    }
    python, rows = {name: value.item() for name, value in numpy.items()}, blobs(300, 2, 5)[0]
    assert kmeans(rows, np.uint8(200), **numpy).sse == kmeans(rows, 200, **python).sse
    assert reduce_table(rows, np.int64(4), columns=np.array([2, 1]), **numpy).names == ("x2", "x1")
    picture = reduce_image(
        MARBLE, np.uint8(255), lossy=np.int8(100), bits=np.int64(565), max_size=np.int64(10**6), **numpy
    )
    assert picture.data == reduce_image(MARBLE, 255, lossy=100, bits="565", max_size="1M", **python).data


WRONG = [None, object(), "nonsense", -1.5, 1e400, [], [[None]], {}, b"\xff\0", 2 + 1j, np.zeros((2, 2, 2, 5, 7, 1))]


@pytest.mark.parametrize("value", WRONG, ids=lambda value: type(value).__name__)
def test_a_wrong_argument_raises_our_error(value, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for function in (
        reduce_image,
        reduce_images,
        palettize,
        fit_palette,
        reduce_table,
        quantize.load_table,
        quantize.as_palette,
    ):
        with pytest.raises(QuantizeError):
            function(value, *[2] * (function is reduce_table))
    harmless = ("save_table", "report", "plot", "scheduler", "missing", "exclude") if value is not None else ()
    for function, source, kind in ((reduce_image, MARBLE, ImageOptions), (reduce_table, POINTS, TableOptions)):
        for name in [*kind.declarations(), "no_such_option"] * (value is not None):
            if name not in harmless and not (name in ("map", "lock", "init") and value is WRONG[3]):
                with pytest.raises(QuantizeError):
                    function(source, **{"k": 2, name: value})


def test_an_option_error_carries_its_field():
    with pytest.raises(OptionError) as raised:
        reduce_image(MARBLE, max_size=100, max_error=3)
    assert (raised.value.field, raised.value.others) == ("max_size", ("max_error",))
    assert raised.value.message(str.upper).startswith("MAX_SIZE ") and str(raised.value).endswith(" max_error")


def test_the_library_prints_nothing_and_changes_no_state_of_the_process(tmp_path):
    program = f"""
import csv, gc, logging, os, signal, warnings, matplotlib, threadpoolctl, numpy, pyarrow.csv, quantize
from PIL import Image, PngImagePlugin
def state():
    return [csv.field_size_limit(), Image.MAX_IMAGE_PIXELS, PngImagePlugin.MAX_TEXT_CHUNK,
        gc.isenabled(), logging.root.manager.disable, dict(os.environ), signal.getsignal(2), numpy.geterr(),
        dict.copy(matplotlib.rcParams), [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]]
Image.MAX_IMAGE_PIXELS = 256  # the TIFF's pixels, and far fewer than the PNG's
before = state()
quantize.reduce_image({str(MARBLE)!r}, plot="image.png")
quantize.reduce_image({str(CASES / "rgb16.tif")!r})
quantize.reduce_table(b'n,x\\n"a,b",1\\n"c",2\\n', 2, plot="table.png")
quantize.kmeans(numpy.eye(40), 3)
assert state() == before
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"") and len(list(tmp_path.iterdir())) == 2
