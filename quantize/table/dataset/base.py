"""What the pipeline asks of a table's rows, however they are held."""

from abc import ABC, abstractmethod

from quantize.arrays import Labels
from quantize.inputs import Input
from quantize.table.analysis.deferred import DeferredSegments
from quantize.table.centroids import Centroids
from quantize.table.fit import Features
from quantize.table.label.batches import Labeler
from quantize.table.settings import TableSettings
from quantize.table.write.output import RowOutput
lazy from quantize.table.label.assigned import Assignment
lazy from quantize.table.write.rows import RowFile


class Dataset(ABC):
    """The rows of one table, from one or more sources.

    `load`, `clean` and `make_features` are called in that order, or not at all. Each uses up what the one before it
    made, so that a large table is not held twice.
    """

    can_stream: bool  # a supplied table can label the rows without their being loaded
    inputs: list[Input]  # of each source
    features: Features  # once `make_features` has been called

    def __init__(self, settings: TableSettings, output: RowOutput) -> None:
        self.settings = settings  # cleaning may drop columns from the supplied tables in these
        self.output = output

    @abstractmethod
    def count_output_rows(self, *, up_to: int) -> int:
        """Return how many rows the longest output of labeled rows would have. The count may stop once it is `up_to`."""

    @abstractmethod
    def load(self) -> None:
        """Read every row."""

    @abstractmethod
    def clean(self) -> None:
        """Drop the rows and the columns that are not data. Raises QuantizeError if what is left cannot be used."""

    @abstractmethod
    def make_features(self) -> None:
        """Choose the distance, and turn the rows into points in its working space."""

    def reuses_fit_labels(self) -> bool:
        """Return whether `labeler` has a use for the labels that a fit gave the points."""
        return False

    @abstractmethod
    def labeler(self, table: Centroids, point_labels: Labels | None) -> Labeler:
        """Return what labels the rows by a centroid table. `point_labels` are the fit's own, if it kept them."""

    def assigned_labeler(self, table: Centroids, assignment: Assignment) -> Labeler:
        """Return what gives the rows the clusters that their points were assigned. Only dense rows are assigned."""
        raise NotImplementedError

    @abstractmethod
    def row_file(self, source_indices: range, clusters: tuple[str, ...]) -> RowFile:
        """Return how to write the rows of the sources at these indices to one output."""

    @abstractmethod
    def count_rows(self) -> int:
        """Return how many rows were clustered or labeled."""

    @abstractmethod
    def notices(self) -> list[str]:
        """Return what the user should know about how the rows were read and compared."""

    def advise(self, table: Centroids) -> list[str]:
        """Return any notice that a fitted table suggests another metric."""
        return []

    @property
    def reports_segments(self) -> bool:
        """Whether a report says what sets the clusters apart. It would cost `map` its one pass in constant memory."""
        return self.settings.fit.map is None or self.settings.fit.metric == "mixed"

    def must_describe(self, table: Centroids) -> bool:
        """Return whether `describe` has to be called before any row is written."""
        return False

    def describe(self, table: Centroids, labeler: Labeler) -> None:
        """Find what sets the clusters apart. That uses up the labeler."""
        raise NotImplementedError

    def segments(self, table: Centroids, labels: Labels) -> DeferredSegments:
        """Return what sets the clusters apart, or a way to find that later if there are every row's `labels`."""
        return DeferredSegments()

    def with_input_columns(self, table: Centroids) -> Centroids:
        """Return a centroid table as it is given to the user, with any columns that were set aside for the fit."""
        return table
