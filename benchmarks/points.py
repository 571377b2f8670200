"""`kmeans` against scikit-learn, scikit-learn-intelex and faiss."""

from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import faiss
import numpy as np
import sklearn.cluster

import quantize
from benchmarks.common import duration, mixture, row, table, timed

# Fränti and Sieranoja's sets: k, and the lowest SSE reached from their published labels.
REFERENCES = {
    "s1": (15, 8.917616e12), "s2": (15, 1.327919e13), "s3": (15, 1.688957e13), "s4": (15, 1.570314e13),
    "a1": (20, 1.214626e10), "a2": (35, 2.028674e10), "a3": (50, 2.893742e10), "birch1": (100, 9.277286e13),
    "unbalance": (8, 2.144921e11),
}  # fmt: skip


def sse(points: np.ndarray, centers: np.ndarray) -> float:
    """In float64, by scikit-learn's nearest centers, so that it owes nothing to our kernels."""
    points, centers = points.astype(float), centers.astype(float)
    middle = np.median(points[:1000], axis=0)
    labels = sklearn.metrics.pairwise_distances_argmin(points - middle, centers - middle)
    return float(((points - centers[labels]) ** 2).sum())


def faiss_centers(points: np.ndarray, k: int, seed: int, spherical: bool = False) -> np.ndarray:
    rows = np.ascontiguousarray(points, np.float32)
    model = faiss.Kmeans(rows.shape[1], k, seed=seed, min_points_per_centroid=1, spherical=spherical)
    model.train(rows)
    model.index.search(rows, 1)
    return model.centroids


def tables(folder: Path) -> Iterator[tuple[str, np.ndarray]]:
    for path in sorted(folder.rglob("*")):
        if {".csv", ".tsv", ".txt", ".npy"} & set(path.suffixes) and path.parent.name != "vectors":
            commas = ".csv" in path.suffixes
            rows = np.load(path) if path.suffix == ".npy" else np.loadtxt(path, delimiter="," if commas else None)
            yield path.name.partition(".")[0], rows


def embeddings(count: int, width: int) -> np.ndarray:
    chance = np.random.default_rng(7)
    return (mixture(count, 32) @ chance.normal(size=(32, width)) + chance.normal(0, 2, (count, width))).astype(
        np.float32
    )


def jobs(found: dict[str, np.ndarray]) -> Iterator[tuple[str, np.ndarray, int]]:
    chance = np.random.default_rng(2027)
    for name, points in found.items():
        if len(points) >= 100_000:
            yield name, points, REFERENCES.get(name, (50,))[0]
    for count, width, ks in (
        (1_000_000, 1, [16]),
        (100_000, 2, [2, 16, 4096]),
        (1_000_000, 3, [2, 16]),
        (200_000, 4, [256]),
        (200_000, 16, [2, 16, 256]),
        (100_000, 128, [64]),
    ):
        yield from (("clustered", mixture(count, width), k) for k in ks)
    for count, width, k in ((300_000, 2, 16), (100_000, 3, 256), (100_000, 32, 16), (100_000, 8, 4096)):
        yield "uniform noise", chance.random((count, width)), k
    yield "duplicates", chance.normal(size=(4000, 3))[chance.zipf(1.2, 300_000) % 4000], 64
    yield "heavy tails", chance.standard_t(1.5, (200_000, 12)), 64
    yield "embeddings, float32", embeddings(100_000, 768), 16
    yield "embeddings, float32", embeddings(100_000, 384), 256


def run(folder: Path) -> None:
    found = dict(tables(folder))
    _references(found)
    peers = {"scikit-learn": sklearn.cluster.KMeans}
    if find_spec("sklearnex"):
        import sklearnex.cluster

        peers["intelex"] = sklearnex.cluster.KMeans
    table(
        "`kmeans`: speed and SSE, against each peer",
        "data",
        "n x d",
        "k",
        "time",
        *peers,
        "`fast`",
        "`fast` against faiss",
    )
    for name, points, k in jobs(found):

        def measure(fit, points=points):
            time, results = timed(fit)
            return time, np.mean([sse(points, centers) for centers in results])

        ours, fast = (
            measure(
                lambda seed, effort=effort, points=points, k=k: (
                    quantize.kmeans(points, k, seed=seed, effort=effort).centers
                )
            )
            for effort in ("default", "fast")
        )
        theirs = [
            measure(lambda seed, peer=peer, points=points, k=k: peer(k, random_state=seed).fit(points).cluster_centers_)
            for peer in peers.values()
        ]
        other = measure(lambda seed, points=points, k=k: faiss_centers(points, k, seed))
        ratios = [
            f"{peer[0] / mine[0]:.1f}x, {mine[1] / peer[1]:.4f}"
            for mine, peer in [*((ours, peer) for peer in theirs), (fast, other)]
        ]
        row(
            name,
            f"{len(points):,} x {points.shape[1]}",
            k,
            duration(ours[0]),
            *ratios[:-1],
            duration(fast[0]),
            ratios[-1],
        )


def _references(found: dict[str, np.ndarray]) -> None:
    table(
        "The 2-D reference sets",
        "set",
        "worst of 10 seeds, above the reference SSE",
        "SSE from the same `init`, off scikit-learn's by",
    )
    for name in sorted(found.keys() & REFERENCES.keys()):
        points, (k, reference) = found[name], REFERENCES[name]
        worst = max(quantize.kmeans(points, k, seed=seed).sse for seed in range(10))
        start = points[np.random.default_rng(0).choice(len(points), k, replace=False)]
        theirs = sklearn.cluster.KMeans(k, init=start, tol=0, max_iter=1000).fit(points).inertia_
        row(
            name,
            f"{worst / reference - 1:.4%}",
            f"{abs(quantize.kmeans(points, init=start, tol=0, max_iter=1000).sse / theirs - 1):.0e}",
        )
