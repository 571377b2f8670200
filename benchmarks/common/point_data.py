"""Sets of points, generated or read from the folder of test data, and the error of a clustering."""

from pathlib import Path

import numpy as np
lazy import pyarrow.csv
lazy from sklearn.metrics import pairwise_distances_argmin

N_GAUSSIANS = 40
EMBEDDING_RANK = 32
TABLE_SUFFIXES = {".csv", ".tsv", ".txt", ".npy"}
MEDIAN_ROWS = 1000


def mixture(count: int, width: int) -> np.ndarray:
    """Return (count, width) points from overlapping Gaussians of unequal size."""
    generator = np.random.default_rng(0)
    shares = generator.dirichlet(np.full(N_GAUSSIANS, 2.0))
    labels = generator.choice(N_GAUSSIANS, count, p=shares)
    centers = generator.normal(size=(N_GAUSSIANS, width))
    spread = 0.25 if width <= 4 else 0.6
    return centers[labels] + generator.normal(0, spread, (count, width))


def embeddings(count: int, width: int) -> np.ndarray:
    """Return (count, width) float32 points that are a mixture in a few directions, plus noise in all."""
    generator = np.random.default_rng(7)
    points = mixture(count, EMBEDDING_RANK) @ generator.normal(size=(EMBEDDING_RANK, width))
    points += generator.normal(0, 2, (count, width))
    return points.astype(np.float32)


def read_tables(folder: Path) -> dict[str, np.ndarray]:
    """Return the tables under a folder by their names, except for those in `vectors`."""
    tables = {}
    for path in sorted(folder.rglob("*")):
        if TABLE_SUFFIXES.isdisjoint(path.suffixes) or path.parent.name == "vectors":
            continue
        name, _, _ = path.name.partition(".")
        if path.suffix == ".npy":
            tables[name] = np.load(path)
        else:
            tables[name] = np.loadtxt(path, delimiter="," if ".csv" in path.suffixes else None)
    return tables


def write_csv(path: str, points: np.ndarray) -> None:
    columns = {f"c{place}": column for place, column in enumerate(points.round(6).T)}
    pyarrow.csv.write_csv(pyarrow.table(columns), path)


def shape_of(points: np.ndarray) -> str:
    count, width = points.shape
    return f"{count:,} x {width}"


def sse(points: np.ndarray, centers: np.ndarray) -> float:
    """Return the sum of squared errors, in float64 and by scikit-learn's labels, so that it owes nothing to us."""
    points = points.astype(float)
    centers = centers.astype(float)
    middle = np.median(points[:MEDIAN_ROWS], axis=0)
    labels = pairwise_distances_argmin(points - middle, centers - middle)
    return float(((points - centers[labels]) ** 2).sum())
