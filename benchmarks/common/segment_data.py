"""Tables of customers with planted segments, and what a careful analyst does with one in pandas and scikit-learn."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans


class Planted(NamedTuple):
    """A table, and the segment that each of its rows was drawn from."""

    frame: pd.DataFrame
    segments: np.ndarray
    k: int


def planted_table(seed: int, n_rows: int = 3000, clarity: float = 1) -> Planted:
    """Return a table whose seed decides its segments, its columns, how well those part them, and its share of gaps.

    A column's name begins with its kind. About one in four has nothing to do with the segments. A higher
    `clarity` parts the segments more.
    """
    rng = np.random.default_rng(seed)
    k = int(rng.integers(3, 8))
    segments = rng.choice(k, n_rows, p=rng.dirichlet(np.full(k, 6)))
    separation = clarity * rng.uniform(1, 2.5)

    def draw_normal() -> np.ndarray:
        means = rng.normal(0, separation, k) * (rng.random() > 1 / 4)
        return means[segments] + rng.normal(size=n_rows)

    def draw_choice(n_values: int) -> np.ndarray:
        shares = rng.dirichlet(np.full(n_values, 0.5 / clarity), k)
        if rng.random() < 1 / 4:
            shares[:] = rng.dirichlet(np.full(n_values, 3))
        return (rng.random((n_rows, 1)) > shares.cumsum(axis=1)[segments]).sum(axis=1)

    columns = {}
    for number in range(rng.integers(1, 4)):
        columns[f"skewed_{number}"] = np.exp(rng.uniform(3, 9) + rng.uniform(0.3, 0.8) * draw_normal() / clarity).round(
            2
        )
    columns["skewed_count"] = rng.poisson(np.exp(1 + 0.4 * draw_normal() / clarity)).astype(float)
    for number in range(rng.integers(1, 4)):
        columns[f"plain_{number}"] = (50 + 5 * draw_normal()).round(1)
    for number in range(rng.integers(1, 4)):
        columns[f"category_{number}"] = np.char.add("kind ", draw_choice(rng.integers(3, 9)).astype(str))
    for number in range(rng.integers(1, 3)):
        columns[f"flag_{number}"] = pd.array(draw_choice(2) == 1, "boolean")
    frame = pd.DataFrame(columns)
    frame = frame.mask(rng.random(frame.shape) < rng.choice([0, 0.03, 0.1, 0.2]))
    frame.insert(0, "customer", [f"C{number:07}" for number in rng.permutation(n_rows)])
    return Planted(frame, segments, k)


def prepared_numbers(frame: pd.DataFrame) -> pd.DataFrame:
    """Return the amounts with the skewed ones logged, medians in the gaps, and all standardized."""
    numbers = pd.concat([np.log1p(frame.filter(like="skewed")), frame.filter(like="plain")], axis=1)
    numbers = numbers.fillna(numbers.median())
    return (numbers - numbers.mean()) / numbers.std()


def categories(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.filter(regex="category|flag")


def prepared_points(frame: pd.DataFrame) -> np.ndarray:
    one_hot = pd.get_dummies(categories(frame).astype("category"), dtype=float)
    return np.hstack([prepared_numbers(frame), one_hot])


def careful_pipeline(frame: pd.DataFrame, k: int) -> np.ndarray:
    """Return the labels of an analyst who knows each column's kind: one-hot categories, and ten starts of k-means."""
    return KMeans(k, n_init=10, random_state=0).fit_predict(prepared_points(frame))
