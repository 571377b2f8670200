"""The library gives the bytes that the command writes."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import CASES, MARBLE, PHOTO, blobs, opened, read_report, rgba, run_command, small_photo

from quantize import OptionError, QuantizeError, fit_palette, palettize, reduce_image, reduce_images, reduce_table

shares_runs = pytest.mark.xdist_group(__name__)  # one worker makes the run that several tests look at

# The values that a random run may give each option.
COMMON_CHOICES = {
    "method": ["wu", "octree"],
    "effort": ["fast", "best"],
    "seed": [1, 7],
    "restarts": [2],
    "tol": [0.01],
    "max_iter": [3],
    "merge": [2.5],
    "compare": [True],
    "threads": [1, 3],
    "shared": [True],
}
IMAGE_CHOICES = COMMON_CHOICES | {
    "emit": ["table", "labels"],
    "format": ["gif", "webp", "json", "gpl"],
    "space": ["srgb"],
    "dither": ["none", "ordered"],
    "dither_strength": [0.5],
    "lossy": [0, 70],
    "bits": ["444"],
    "lock": ["#000000"],
    "init": ["#000,#fff,#f00"],
    "map": ["#000,#fff,#f00"],
    "max_size": ["9k"],
    "max_error": [9],
    "skip_if_larger": [True],
    "save_table": ["saved.gpl"],
    "quality": [60],
    "width": [20],
    "fps": [7],
}
TABLE_CHOICES = COMMON_CHOICES | {
    "emit": ["labels", "members", "distances"],
    "format": ["json", "tsv", "jsonl", "parquet", "npy"],
    "scale": ["standard"],
    "metric": ["cosine"],
    "exclude": ["b"],
    "weight": ["w"],
    "columns": ["a,c", "2-3"],
    "missing": ["1"],
    "max_error": [9],
    "sizes": ["equal", "1-40"],
    "radius": [9],
    "skip": [1],
    "save_table": ["saved.json"],
    "map": ["model.csv"],
    "lock": ["model.csv"],
    "init": ["model.csv"],
}
IMAGES = [
    MARBLE,
    CASES / "gama_linear.png",
    CASES / "display_p3.png",
    CASES / "anim.webp",
    CASES / "anim_patches.gif",
    CASES / "cmyk_icc.jpg",
]


def random_options(generator, choices):
    """Return a k and three other options. They need not go together."""
    names = generator.choice(list(choices), 3, replace=False).tolist()
    options = {"k": int(generator.integers(4, 30))}
    for name in names:
        values = choices[name]
        options[name] = values[generator.integers(len(values))]
    return options


def as_flag(name, value):
    """Return the command's argument for one of the library's keywords."""
    if name == "k":
        return f"-k{value}"
    flag = "--" + name.replace("_", "-")
    return flag if value is True else f"{flag}={value}"


def take_saved_tables():
    """Return the files that `save_table` wrote, and remove them, so that the next run has to write its own."""
    saved = {path: path.read_bytes() for path in Path().glob("saved.*")}
    for path in saved:
        path.unlink()
    return saved


def notices_in(stderr):
    """Return the text of each line that has the form `quantize: FILE: TEXT`."""
    return [line.split(": ", 2)[2] for line in stderr.splitlines() if line.startswith("quantize: ")]


def without_times(records):
    return [{**record, "seconds": 0} for record in records]


def assert_command_agrees(reduce, source, options):
    """Check that the command gives all that a library function does, or refuses what it refuses."""
    flags = [as_flag(name, value) for name, value in options.items()]
    arguments = [source, *flags, "-o", "-", "--report", "report.jsonl", "-f", "-q"]
    try:
        result = reduce(source, **options)
    except QuantizeError as error:
        status = 2 if isinstance(error, OptionError) else 1
        assert run_command(*arguments, status=status).err.count("\n") == 1
        return
    saved_by_library = take_saved_tables()
    done = run_command(*arguments)
    assert done.stdout == result.data
    assert take_saved_tables() == saved_by_library
    assert notices_in(done.err) == result.notices
    assert without_times(read_report("report.jsonl")) == without_times(result.report)


@pytest.mark.parametrize("seed", [seed for seed in range(30) if seed % 3 != 0])
def test_an_image_comes_out_the_same_under_random_options(folder, seed):
    source = IMAGES[seed // 3 % len(IMAGES)]
    options = random_options(np.random.default_rng(seed), IMAGE_CHOICES)
    assert_command_agrees(reduce_image, str(source), options)


@pytest.mark.parametrize("seed", range(0, 30, 3))
def test_a_table_comes_out_the_same_under_random_options(folder, seed):
    generator = np.random.default_rng(seed)
    points, _ = blobs(300, width=3, k=4, seed=seed)
    table = pd.DataFrame(points.round(2), columns=["a", "b", "c"]).assign(w=np.arange(300) % 4, note="n")
    is_missing = generator.random(table.shape) < 0.02
    table.mask(is_missing).to_csv("in.csv", index=False)
    reduce_table("in.csv", 2, columns="a-c").save("model.csv")
    assert_command_agrees(reduce_table, "in.csv", random_options(generator, TABLE_CHOICES))


@pytest.mark.parametrize("name", ["out.png", "out.gif", "out.gpl", "out.raw", "out"])
def test_a_picture_saves_what_the_command_writes_to_that_name(run, name):
    run(MARBLE, "-k", 9, "-o", name)
    reduce_image(MARBLE, 9).save(f"again-{name}")
    assert Path(name).read_bytes() == Path(f"again-{name}").read_bytes()


@pytest.fixture(scope="module")
def written_photo(in_new_folder):
    """Return the file that the command writes beside the photo, with the default options, on one thread."""
    with in_new_folder():
        shutil.copy(PHOTO, "image.png")
        assert run_command("image.png", "--threads", 1).stdout == b""
        return Path("image-q.png").read_bytes()


@shares_runs
def test_palettize_gives_the_commands_pixels(written_photo):
    np.testing.assert_array_equal(rgba(palettize(opened(PHOTO))), rgba(written_photo))


@shares_runs
def test_a_pipe_on_three_threads_gives_what_a_file_on_one_does(run, written_photo):
    assert run("--threads", 3, stdin=PHOTO.read_bytes()).stdout == written_photo


@shares_runs
def test_the_command_keeps_the_pixels_of_its_own_result(run, written_photo):
    Path("once.png").write_bytes(written_photo)
    np.testing.assert_array_equal(rgba(run("once.png", "-o", "-").stdout), rgba(written_photo))


@pytest.fixture
def two_images(folder):
    small_photo().save("photo.png")
    return ["photo.png", MARBLE]


def test_shared_images_get_the_commands_bytes(run, two_images):
    run(*two_images, "-k", 12, "--shared", "-o", "out/")
    photo, marble = reduce_images(two_images, 12, shared=True)
    assert photo.data == Path("out/photo.png").read_bytes()
    assert marble.data == Path("out/marble.png").read_bytes()


def test_shared_images_get_the_commands_table(run, two_images):
    _, marble = reduce_images(two_images, 5, shared=True, emit="table")
    assert marble.data == run(*two_images, "-k", 5, "--shared", "--emit", "table").stdout


def test_fit_palette_gives_the_shared_palette_whatever_the_kind_of_source(two_images):
    photo, _ = reduce_images(two_images, 12, shared=True)
    np.testing.assert_array_equal(fit_palette(["photo.png", np.asarray(opened(MARBLE))], 12), photo.palette)
