"""A dense table whose rows stay on the workers that read them. Each piece of a file is a block."""

from quantize.cluster.remote import RemotePoints
from quantize.cluster.source import PointSource
from quantize.table.dataset.dense import Block, DenseDataset, LoadedRows, discard, piece_values
from quantize.table.scan import Scan, ScanJob


class DistributedDataset(DenseDataset):
    """The rows of a group of sources, for an executor that does not share this process's memory."""

    _may_overwrite = False  # a task may be run again on the same block

    def _read_blocks(self) -> LoadedRows:
        scan = self._scan_all(ScanJob(piece_values, results_stay=True))
        blocks = [
            Block(scanned.source_index, scanned.result, scanned.first_row, scanned.stats.n_rows)
            for scanned in scan.collect(list)
        ]
        return LoadedRows(blocks, scan.stats)

    def _point_source(self, n_features: int) -> PointSource:
        return RemotePoints(self._executor, self._points, n_features)

    def _can_copy_rows(self) -> bool:
        return False  # this process would have to read every row itself

    def _prepare_to_stream(self) -> None:
        # Only reading shows whether the files were cut into pieces rightly, and no row may be written before that.
        self._scan_all(ScanJob(discard, results_stay=True)).collect(list)

    def _scan_all(self, job: ScanJob) -> Scan:
        return Scan(self._group, range(self.n_sources), self._executor, job)
