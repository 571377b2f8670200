"""The examples in docs/ run, in order, as a reader would type them."""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from helpers import CASES, MARBLE, POINTS, SAMPLES, TESTS, blobs, small_photo, video
from PIL import Image

DOCS = TESTS.parent / "docs"
TABLE_HEADERS = [b"cluster,x,y,count", b"cluster,hex"]  # of a centroid table, and of a palette


@pytest.fixture
def example_files(folder):
    """Fill the test's folder with every file that an example reads."""
    shutil.copytree(SAMPLES, "samples")
    make_stills()
    make_animations()
    make_tables()


def make_stills():
    small_photo().save("image.png")
    shutil.copy(MARBLE, "logo.png")
    for name in ("assets/icons", "sprites"):
        Path(name).mkdir(parents=True)
        shutil.copy(MARBLE, name)
        small_photo().save(f"{name}/face.png")


def make_animations():
    stills = [small_photo().rotate(angle) for angle in (0, 5, 10)]
    Path("clip.mp4").write_bytes(video(stills))
    Path("film.mp4").write_bytes(video(stills * 3, rate=1))
    Path("demo.mov").write_bytes(video([Image.new("RGB", (800, 500))] * 9, rate=1, form="mov", preset="ultrafast"))
    Path("frames").mkdir()
    for number, still in enumerate(stills):
        still.save(f"frames/f{number}.png")
    shutil.copy(CASES / "anim.webp", "clip.webp")


def make_tables():
    for name in ("points", "big", "train", "new"):
        shutil.copy(POINTS, f"{name}.csv")
    vectors, _ = blobs(500, width=48, k=20)
    np.save("vectors.npy", vectors.astype(np.float32))
    scipy.sparse.save_npz("tfidf.npz", scipy.sparse.random(100, 900, density=0.02, format="csr", rng=0))
    places, _ = blobs(200, width=2, k=3, spread=0.1)
    frame = pd.DataFrame(places, columns=["lat", "lon"]).assign(year=2020)
    towns = frame.drop(columns="year").assign(population=np.arange(200))
    towns.to_csv("towns.csv", index=False)
    np.save("cloud.npy", vectors[:, :3])
    frame.to_excel("customers.xlsx", index=False)
    frame.to_parquet("days.parquet")
    frame.to_json("stops.jsonl", orient="records", lines=True)


@pytest.mark.parametrize(
    ("page", "printed"),
    [
        pytest.param("usage.md", TABLE_HEADERS, id="usage.md"),
        pytest.param("recipes.md", TABLE_HEADERS, id="recipes.md"),
        pytest.param("bounds.md", [], id="bounds.md"),
        pytest.param("review.md", [], id="review.md"),
        pytest.param("animation.md", [], id="animation.md"),
    ],
)
def test_the_commands_on_a_page_run(example_files, page, printed):
    text = (DOCS / page).read_text(encoding="utf-8")
    script = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL))
    assert script.count("quantize ") >= 4

    search_path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script],
        capture_output=True,
        env={**os.environ, "PATH": search_path},
    )
    assert done.returncode == 0, done.stderr.decode()
    for header in printed:
        assert header in done.stdout


@pytest.mark.parametrize(("page", "n_examples"), [("library.md", 10), ("segments.md", 5)])
def test_the_python_examples_on_a_page_give_what_it_shows(example_files, page, n_examples):
    text = (DOCS / page).read_text(encoding="utf-8")
    unfenced = text.replace("```", "")  # doctest would take a fence for a line of output
    examples = doctest.DocTestParser().get_doctest(unfenced, globs={}, name=page, filename=None, lineno=0)
    outcome = doctest.DocTestRunner().run(examples)
    assert outcome.attempted > n_examples
    assert outcome.failed == 0
