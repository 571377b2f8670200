"""A sparse matrix on its way through the stages. It is one source, and is always loaded whole."""

from dataclasses import replace

import numpy as np

from quantize.arrays import Labels
from quantize.cluster.sparse import SparseRows
from quantize.errors import reading
from quantize.inputs import Input
from quantize.table.centroids import Centroids
from quantize.table.clean.dropped import zero_row_notices
from quantize.table.clean.sparse import NarrowMatrix, clean_matrix
from quantize.table.columns import default_names
from quantize.table.dataset.base import Dataset
from quantize.table.distance import Distance
from quantize.table.features.sparse import SparseFeatures, make_sparse_points
from quantize.table.fit import Features
from quantize.table.label.batches import Labeler
from quantize.table.label.sparse import SparseLabeler, numbered_rows
from quantize.table.read.npz import read_matrix
from quantize.table.saved.writers import check_width
from quantize.table.settings import TableSettings
from quantize.table.write.output import RowOutput
from quantize.table.write.rows import RowFile, RowWriter


class SparseDataset(Dataset):
    """The rows of a sparse matrix. From cleaning until the result, its empty columns are set aside."""

    can_stream = False

    # What each stage makes.
    _loaded: SparseRows | None = None
    _matrix: NarrowMatrix
    _sparse_features: SparseFeatures

    def __init__(self, source: Input, settings: TableSettings, output: RowOutput) -> None:
        super().__init__(settings, output)
        self._source = source
        self.inputs = [source]
        self._applied_table = settings.fit.map  # with all its columns

    def count_output_rows(self, *, up_to: int) -> int:
        self.load()
        assert self._loaded is not None
        return self._loaded.shape[0]

    def load(self) -> None:
        if self._loaded is None:  # counting the rows may have read them
            with reading(self._source.name):
                self._loaded = read_matrix(self._source)

    def clean(self) -> None:
        assert self._loaded is not None
        with reading(self._source.name):
            self._matrix = clean_matrix(self._loaded, self.settings.fit)
        self._loaded = None
        self.settings = self.settings._replace(fit=self._matrix.settings)

        # A format that cannot hold so wide a table is refused now, and not after the fit.
        if self.output.emit == "table":
            check_width(self.output.format, self._matrix.n_input_columns)
        if self.settings.output.save_format:
            check_width(self.settings.output.save_format, self._matrix.n_input_columns)

    def make_features(self) -> None:
        metric = self.settings.fit.metric
        self._sparse_features = make_sparse_points(self._matrix.rows, metric)
        self.features = Features(self._sparse_features.points, self._matrix.names, Distance(metric))

    def labeler(self, table: Centroids, point_labels: Labels | None) -> Labeler:
        return SparseLabeler(self._matrix, self._sparse_features, table, self.output.emit)

    def row_file(self, source_indices: range, clusters: tuple[str, ...]) -> RowFile:
        writer = RowWriter(
            format=self.output.format,
            clusters=clusters,
            added=self.output.added_columns,
            schema=numbered_rows(np.arange(0)).schema,
            rounds_numbers=self.output.is_for_terminal,
        )
        return RowFile(writer, writer.header())

    def count_rows(self) -> int:
        return self._sparse_features.points.n_samples

    def notices(self) -> list[str]:
        n_read = self._matrix.rows.shape[0]
        return zero_row_notices(n_read - self.count_rows())

    def with_input_columns(self, table: Centroids) -> Centroids:
        if self._applied_table is not None:
            names = self._applied_table.names
        else:
            names = tuple(default_names(self._matrix.n_input_columns))
        return replace(table, names=names, centers=self._matrix.widen(table.centers))
