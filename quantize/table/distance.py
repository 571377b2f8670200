"""How a table's rows are compared.

The engine knows only Euclidean distance. So rows are brought into a working space in which that is the distance that
the user asked for, and centers and errors are brought back from it.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from quantize.arrays import Floats, Mask, Rows
from quantize.cluster import stored
from quantize.cluster.points import unit_rows
from quantize.cluster.stored import StoredRows
from quantize.cluster.tally import Tally
from quantize.table import geo
from quantize.table.metrics import Metric

if TYPE_CHECKING:  # a dataclass would load a lazy import at once, to read its fields' types
    from quantize.table.encoding import Encoding

PRINTED_DIGITS = 15  # of a scaled center: the last of a float's digits is noise from scaling there and back


class WorkingRows(NamedTuple):
    """Rows in the working space."""

    rows: Rows | StoredRows  # (n, working width)
    has_direction: Mask | None = None  # (n,) which rows are not zero; only the cosine metric asks


@dataclass(frozen=True)
class Distance:
    """A metric, and the scales of the columns.

    Each column is divided by its scale, if there are scales. For cosine, each row is then divided by its length. For
    geo, latitude and longitude become a unit vector, and distances are reported in km along the globe. For mixed, the
    encoding says what becomes of each column, and how its rows and centers differ in shape.
    """

    metric: Metric = "euclidean"
    scales: tuple[float, ...] = ()
    encoding: Encoding | None = None  # for the mixed metric

    @property
    def must_be_saved(self) -> bool:
        """Whether a saved table must state this distance, as it is not plain Euclidean distance."""
        return self != Distance()

    @property
    def suits_bare_array(self) -> bool:
        """Whether the centers are of use without a record of this distance, as unit vectors are to an index."""
        return self in (Distance(), Distance("cosine"))

    @property
    def is_spherical(self) -> bool:
        """Whether points and centers have length 1 in the working space."""
        return self.metric in ("cosine", "geo")

    def working_width(self, n_columns: int) -> int:
        """Return how many axes the working space has, for rows of this many columns."""
        return 3 if self.metric == "geo" else n_columns

    def to_working_space(self, rows: Rows | StoredRows, *, overwrite: bool = False) -> WorkingRows:
        """Return (n, d) rows in the working space. With `overwrite`, the result may take over their memory."""
        if self.encoding is not None:
            return WorkingRows(self.encoding.to_points(rows[:]))
        if self.metric == "geo":
            return WorkingRows(geo.to_vectors(rows[:]))
        if isinstance(rows, StoredRows):
            return self._converted_on_access(rows)
        if self.must_be_saved and not overwrite and stored.is_large(rows.shape, rows.dtype):
            return self._converted_on_access(StoredRows.of(rows))

        if self.scales:
            out = rows if overwrite and rows.dtype == np.float64 else None
            rows = np.divide(rows, self.scales, out=out)
            overwrite = True  # if they were not ours to overwrite, they are now a copy
        if self.metric == "cosine":
            return WorkingRows(*unit_rows(rows, overwrite=overwrite))
        return WorkingRows(np.ascontiguousarray(rows))

    def _converted_on_access(self, rows: StoredRows) -> WorkingRows:
        """Return a view that converts a block of rows each time that it is indexed, for rows too large to copy."""
        if self.scales:
            rows = rows.scaled(np.array(self.scales))
        if self.metric == "cosine":
            return WorkingRows(*rows.at_unit_length())
        return WorkingRows(rows)

    def working_centers(self, centers: Floats) -> Floats:
        """Return (k, d) centers in the working space, as an array. It may be the one that was given."""
        if self.encoding is not None:
            return self.encoding.working_centers(centers)
        rows = self.to_working_space(centers).rows
        return np.asarray(rows[:], np.float64)

    def in_input_units(self, centers: Floats) -> Floats:
        """Return centers of the working space as (k, d) centers in the input's units, as they are printed."""
        if self.encoding is not None:
            return self.encoding.in_input_units(centers)
        if self.metric == "geo":
            return geo.to_degrees(centers)
        if not self.scales:
            return centers
        centers = centers * self.scales
        if self.metric == "cosine":
            units, _ = unit_rows(centers)
            centers = np.asarray(units, np.float64)
        printed = (f"{value:.{PRINTED_DIGITS}g}" for value in centers.flat)
        return np.fromiter(printed, float).reshape(centers.shape)

    def reported(self, distances: Floats) -> Floats:
        """Return distances of the working space as users get them, which on the globe is in km."""
        if self.metric == "geo":
            return geo.chords_to_kilometers(distances)
        return distances

    def errors(self, tally: Tally) -> Floats:
        """Return each cluster's summed squared error, (k,), as users get it.

        On the globe, that is the cluster's weight times the square of its RMS error in km.
        """
        errors = np.maximum(tally.errors, 0)
        if self.metric != "geo":
            return errors
        divisors = np.where(tally.weights > 0, tally.weights, 1)
        rms_kilometers = self.reported(np.sqrt(errors / divisors))
        return tally.weights * rms_kilometers**2
