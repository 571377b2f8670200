"""`kmeans` against scikit-learn, scikit-learn-intelex and faiss."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import faiss
import numpy as np
from sklearn.cluster import KMeans

import quantize
from benchmarks.common.point_data import embeddings, mixture, read_tables, shape_of, sse
from benchmarks.common.report import duration, print_row, speedup, start_table
from benchmarks.common.timing import PEER_PYTHON, REPEATS, SLOW_SECONDS, peer_script, run_command, time_seeded

MIN_TIMED_ROWS = 100_000  # of a table in the folder
USUAL_K = 50  # for such a table, unless it is a reference set
N_REFERENCE_SEEDS = 10


class Reference(NamedTuple):
    """What is known of a published set of points."""

    k: int
    sse: float  # the lowest that is reached from the published labels


# Fränti and Sieranoja's sets.
REFERENCES = {
    "s1": Reference(k=15, sse=8.917616e12),
    "s2": Reference(k=15, sse=1.327919e13),
    "s3": Reference(k=15, sse=1.688957e13),
    "s4": Reference(k=15, sse=1.570314e13),
    "a1": Reference(k=20, sse=1.214626e10),
    "a2": Reference(k=35, sse=2.028674e10),
    "a3": Reference(k=50, sse=2.893742e10),
    "birch1": Reference(k=100, sse=9.277286e13),
    "unbalance": Reference(k=8, sse=2.144921e11),
}

# Generated points: the values of k for each (n, d).
CLUSTERED_KS = {
    (1_000_000, 1): [16],
    (100_000, 2): [2, 16, 1024],
    (1_000_000, 3): [16],
    (200_000, 4): [256],
    (200_000, 16): [2, 16, 256],
    (100_000, 128): [64],
}
UNIFORM_K = {(300_000, 2): 16, (100_000, 3): 256, (100_000, 32): 16, (100_000, 8): 1024}


class Job(NamedTuple):
    """One line of the table."""

    name: str
    points: np.ndarray
    k: int


class Outcome(NamedTuple):
    """How one tool did on one job."""

    seconds: float
    sse: float  # the mean over the seeds

    def against(self, peer: Outcome) -> str:
        """Return our speed and our SSE, as multiples of the peer's."""
        return f"{speedup(self.seconds, peer.seconds)}, {self.sse / peer.sse:.4f}"


def run(folder: Path) -> None:
    """Print the errors on the reference sets, and then the speed and the error on each job."""
    tables = read_tables(folder)
    _reference_sets(tables)

    headings = ["data", "n x d", "k", "time", "scikit-learn", "intelex", "`fast`", "`fast` against faiss"]
    start_table("`kmeans`: speed and SSE, against each peer", *headings)

    for job in _jobs(tables):
        default = _measure(job, partial(_our_centers, effort="default"))
        fast = _measure(job, partial(_our_centers, effort="fast"))
        by_scikit_learn = _measure(job, _scikit_learn_centers)
        by_intelex = _measure_intelex(job, n_seeds=REPEATS if by_scikit_learn.seconds < SLOW_SECONDS else 1)
        by_faiss = _measure(job, faiss_centers)
        print_row(
            job.name,
            shape_of(job.points),
            job.k,
            duration(default.seconds),
            default.against(by_scikit_learn),
            default.against(by_intelex),
            duration(fast.seconds),
            fast.against(by_faiss),
        )


def faiss_centers(points: np.ndarray, k: int, seed: int, *, spherical: bool = False) -> np.ndarray:
    rows = np.ascontiguousarray(points, np.float32)
    model = faiss.Kmeans(rows.shape[1], k, seed=seed, min_points_per_centroid=1, spherical=spherical)
    model.train(rows)
    model.index.search(rows, 1)  # the others label every point too
    return model.centroids


def _our_centers(points: np.ndarray, k: int, seed: int, *, effort: str) -> np.ndarray:
    return quantize.kmeans(points, k, seed=seed, effort=effort).centers


def _scikit_learn_centers(points: np.ndarray, k: int, seed: int) -> np.ndarray:
    return KMeans(k, random_state=seed).fit(points).cluster_centers_


def _measure_intelex(job: Job, n_seeds: int) -> Outcome:
    """Time and score Intel's build of scikit-learn, which has none for our Python."""
    np.save("points.npy", job.points)
    output = run_command(*peer_script("intelex_kmeans", PEER_PYTHON), "points.npy", job.k, n_seeds)
    return Outcome(float(output.split()[-1]), fmean(sse(job.points, centers) for centers in np.load("centers.npy")))


def _measure(job: Job, find_centers: Callable[[np.ndarray, int, int], np.ndarray]) -> Outcome:
    """Time and score `find_centers(points, k, seed)`."""
    timing = time_seeded(partial(find_centers, job.points, job.k))
    return Outcome(timing.seconds, fmean(sse(job.points, centers) for centers in timing.results))


def _jobs(tables: dict[str, np.ndarray]) -> Iterator[Job]:
    """Yield the large tables, and then generated points, which are made one set at a time."""
    for name, points in tables.items():
        if len(points) >= MIN_TIMED_ROWS:
            yield Job(name, points, k=REFERENCES[name].k if name in REFERENCES else USUAL_K)
    for shape, ks in CLUSTERED_KS.items():
        points = mixture(*shape)
        for k in ks:
            yield Job("clustered", points, k)

    generator = np.random.default_rng(2027)
    for shape, k in UNIFORM_K.items():
        yield Job("uniform noise", generator.random(shape), k)
    distinct = generator.normal(size=(4000, 3))
    picks = generator.zipf(1.2, 300_000) % len(distinct)
    yield Job("duplicates", distinct[picks], k=64)
    yield Job("heavy tails", generator.standard_t(1.5, (200_000, 12)), k=64)
    yield Job("embeddings, float32", embeddings(100_000, 768), k=16)
    yield Job("embeddings, float32", embeddings(100_000, 384), k=256)


def _reference_sets(tables: dict[str, np.ndarray]) -> None:
    start_table(
        "The 2-D reference sets",
        "set",
        f"worst of {N_REFERENCE_SEEDS} seeds, above the reference SSE",
        "SSE from the same `init`, off scikit-learn's by",
    )
    for name in sorted(tables.keys() & REFERENCES.keys()):
        points = tables[name]
        k, best_sse = REFERENCES[name]
        worst_sse = max(quantize.kmeans(points, k, seed=seed).sse for seed in range(N_REFERENCE_SEEDS))

        init = points[np.random.default_rng(0).choice(len(points), k, replace=False)]
        their_sse = KMeans(k, init=init, tol=0, max_iter=1000).fit(points).inertia_
        our_sse = quantize.kmeans(points, init=init, tol=0, max_iter=1000).sse
        print_row(name, f"{worst_sse / best_sse - 1:.4%}", f"{abs(our_sse / their_sse - 1):.0e}")
