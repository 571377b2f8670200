"""Local swaps: join two neighboring clusters, and split another, where the split gains more than the join costs."""

from __future__ import annotations

import numpy as np

from quantize import parallel
from quantize.arrays import Floats, Labels, Mask
from quantize.cluster.assigners import ONE_BLAS_THREAD
from quantize.cluster.points import Points
from quantize.cluster.regional import Regional
from quantize.cluster.tally import members_of

CENTERS_PER_SWAP = 8  # the most that a round tries is an eighth of k
PARTNERS = 8  # the first neighbors, among which a cluster is joined
SPLIT_POINTS, SPLIT_PASSES = 256, 3  # that find a cluster's two halves
# A split gains more once it has drawn points from its neighbors, and a join costs less once it has shed some.
OPTIMISM = 1.5


def swap(assigner: Regional, centers: Floats) -> bool:
    """Relabel the points, given the centers last assigned. Returns whether any swap was made."""
    tally, labels = assigner.tally, assigner.labels()
    means = tally.offsets / tally.weights[:, None]
    centers = np.add(means, centers, out=means)  # on a sphere too, gains and costs go by the means
    most = len(centers) // CENTERS_PER_SWAP
    partners, costs = _cheapest_joins(centers, tally.weights, assigner.neighbors)
    worst = np.argsort(-tally.errors, kind="stable")[: 2 * most]
    worst = worst[OPTIMISM * tally.errors[worst] > costs.min()]
    members = members_of(labels, len(centers))
    with ONE_BLAS_THREAD:
        splits = parallel.run(
            lambda cluster: _split(assigner.points, members[cluster], centers[cluster]), worst.tolist()
        )
    moves: list[tuple[Labels, int]] = []
    cheapest, taken = iter(np.argsort(costs, kind="stable").tolist()), set[int]()
    for cluster, (gain, half) in sorted(zip(worst.tolist(), splits, strict=True), key=lambda split: -split[1][0])[
        :most
    ]:
        if cluster in taken:
            continue
        taken.add(cluster)
        gone = next((one for one in cheapest if taken.isdisjoint((one, partners[one]))), None)
        if gone is None or OPTIMISM * gain <= costs[gone]:
            break
        taken.update((gone, int(partners[gone])))
        moves += [(members[gone], int(partners[gone])), (half, gone)]
    if not moves:
        return False
    targets = np.repeat([label for _, label in moves], [len(rows) for rows, _ in moves]).astype(np.int32)
    assigner.relabel(np.concatenate([rows for rows, _ in moves]), targets)
    return True


def _cheapest_joins(centers: Floats, weights: Floats, neighbors: Labels) -> tuple[Labels, Floats]:
    """For each cluster, the neighbor that adds the least error when they join (Ward's cost), and that error."""
    partners, costs = np.empty(len(centers), np.int32), np.empty(len(centers))

    def find(span: slice) -> None:
        others = neighbors[span, 1 : PARTNERS + 1]
        steps = centers[others] - centers[span, None]
        found = np.einsum("ijk,ijk->ij", steps, steps) / (1 / weights[others] + 1 / weights[span, None])
        best = np.where(others < 0, np.inf, found).argmin(axis=1)[:, None]
        partners[span], costs[span] = (np.take_along_axis(values, best, 1)[:, 0] for values in (others, found))

    parallel.run(find, parallel.spans(len(centers), width=PARTNERS * centers.shape[1]))
    return partners, costs


def _split(points: Points, rows: Labels, center: Floats) -> tuple[float, Labels]:
    """About how much error a cluster sheds by a cut across its longest axis, and the rows on one side of it."""
    sample = points[rows[:: -(-len(rows) // SPLIT_POINTS)]]
    offsets, weights = sample.rows[:] - center.astype(sample.rows.dtype), sample.sample_weight.astype(sample.rows.dtype)
    offsets /= (unit := float(np.abs(offsets).max()) or 1.0)  # so that float32 holds their squares
    direction = offsets[np.einsum("ij,ij->i", offsets, offsets).argmax()]
    gain, cut = 0.0, 0.0
    for step in range(2 * SPLIT_PASSES):  # the power method finds the axis, and then 2-means the cut
        along = offsets @ direction
        if step < SPLIT_PASSES:
            direction = (weights * along / (np.abs(along).max() or 1)) @ offsets
            continue
        side: Mask = along > cut
        if side.all() or not side.any():
            return 0.0, rows[:0]
        shares = np.stack([weights * side, weights * ~side])
        totals = shares.sum(axis=1)
        one, other = shares @ offsets / totals[:, None]
        direction, cut = one - other, float((one - other) @ (one + other)) / 2
        gain = float(direction @ direction / (1 / totals).sum())
    spans = parallel.spans(len(rows), width=points.n_features)
    along = (
        offsets @ direction
        if len(sample) == len(rows)
        else np.concatenate([(points.rows[rows[span]] - center) @ direction / unit for span in spans])
    )
    half = rows[along > cut]
    return gain * unit**2 * len(rows) / len(sample) * (0 < len(half) < len(rows)), half
