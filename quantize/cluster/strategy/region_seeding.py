"""Seeding many clusters: split the points into regions, share the k seeds out among them, and seed each one alone.

k-means++ over all the points would compare each of them with all k seeds. Here a point meets only the regions'
middles, and then the seeds of its own region.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quantize import parallel
from quantize.arrays import Float32s, Floats, Labels
from quantize.cluster import sampling, seeding
from quantize.cluster.assign.brute_force import BruteForce
from quantize.cluster.assign.shortlists import CANDIDATES_PER_TILE, MAX_CANDIDATES, Choices, Frame, choose_cheapest
from quantize.cluster.lloyd import LloydParams, LloydResult, lloyd
from quantize.cluster.points import Points
from quantize.cluster.random_state import RandomState
from quantize.cluster.strategy import tails
from quantize.cluster.tally import members_of

# The regions come from a rough fit to a sample.
SAMPLES_PER_REGION = 48
REGION_FIT = LloydParams(tol=0, max_iter=3)

# k-means++ within a region looks at a sample of it.
SAMPLES_PER_SEED = 6
MIN_SEEDING_SAMPLE = 64
SEEDING_TRIALS = 3
MAX_SEEDS_AT_ONCE = 128  # k-means++ grows as their square, so a larger region is seeded in interleaved parts
MIN_THREADED_CELLS = 1 << 15  # k x d; with fewer, seeding is mostly Python, in which threads only wait for one another

# Seeds are drawn in towards their region's middle. That goes by the ratio of the error that they leave to the error
# that the middle alone leaves, which is 2 for seeds that are pure noise.
SHRINKAGE_PER_RATIO = 0.625
MAX_SHRINKAGE = 0.75
N_PROBES = 32  # points of the region on which the ratio is measured

Counts = NDArray[np.intp]  # one for each region


class Seeds(NamedTuple):
    """Where a fit by regions starts."""

    centers: Floats  # (k, d), region after region
    labels: Labels  # (n,): each point's nearest seed among those of its region
    frame: Frame  # in whose scale the regions leave an RMS error of about 1


def seed_by_region(
    points: Points, k: int, n_regions: int, random_state: RandomState, *, allows_tail: bool = False
) -> Seeds | None:
    """Return k seeds from about `n_regions` regions, or None if the points have a tail or too few distinct values."""
    found = _find_regions(points, n_regions, random_state)
    if found is None:
        return None
    middles, frame = found

    framed_middles = frame.of(middles)
    regions, errors = _nearest_middles(points, framed_middles, frame)
    region_errors = np.bincount(regions, errors * points.sample_weight, len(middles)).astype(np.float64)
    total_error = region_errors.sum()
    if not 0 < total_error < math.inf:
        return None
    if not allows_tail and tails.errors_show_tail(errors, points.weights, total_error, k):
        return None

    region_sizes = np.bincount(regions, minlength=len(middles))
    seed_counts = _apportion(k, region_errors, region_sizes)
    random_states = [RandomState(random_state.next_seed()) for _ in middles]
    if seed_counts.sum() < k:
        return None
    seeds = _seed_all_regions(points, regions, middles, seed_counts, random_states)
    if seeds is None:
        return None

    choices = _choices_by_group(frame.of(seeds), framed_middles, seed_counts, frame)
    rows, nearest_seeds, _ = choose_cheapest(points, np.arange(len(points), dtype=np.int32), regions, choices)
    labels = np.empty_like(regions)
    labels[rows] = nearest_seeds
    return Seeds(seeds, labels, frame)


def _find_regions(points: Points, n_regions: int, random_state: RandomState) -> tuple[Floats, Frame] | None:
    """Return the regions' (regions, d) middles and a frame for the points, or None if the middles leave no error."""
    sample = sampling.sample(points, SAMPLES_PER_REGION * n_regions, random_state).finite()
    result = fit_roughly(sample, n_regions, random_state)
    if not result.error > 0:
        return None
    rms_error = math.sqrt(result.error / result.tally.weights.sum())
    return result.centers, Frame(origin=sample.rough_median(), scale=1 / rms_error)


def fit_roughly(points: Points, k: int, random_state: RandomState) -> LloydResult:
    """Return up to k centers for a few finite points, from seeds and a few steps of Lloyd."""
    mean = points.rows[:].mean(axis=0, dtype=np.float64)
    seeds = _seed_region(points, np.arange(len(points)), mean, k, random_state)
    return lloyd(BruteForce(points), seeds, REGION_FIT)


