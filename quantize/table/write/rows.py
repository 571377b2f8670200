"""Writing the input's rows with columns added: as CSV, TSV, JSON Lines, Parquet or a workbook.

A batch's records come as lines of text, which are copied as they are, as a sheet's cells, or as an Arrow table. For a
format of text, the last two are first made lines. A kernel then adds the new cells to the end of each line.
"""

import json
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy import pyarrow
lazy import pyarrow.compute

from quantize import parallel
from quantize.arrays import Labels
from quantize.kernels.text import records as kernel
from quantize.table import arrow_strings
from quantize.table.arrow_strings import PackedStrings
from quantize.table.escaping import DELIMITERS, escape_formula, quoted, unescape_name
from quantize.table.read.batch import ArrowTable, SheetRecords, TextRecords
from quantize.table.read.layout import Schema
from quantize.table.write import values
lazy from quantize.rounding import rounded
lazy from quantize.table.write import arrow_text, copied, pandas_types, parquet, schemas, sheet_text, xlsx

Numbers = NDArray[Any]  # (rows,) what is written after each row's cluster: its distance, or its cluster's count
WrittenRows = bytes | ArrowTable  # a batch with its added columns: the output's own bytes or a table

TYPED_FORMATS = ("parquet", "xlsx")  # the others are text
CACHED_COLUMNS = 8  # that are added to the rows: the clusters' and any partitions'


class PartitionColumn(NamedTuple):
    """A column that the folders of a table's parts are named for, so that all the rows of a source have one value."""

    name: str
    values: tuple[str, ...]  # the distinct ones
    choices: tuple[int, ...]  # for each source, the index of its value, or -1 for none


class RowWriter(NamedTuple):
    """Writes batches of rows in one format. Each batch goes through `prepared`, then `labeled`, and then `file`.

    The first two work on any batch alone, and so on any thread or worker.
    """

    format: str
    clusters: tuple[str, ...]  # what each label is called
    added: tuple[str, ...]  # the name of the clusters' column, and of the numbers' if there is one
    schema: Schema = None  # that tables are converted to, where the format needs the same columns in all
    partitions: tuple[PartitionColumn, ...] = ()  # which are added to the rows before their clusters
    source_index: int = 0  # of the rows that are being prepared
    more_sheets: dict[str, Any] | None = None  # that a workbook has after the rows: see `xlsx.workbook_file`
    rounds_numbers: bool = False  # those that are added, for a terminal

    @property
    def new_names(self) -> tuple[str, ...]:
        """The names of all the columns that the rows get."""
        return (*(column.name for column in self.partitions), *self.added)

    def header(self) -> bytes:
        """Return the line of names above rows that came as tables, or nothing if the format has no such line."""
        if self.format not in DELIMITERS:
            return b""
        cells = [quoted(escape_formula(unescape_name(name))) for name in (*self.schema.names, *self.new_names)]
        line = DELIMITERS[self.format].join(cells) + "\n"
        return line.encode(errors="replace")

    def prepared(self, records: TextRecords | SheetRecords | ArrowTable) -> TextRecords | ArrowTable:
        """Return a batch's records as lines of this format or as a table, with the columns of any partitions."""
        records = self._converted(records)
        for name, texts, choices in self.partitions:
            column_writer = RowWriter(self.format, clusters=texts, added=(name,))
            n_rows = records.n_rows if isinstance(records, TextRecords) else len(records)
            records = column_writer._with_columns(records, np.full(n_rows, choices[self.source_index], np.int32), None)
        return records

    def _converted(self, records: TextRecords | SheetRecords | ArrowTable) -> TextRecords | ArrowTable:
        if isinstance(records, TextRecords):
            return copied.converted(records, self.format) if self.format in DELIMITERS else records
        if isinstance(records, SheetRecords):
            return sheet_text.printed(records, self.format)
        table = records
        if self.schema is not None:
            table = schemas.conformed(table, self.schema, with_types=self.format in TYPED_FORMATS)
        if self.format != "parquet":
            table = pandas_types.spelled(table, self.schema or table.schema)
        if self.format in TYPED_FORMATS:
            return table
        if not len(table):
            return TextRecords(text=b"", ends=np.empty(0, np.int32), is_row=None)
        if self.format == "jsonl":
            return arrow_text.json_records(table)
        return arrow_text.delimited_records(table, DELIMITERS[self.format])

    def labeled(self, records: TextRecords | ArrowTable, labels: Labels, numbers: Numbers | None = None) -> WrittenRows:
        """Return `prepared` records with each row's cluster and its number added. A label of -1 gives empty cells."""
        if numbers is not None and self.rounds_numbers:
            numbers = np.array([rounded(number) for number in numbers.tolist()], numbers.dtype)
        labeled = self._with_columns(records, labels, numbers)
        return labeled.text if isinstance(labeled, TextRecords) else labeled

    def _with_columns(self, records: TextRecords | ArrowTable, labels: Labels, numbers: Numbers | None) -> Any:
        if isinstance(records, TextRecords):
            return self._labeled_lines(records, labels, numbers)
        return self._labeled_table(records, labels, numbers)

    def file(self, batches: Iterable[WrittenRows]) -> Iterator[bytes]:
        """Return the bytes of the file that `labeled` batches make, without any header."""
        if self.format == "xlsx":
            return xlsx.workbook_file(batches, self.more_sheets, computed=self.added)
        if self.format != "parquet":
            return iter(batches)
        row_groups = parquet.join_into_row_groups(batches)
        return parquet.parquet_file(parallel.ahead(row_groups))

    def _labeled_table(self, table: ArrowTable, labels: Labels, numbers: Numbers | None) -> ArrowTable:
        is_left_out = labels < 0
        clusters = _cluster_array(self.clusters).take(pyarrow.array(labels, mask=is_left_out))
        table = table.append_column(self.added[0], clusters)
        if numbers is None:
            return table
        return table.append_column(self.added[1], pyarrow.array(numbers, mask=is_left_out))

    def _labeled_lines(self, records: TextRecords, labels: Labels, numbers: Numbers | None) -> TextRecords:
        # Each row chooses one of a list of suffixes. Without numbers, all the rows of a cluster share theirs.
        is_json = self.format == "jsonl"
        suffixes = _cluster_suffixes(
            self.clusters,
            json_key=self.added[0] if is_json else None,
            delimiter=records.delimiter,
            encoding=records.encoding,
        )
        left_out_choice = np.int32(len(self.clusters))
        choices = np.where(labels < 0, left_out_choice, labels)
        if numbers is not None and len(labels):
            cluster_cells = arrow_strings.unpack(*suffixes).take(choices)
            suffixes = arrow_strings.pack(arrow_strings.join([cluster_cells, *self._number_cells(records, numbers)]))
            choices = np.arange(len(labels), dtype=np.int32)
        return _append_suffixes(records, suffixes, choices, is_json=is_json)

    def _number_cells(self, records: TextRecords, numbers: Numbers) -> list[arrow_strings.Strings | str]:
        """Return the parts that, when they are joined row by row, add each row's number in the records' dialect."""
        texts = arrow_text.plain_texts(pyarrow.array(numbers))
        if self.format == "jsonl":
            return [f",{json.dumps(self.added[1])}:", texts.fill_null("null")]
        if records.decimal == ".":
            return [records.delimiter, texts]
        texts = pyarrow.compute.replace_substring(texts, ".", records.decimal)
        quote = '"' if records.decimal == records.delimiter else ""
        return [records.delimiter, quote, texts, quote]


