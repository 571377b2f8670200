"""Reading workbooks: xlsx, xls and ods. This opens the file and chooses a sheet, which sheet/ then reads."""

import operator
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import batched, islice
from typing import IO, Any

lazy import python_calamine as calamine

from quantize import parallel
from quantize.errors import QuantizeError
from quantize.extras import missing_extra
from quantize.inputs import Input
from quantize.table.columns import find_name
from quantize.table.read.batch import LineSummary
from quantize.table.read.errors import short_cause
from quantize.table.read.settings import ReadSettings
from quantize.table.read.sheet.merged import Corner, find_part, merged_ranges
from quantize.table.read.sheet.rows import SheetRows
from quantize.table.read.sheet.table import Area, Sheet, SheetTable
from quantize.table.read.source import Piece, TableSource
from quantize.table.read.text.by_cell import CellLayout
from quantize.text import listed

MAX_UNZIPPED_BYTES = 2_000_000_000  # a sheet is held whole, at several times that
BATCH_ROWS = 2048  # that are turned into columns at a time, and stay in cache


class Source(TableSource):
    """One sheet of a workbook, which is read whole when the source is opened."""

    layout: CellLayout
    text_formats = ("csv", "tsv")

    def __init__(self, source: Input, settings: ReadSettings) -> None:
        book = _open_workbook(source)
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet]
        names = [sheet.name for sheet in sheets]
        unpadded_names = [name.strip() for name in names]
        settings = settings.resolve_auto_sheet(unpadded_names)
        super().__init__(source, settings)

        if settings.sheet is None:
            candidates = [sheet.name for sheet in sheets if sheet.visible == calamine.SheetVisibleEnum.Visible]
        else:
            index = find_name(unpadded_names, settings.sheet.strip())
            if index is None:
                raise QuantizeError(f"has no sheet {settings.sheet!r}; its {len(names):,} are {listed(names)}")
            candidates = [names[index]]
        self._choose_sheet(book, candidates)
        self.notices = self.layout.dialect.preamble.notices
        if settings.sheet is None and len(sheets) > 1:
            self.notices = (f"read sheet {self._sheet_name}; --sheet picks another", *self.notices)

    def pieces(self, remote_bytes: int | None, row_format: str | None) -> Iterator[Piece]:
        return iter(self.table.body)

    def lines_above_rows(self) -> LineSummary:
        return LineSummary(lines=self.layout.dialect.preamble.n_records)

    def _choose_sheet(self, book: Any, names: list[str]) -> None:
        """Use the first of these sheets that has named numbers or several columns of them, or else any numbers.

        If none has, this raises the fault of the sheet with the most numbers, which is likeliest to be the table.
        """
        faults: list[tuple[int, str]] = []
        fallback: tuple[str, SheetTable] | None = None
        for name in names:
            sheet = _read_sheet(self.input, book, name)
            if all(piece.blank_rows().all() for piece in sheet.pieces):
                continue
            try:
                self._use_sheet(name, SheetTable(sheet, self.settings))
            except QuantizeError as fault:
                n_numbers = sum(piece.count_numbers() for piece in sheet.pieces)
                faults.append((n_numbers, f"sheet {name}: {fault}"))
                continue
            if self.has_names or len(self.layout.names) > 1:
                return
            if fallback is None:
                fallback = (name, self.table)

        if fallback is not None:
            self._use_sheet(*fallback)
        elif faults:
            _, message = max(faults)
            raise QuantizeError(message)
        else:
            raise QuantizeError("has no sheet with anything in it")

    def _use_sheet(self, name: str, table: SheetTable) -> None:
        """Make a sheet's table the source's. Raises QuantizeError if it lacks the columns that are wanted."""
        self._sheet_name = name
        self.table = table
        self.layout = table.layout
        self.has_names = bool(table.layout.dialect.preamble.header)
        self.select_columns(self.settings.saved_columns)


def _open_workbook(source: Input) -> Any:
    lack = missing_extra("python_calamine", "excel")
    if lack:
        raise QuantizeError(f"may be a workbook, which {lack}")
    with source.open() as file, _reporting_damage():
        _check_unzipped_size(file)
        return calamine.CalamineWorkbook.from_filelike(file)


def _check_unzipped_size(file: IO[bytes]) -> None:
    """Refuse a zipped workbook that would fill the memory. The file is left at its start."""
    with suppress(zipfile.BadZipFile, NotImplementedError), zipfile.ZipFile(file) as archive:
        size = max((part.file_size for part in archive.infolist()), default=0)
        if size > MAX_UNZIPPED_BYTES:
            raise QuantizeError(f"has a part of {size:,} bytes unzipped, over the limit of {MAX_UNZIPPED_BYTES:,}")
    file.seek(0)


def _read_sheet(source: Input, book: Any, name: str) -> Sheet:
    with _reporting_damage():
        sheet, merged = _load_with_merged_cells(source, book, name)
        if not sheet.start:
            return Sheet(0, [], [])
        top, left = sheet.start
        pieces = [SheetRows.of(batch) for batch in batched(islice(sheet.iter_rows(), top, None), BATCH_ROWS)]
    areas = [
        Area(rows=range(first_row - top, last_row - top + 1), columns=range(first - left, last - left + 1))
        for (first_row, first), (last_row, last) in merged
    ]
    return Sheet(top, pieces, areas)


def _load_with_merged_cells(source: Input, book: Any, name: str) -> tuple[Any, list[tuple[Corner, Corner]]]:
    """Return calamine's sheet, and the first and the last cell of each merged area."""
    load = partial(book.get_sheet_by_name, name, load_merged_cells=False)
    part = find_part(source, name)
    if part is not None:
        sheet, merged = parallel.run(operator.call, [load, partial(merged_ranges, source, part)])
        return sheet, merged
    try:
        sheet = load(load_merged_cells=True)
        return sheet, sheet.merged_cell_ranges
    except calamine.MergedCellsNotSupported:  # as in ods
        return load(), []


@contextmanager
def _reporting_damage() -> Iterator[None]:
    """Turn calamine's failure to read the file into a QuantizeError."""
    try:
        yield
    except QuantizeError:  # which is a ValueError too
        raise
    except calamine.PasswordError:
        raise QuantizeError("has a password; save a copy without one") from None
    except BaseException as error:
        is_panic = type(error).__name__ == "PanicException"  # Rust's, which is no Exception
        if not is_panic and not isinstance(error, calamine.CalamineError | ValueError | OverflowError):
            raise
        cause = short_cause(error)
        if "limit" in cause:
            raise QuantizeError(f"has too large a sheet; look for a stray cell far from the table ({cause})") from None
        raise QuantizeError(f"is a damaged workbook, or a zip file or document of another kind ({cause})") from None
