"""Every command in the usage page and the recipes runs, in order, as a reader would type it."""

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

DOCS = TESTS.parent / "docs"


@pytest.fixture
def readers_folder(run):
    shutil.copytree(SAMPLES, "samples")
    for folder in ("assets/icons", "sprites"):
        Path(folder).mkdir(parents=True)
        shutil.copy(MARBLE, folder)
        small_photo().save(f"{folder}/face.png")
    small_photo().save("image.png")
    shutil.copy(MARBLE, "logo.png")
    stills = [small_photo().rotate(angle) for angle in (0, 5, 10)]
    Path("clip.mp4").write_bytes(video(stills))
    Path("frames").mkdir()
    for number, still in enumerate(stills):
        still.save(f"frames/f{number}.png")
    shutil.copy(CASES / "anim.webp", "clip.webp")
    for name in ("points", "big", "train", "new"):
        shutil.copy(POINTS, f"{name}.csv")
    np.save("vectors.npy", blobs(500, 48, 20)[0].astype(np.float32))
    scipy.sparse.save_npz("tfidf.npz", scipy.sparse.random(100, 900, 0.02, "csr"))
    frame = pd.DataFrame(blobs(200, 2, 3, spread=0.1)[0], columns=["lat", "lon"]).assign(year=2020)
    frame.to_excel("customers.xlsx", index=False)
    frame.to_parquet("days.parquet")
    frame.to_json("stops.jsonl", orient="records", lines=True)


@pytest.mark.parametrize("page", ["usage.md", "recipes.md", "animation.md"])
def test_the_commands_run(readers_folder, page):
    script = "".join(re.findall(r"```sh\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL))
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-euo", "pipefail", "-c", script], capture_output=True, env=environment)
    assert script.count("quantize ") >= 4 and done.returncode == 0, done.stderr.decode()
    assert page == "animation.md" or (b"cluster,x,y,count" in done.stdout and b"cluster,hex" in done.stdout)


def test_the_library_page_is_true(readers_folder):
    text = (DOCS / "library.md").read_text(encoding="utf-8").replace("```", "")
    outcome = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(text, {}, "library.md", None, 0))
    assert outcome.attempted > 10 and not outcome.failed