def _nearest_middles(points: Points, framed_middles: Float32s, frame: Frame) -> tuple[Labels, Floats]:
    """Return each point's region, and its squared distance to that region's middle in the frame's scale."""
    # All the points are one group, which lies about the origin and chooses among all the middles.
    rows = np.arange(len(points), dtype=np.int32)
    groups = np.zeros_like(rows)
    anchors = np.zeros_like(framed_middles[:1])
    choices = _choices_by_group(framed_middles, anchors, np.array([len(framed_middles)]), frame)
    _, regions, lowest_costs = choose_cheapest(points, rows, groups, choices)
    distances = lowest_costs[:, 0].astype(np.float64)
    return regions, distances**2


def _choices_by_group(centers: Float32s, anchors: Float32s, counts: Counts, frame: Frame) -> Choices:
    """Return choices by plain distance, in which each group in turn has the next `counts` of the centers."""
    n_slots = math.ceil(counts.max() / CANDIDATES_PER_TILE) * CANDIDATES_PER_TILE
    slots = np.arange(n_slots)
    firsts = np.cumsum(counts) - counts
    candidates = np.where(slots < counts[:, None], firsts[:, None] + slots, -1)
    return Choices(
        centers=centers,
        anchors=anchors,
        candidates=candidates.astype(np.int32),
        pulls=np.zeros(len(centers), np.float32),
        frame=frame,
    )


def _apportion(k: int, region_errors: Floats, region_sizes: Counts) -> Counts:
    """Return how many of k seeds each region gets: at least one, at most one for each point, and otherwise by error.

    It is D'Hondt's rule. A region's claim to one more seed is its error divided by the seeds that it has, and the k
    strongest claims win.
    """
    seeds_held = np.arange(min(k, MAX_CANDIDATES))
    claims = region_errors[:, None] / np.maximum(seeds_held, 1)  # (regions, seeds held)
    claims[:, 0] = np.inf
    claims[seeds_held >= region_sizes[:, None]] = -1

    strongest = np.argsort(-claims, axis=None, kind="stable")[:k]
    granted = strongest[claims.flat[strongest] >= 0]
    return np.bincount(granted // len(seeds_held), minlength=len(region_sizes))


def _seed_all_regions(
    points: Points, regions: Labels, middles: Floats, seed_counts: Counts, random_states: list[RandomState]
) -> Floats | None:
    """Return every region's seeds in turn, or None if a region has fewer distinct points than its count."""
    members = members_of(regions, len(middles))
    seeds = np.empty((seed_counts.sum(), points.n_features))
    firsts = np.cumsum(seed_counts) - seed_counts

    def fill(region: int) -> bool:
        found = _seed_region(points, members[region], middles[region], seed_counts[region], random_states[region])
        seeds[firsts[region] : firsts[region] + len(found)] = found
        return bool(len(found) == seed_counts[region])

    with parallel.thread_limit(1 if seeds.size < MIN_THREADED_CELLS else None):
        are_filled = parallel.run(fill, range(len(middles)))
    return seeds if all(are_filled) else None


def _seed_region(
    points: Points, rows: NDArray[np.integer], middle: Floats, k: int, random_state: RandomState
) -> Floats:
    """Return up to k seeds for the points at `rows`, by k-means++, and drawn in towards their (d,) `middle`.

    A point in many dimensions is mostly noise, so left where it is, a seed would attract no point but itself.
    """
    if not k:
        return np.empty((0, points.n_features))
    n_parts = math.ceil(k / MAX_SEEDS_AT_ONCE)
    seeds_by_part = []
    for part in range(n_parts):
        part_rows = rows[part::n_parts]
        n_seeds = len(range(part, k, n_parts))
        sample_size = max(SAMPLES_PER_SEED * n_seeds, MIN_SEEDING_SAMPLE)
        stride = max(1, len(part_rows) // sample_size)
        sample = points[part_rows[::stride]]
        seeds_by_part.append(seeding.kmeans_plusplus(sample, n_seeds, SEEDING_TRIALS, random_state))

    offsets = np.concatenate(seeds_by_part)
    offsets -= middle
    # The probes start at the second row, because the seeds' sample starts at the first.
    first_probe = min(1, len(rows) - 1)
    probe_rows = rows[first_probe :: math.ceil(len(rows) / N_PROBES)]
    offsets *= 1 - _shrinkage(offsets, points.rows[probe_rows] - middle)
    offsets += middle
    return offsets


def _shrinkage(seeds: Floats, probes: Floats) -> float:
    """Return the share of the way to draw the seeds in. Both they and the probes are offsets from the middle."""
    middle_error = np.einsum("ij,ij", probes, probes)
    # |probe - seed|² = |probe|² + |seed|² - 2 probe · seed, and the first terms add up to the middle's error.
    seed_squares = np.einsum("ij,ij->i", seeds, seeds)
    changes = seed_squares - 2 * probes @ seeds.T
    seeds_error = middle_error + changes.min(axis=1).sum()
    ratio = max(seeds_error, 0) / (middle_error or 1)
    return float(min(ratio * SHRINKAGE_PER_RATIO, MAX_SHRINKAGE))
