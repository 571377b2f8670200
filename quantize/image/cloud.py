"""Clustering a histogram's colors, and turning the centers into entries."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from quantize.cluster import assigners, engine
from quantize.cluster.lloyd import Rules, State, lloyd
from quantize.cluster.merging import merge_cheapest
from quantize.cluster.options import Effort, Floats, Labels
from quantize.cluster.points import Points, Rows
from quantize.cluster.source import InMemory
from quantize.image import color
from quantize.image.histogram import Histogram
from quantize.image.picture import OPAQUE, Words, colors_of, words
from quantize.image.settings import Settings

NO_COLORS = np.empty(0, np.uint32)


def working_space(settings: Settings) -> color.Space:
    return color.PERCEPTUAL if settings.perceptual else color.OKLAB if settings.space == "oklab" else color.SRGB


class Cloud:
    """A histogram's colors as points in the working space."""

    def __init__(self, histogram: Histogram, settings: Settings) -> None:
        self.settings, self.histogram, self.space = settings, histogram, working_space(settings)
        self.colors, self.opaque = histogram.colors, histogram.colors >= OPAQUE
        supplied = [colors[:, 3] for colors in (settings.map, settings.lock, settings.init) if colors is not None]
        self.width = 3 if self.opaque.all() and all(np.isin(alphas, (0, 255)).all() for alphas in supplied) else 4
        self.rows = self._points(self.colors)
        self.solids, self.solid_areas = histogram.solids()

    def _points(self, colors: Words) -> Floats:
        return self.space.points(colors)[:, : self.width].astype(np.float64)

    def _errors(self, entries: Words) -> Floats:
        """Each color's squared distance to the nearest entry that it may take."""
        errors = np.empty(len(self.rows))
        opaque_entries = entries[entries >= OPAQUE]
        for which, allowed in (
            (self.opaque, opaque_entries if len(opaque_entries) else entries),
            (~self.opaque, entries),
        ):
            if which.any():
                errors[which] = _nearest(self.rows if which.all() else self.rows[which], self._points(allowed))[1]
        return errors

    def mean_error(self, entries: Words) -> float:
        return float(np.average(self._errors(entries), weights=self.histogram.weights))

    def _weighted(self) -> Points:
        """What the fit minimizes over."""
        weights = self.histogram.weights
        if not self.settings.perceptual:
            return Points(self.rows, weights)
        # The eye minds a large error more than squares do, so rare colors count for more than their share.
        red, green, blue, _ = (colors_of(self.colors) >> 4).T.astype(np.intp)
        regions = red << 8 | green << 4 | blue
        boost = (np.bincount(regions, weights)[regions] / weights.sum()) ** -0.25
        scale = weights.sum() / np.einsum("i,i", weights, boost)
        return Points.join(
            [Points(self.rows, weights * boost * scale), Points(self._points(self.solids), self.solid_areas)]
        )

    def _cluster(self, points: Points, anchors: Floats, count: int, init: Floats | None) -> State:
        options, perceptual = self.settings.clustering, self.settings.perceptual
        # Dithering hides the last few percent of a palette's error, so a large one gets by with less effort.
        easier: Effort = "default" if options.effort == "best" else "fast"
        effort = easier if perceptual and count > 32 else options.effort
        if options.tol is None and (effort == "fast" or perceptual):
            options = replace(options, tol=2e-3 if effort == "fast" else 3e-4)
        lock = anchors if len(anchors) else None
        options = replace(options, k=len(anchors) + count, effort=effort, max_error=None, init=init, lock=lock)
        return engine.fit(InMemory(points), options)[0]

    @staticmethod
    def _nudged(points: Points, anchors: Floats, free: Floats) -> Floats:
        """The free centers after a few passes beside the anchors."""
        centers = np.concatenate([anchors, free])
        rules = Rules(tol=1e-3, max_iter=4, locked=len(anchors))
        return lloyd(assigners.choose(points, len(centers), 4), centers, rules).centers[len(anchors) :]

    def fit(self, fixed: Words, count: int) -> tuple[Words, State | None]:
        """`count` distinct entries that serve best beside the fixed ones; fewer if they are merged."""
        if not count:
            return NO_COLORS, None
        settings, points = self.settings, self._weighted()
        anchors = self._points(fixed if self.width == 4 else fixed[fixed >= OPAQUE])
        init = None if settings.init is None else self._points(words(settings.init[settings.init[:, 3] > 0])[:count])
        state = self._cluster(points, anchors, count, init if init is not None and len(init) else None)
        free = state.centers[len(anchors) :]
        if not len(free) and not (fixed >= OPAQUE).any():  # all merged into an entry that opaque pixels cannot take
            free = np.array([np.average(points.rows, axis=0, weights=points.weights)], np.float64)
        polished = settings.clustering.method == "kmeans" and not settings.clustering.merge and init is None
        if polished and (settings.space == "oklab" or settings.dithering != "none"):
            free = self._with_accents(state, len(anchors))
        if self.width == 4:
            free = self._by_opacity(points, fixed, free, polished)
        entries = words(self.space.colors(free))
        if polished:
            entries = self._snapped_to_solids(entries, fixed)
        if settings.clustering.merge or init is not None:
            return without(on_grid(entries, settings.bits), fixed), state
        entries = self._filled(entries, fixed, count)
        if settings.bits and polished and self.width == 3:  # rounding moved them far enough to matter
            for _ in range(2):
                moved = words(self.space.colors(self._nudged(points, anchors, self._points(entries))))
                better = self._filled(self._snapped_to_solids(moved, fixed), fixed, count)
                entries = min(entries, better, key=lambda some: self.mean_error(np.append(fixed, some)))
        return entries, state

    def _with_accents(self, state: State, anchored: int) -> Floats:
        """The free centers, with up to an eighth given to small groups of pixels that are far from every center."""
        centers, counts = state.centers, self.histogram.counts
        errors = _nearest(self.rows, centers)[1]
        reach = max(0.16 * self.space.span, 7 * math.sqrt(np.average(errors, weights=counts))) ** 2
        far = np.flatnonzero(errors > reach)
        accents: list[Floats] = []
        while len(far) and len(accents) < (len(centers) - anchored + 1) // 8:
            group = ((self.rows[far] - self.rows[far[(errors * counts)[far].argmax()]]) ** 2).sum(axis=1) < reach / 4
            if counts[far[group]].sum() < 4:  # stray pixels
                break
            accents.append(np.average(self.rows[far[group]], axis=0, weights=counts[far[group]]))
            far = far[((self.rows[far] - accents[-1]) ** 2).sum(axis=1) > reach]
        if not accents:
            return centers[anchored:]
        rest = merge_cheapest(centers, state.tally.weights, len(accents), anchored)
        held = np.concatenate([rest[:anchored], accents])
        return np.concatenate([accents, self._nudged(self._weighted(), held, rest[anchored:])])

    def _by_opacity(self, points: Points, fixed: Words, free: Floats, polish: bool) -> Floats:
        """Make opaque the centers that mostly serve opaque pixels, which may take no other."""
        full = self._points(np.array([OPAQUE]))[0, 3]
        opaque = points.rows[:, 3] == full
        if not opaque.any() or not len(free):
            return free
        labels = _nearest(points.rows, np.concatenate([self._points(fixed), free]))[0]
        shares = np.bincount(labels, points.weights * opaque, len(fixed) + len(free))
        shares = (shares / np.bincount(labels, points.weights, len(shares)).clip(1e-300))[len(fixed) :]
        solid = shares > 0.15
        if not solid.any() and not (fixed >= OPAQUE).any():
            solid[shares.argmax()] = True
        opaques, others = free[solid], free[~solid]
        opaques[:, :3] *= full / opaques[:, 3:]
        opaques[:, 3] = full
        if polish and len(opaques):
            anchors = self._points(fixed[fixed >= OPAQUE])
            opaques = self._nudged(points[opaque], anchors, opaques)
        return np.concatenate([others, opaques])

    def _snapped_to_solids(self, entries: Words, fixed: Words) -> Words:
        """An entry that mostly serves one flat color becomes that color."""
        if not len(self.solids) or not len(entries):
            return entries
        fixed = fixed if self.width == 4 else fixed[fixed >= OPAQUE]
        every = np.concatenate([fixed, entries])
        centers = self._points(every)
        served = np.bincount(_nearest(self.rows, centers)[0], self.histogram.counts, len(centers))
        owners = _nearest(self._points(self.solids), centers)[0]
        dominant = (4 * self.solid_areas >= served[owners]) & ((self.solids >= OPAQUE) == (every[owners] >= OPAQUE))
        owners, largest = np.unique(owners[dominant], return_index=True)
        every[owners] = self.solids[dominant][largest]
        return every[len(fixed) :]

    def _filled(self, entries: Words, fixed: Words, count: int) -> Words:
        """Entries on the grid and distinct, made up to `count` with the colors that are served worst."""
        entries = without(on_grid(entries, self.settings.bits), fixed)
        if len(entries) < count:
            every, choices = np.append(fixed, entries), on_grid(self.colors, self.settings.bits)
            errors, spots = self._errors(every), self._points(choices)
            own = ((self.rows - spots) ** 2).sum(axis=1)
            untaken = ~np.isin(choices, every)
            while len(entries) < count and untaken.any():
                pick = np.where(untaken, (errors - own) * self.histogram.weights, -np.inf).argmax()
                entries, untaken = np.append(entries, choices[pick]), untaken & (choices != choices[pick])
                steps = self.rows - spots[pick]
                errors = np.minimum(errors, np.einsum("ij,ij->i", steps, steps))
        return entries


def _nearest(rows: Rows, centers: Floats) -> tuple[Labels, Floats]:
    """Each row's nearest center, and its squared distance."""
    assigner = assigners.choose(Points(rows), len(centers), 1)
    assigner.assign(centers)
    return assigner.labels(), assigner.errors(centers)


def without(colors: Words, taken: Words) -> Words:
    """The distinct colors that are visible and not taken."""
    colors = np.sort(colors)
    keep = (colors >> 24 > 0) & np.append(True, colors[1:] != colors[:-1])[: len(colors)]
    return np.asarray(colors[keep & ~np.isin(colors, taken)] if len(taken) else colors[keep])


def on_grid(colors: Words, bits: str | None) -> Words:
    """The nearest colors that so many bits a channel can show."""
    if bits is None:
        return colors
    steps = np.array([(1 << int(digit)) - 1 for digit in bits.ljust(4, "8")])
    levels = np.rint(colors_of(colors) * steps / 255)
    return words(np.rint(levels * 255 / steps).astype(np.uint8))