class RowFile(NamedTuple):
    """How one output of rows is written."""

    writer: RowWriter
    head: bytes  # what stands above the rows


def _append_suffixes(records: TextRecords, suffixes: PackedStrings, choices: Labels, *, is_json: bool) -> TextRecords:
    """Return the records, with a suffix at the end of each row. `choices` is (rows,), and says which."""
    offsets = suffixes.offsets
    if records.is_row is not None:  # the other lines choose an empty suffix, which is added to the list
        empty_choice = len(offsets) - 1
        offsets = np.append(offsets, offsets[-1])
        row_choices = choices
        choices = np.full(len(records.ends), empty_choice, np.int32)
        choices[records.is_row] = row_choices

    n_added_bytes = int(np.diff(offsets)[choices].sum())
    out = bytearray(len(records.text) + n_added_bytes + 1)  # the kernel takes the address after its last byte
    text = np.frombuffer(records.text, np.uint8)
    ends = records.ends.copy()
    length = kernel.append_cells(text, ends, choices, suffixes.data, offsets, is_json, np.frombuffer(out, np.uint8))
    out.resize(length)
    return records._replace(text=out.take_bytes(), ends=ends)


# These two are the same for every batch of an output.
@lru_cache(maxsize=CACHED_COLUMNS)
def _cluster_array(clusters: tuple[str, ...]) -> Any:
    return pyarrow.array(values.cluster_values(clusters))


@lru_cache(maxsize=CACHED_COLUMNS)
def _cluster_suffixes(
    clusters: tuple[str, ...], *, json_key: str | None, delimiter: str, encoding: str
) -> PackedStrings:
    """Return the text that is added to a row of each cluster, and last that for a row that was left out.

    It is a member of a JSON object if there is a `json_key`, and otherwise a delimited cell.
    """
    if json_key is not None:
        key = json.dumps(json_key)
        texts = [f",{key}:{json.dumps(value)}" for value in (*values.cluster_values(clusters), None)]
    else:
        texts = [delimiter + quoted(escape_formula(name), delimiter) for name in (*clusters, "")]
    return arrow_strings.pack_bytes([text.encode(encoding, "replace") for text in texts])
