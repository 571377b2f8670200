"""What an assigner returns, and the seam between the Lloyd loop and the assigners."""

from __future__ import annotations

from typing import Protocol

import numpy as np

from quantize.arrays import Floats, Labels


class Tally:
    """For each cluster, its points' weighted offsets from the center, their weight and their squared error.

    Offsets, unlike sums of coordinates, keep their precision on timestamps and map coordinates.
    """

    def __init__(self, table: Floats, evaluations: int = 0) -> None:
        self.table = table  # (k, d + 2)
        self.evaluations = evaluations  # point-to-center distances that it took
        self.offsets, self.weights, self.errors = table[:, :-2], table[:, -2], table[:, -1]

    def __reduce__(self) -> tuple[type[Tally], tuple[Floats, int]]:
        return Tally, (self.table, self.evaluations)  # the views would travel as copies

    def __add__(self, other: Tally) -> Tally:
        """The tally of both sets of points, given the same centers."""
        return Tally(self.table + other.table, self.evaluations + other.evaluations)

    def shifted(self, steps: Floats) -> Tally:
        """The same clusters, about centers that moved by `steps` (k, d)."""
        moved = Tally(self.table.copy())
        moved.offsets -= self.weights[:, None] * steps
        moved.errors -= np.einsum("ij,ij->i", steps, self.offsets + moved.offsets)
        return moved

    def about_means(self, centers: Floats, spherical: bool) -> Tally:
        """The same clusters, none empty, about their means (of length 1, if `spherical`) and not these centers."""
        means = centers + self.offsets / self.weights[:, None]
        lengths = np.linalg.norm(means, axis=1, keepdims=True)
        if spherical:
            means = np.divide(means, lengths, out=centers.copy(), where=lengths > 0)
        return self.shifted(means - centers)

    @staticmethod
    def empty(centers: Floats) -> Tally:
        return Tally(np.zeros((len(centers), centers.shape[1] + 2)))

    @staticmethod
    def total(parts: list[Tally]) -> Tally:
        return sum(parts[1:], parts[0])


class FarthestPoints:
    """Points that lie far from their centers, farthest first, no two equally far."""

    def __init__(self, rows: Floats, weights: Floats, labels: Labels, errors: Floats, count: int) -> None:
        _, order = np.unique(-errors, return_index=True)
        order = order[errors[order] > 0][:count]
        self.rows, self.weights, self.labels, self.errors = (rows[order], weights[order], labels[order], errors[order])


class Assigner(Protocol):
    """Gives each point to its nearest center, exactly. The lowest index wins a tie."""

    def assign(self, centers: Floats) -> Tally: ...

    def farthest(self, centers: Floats, count: int) -> FarthestPoints:
        """Up to `count` of the points that are farthest from their centers, given the centers last assigned."""
        ...
