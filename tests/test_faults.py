"""The files in faults/, through the real command."""

import json

import numpy as np
import pytest
from helpers import FAULTS, assert_stripes, frames, numbers, opened, palette, rgba, rows

EXPECTED = json.loads((FAULTS / "expected.json").read_text(encoding="utf-8"))
REFUSED = {"bmp1555.bmp": "alpha mask", "xcode.png": "CgBI", "five_pngs.stream": "in a row"}


def border(pixels):
    return np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])


@pytest.mark.parametrize("case", EXPECTED, ids=lambda case: case["file"])
def test_the_result_is_right(run, refused, case):
    source, checked = FAULTS / case["file"], {"file", "args", "expected", "tol", "may_refuse", "says"}
    arguments = [source, *(FAULTS / word if word.endswith(".txt") else word for word in case["args"]), "-o", "-"]
    if case.get("refuse") or case["file"] in REFUSED:
        assert REFUSED.get(case["file"], case.get("says")) in refused(*arguments)
        return
    data = run(*arguments).stdout
    checks = {
        "columns": lambda names: rows(data)[0] == ["cluster", *names, "count", "error"],
        "centers": lambda centers: np.allclose(numbers(data)[0], centers, rtol=1e-12),
        "stripes": lambda stripes: assert_stripes(rgba(data), stripes, case.get("tol", 1)) is None,
        "size": lambda size: list(opened(data).size) == size,
        "frames": lambda count: opened(data).n_frames == count,
        "clear": lambda counts: [(frame[..., 3] == 0).sum() for frame in next(frames(data))] == counts,
        "max_bytes": lambda size: len(data) <= size and np.array_equal(next(frames(data)), next(frames(source))),
        "exact_border": lambda _: np.array_equal(border(rgba(data)), border(rgba(source))),
        "same_indices": lambda _: (
            opened(data).tobytes() == opened(source).tobytes() and np.array_equal(palette(data), palette(source))
        ),
    }
    assert set(case) - checked
    for key in set(case) - checked:
        assert checks[key](case[key]), key


def test_a_code_is_missing_or_a_value_as_the_user_says(run):
    assert numbers(run(FAULTS / "sentinel.csv", "-k", 2, "--missing", "-9999").stdout)[0].tolist() == [
        [2, 11],
        [102, 51],
    ]
    assert numbers(run(FAULTS / "sentinel.csv", "-k", 2, "--missing", "").stdout)[0][0].tolist() == [-9999, 11]


def test_a_small_table_above_the_real_one_is_a_title(run):
    assert run(FAULTS / "site_block.csv", "-k", 2).stdout == b"cluster,sun,air,count,error\n0,2,11,2,4\n1,102,51,2,4\n"
