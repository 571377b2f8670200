"""Workbooks: xlsx, xls and ods. This opens the file and chooses a sheet, which `sheet` then reads."""

import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import batched, islice
from typing import IO, Any

lazy import python_calamine as calamine

from quantize.errors import QuantizeError
from quantize.extras import missing_extra
from quantize.inputs import Input
from quantize.table import columns
from quantize.table.read import Piece, Surroundings, TableSource
from quantize.table.read.settings import ReadSettings
from quantize.table.read.sheet import Sheet, SheetLayout, SheetRows
from quantize.text import listed

MAX_UNZIPPED_BYTES = 2_000_000_000  # a sheet is held whole, at several times that
BATCH_ROWS = 2048  # that are turned into columns at a time, and stay in cache


class Source(TableSource):
    layout: SheetLayout
    text_formats = ("csv", "tsv")

    def __init__(self, source: Input, settings: ReadSettings) -> None:
        super().__init__(source, settings)
        if lack := missing_extra("python_calamine", "excel"):
            raise QuantizeError(f"is a workbook, which {lack}")
        with source.open() as file, _naming_damage():
            _check_size(file)
            book = calamine.CalamineWorkbook.from_filelike(file)
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet]
        self._has_others = len(sheets) > 1 and settings.sheet is None
        names = [sheet.name for sheet in sheets if sheet.visible == calamine.SheetVisibleEnum.Visible]
        if settings.sheet is not None:
            names = [_named([sheet.name for sheet in sheets], settings.sheet)]
        self._open_first_table(book, names)

    def _open_first_table(self, book: Any, names: list[str]) -> None:
        """Open the first sheet with named columns of numbers or, failing that, the first with any numbers."""
        faults: list[tuple[int, str]] = []  # with each sheet's count of numbers: the fullest is the one to tell of
        fallback: tuple[str, Sheet] | None = None
        for name in names:
            with _naming_damage():
                first_row, pieces = _cells(book.get_sheet_by_name(name, load_merged_cells=False))
            if all(piece.are_blank().all() for piece in pieces):
                continue
            try:
                self._open(name, Sheet(first_row, pieces, self.settings))
            except QuantizeError as fault:
                faults.append((sum(piece.count_numbers() for piece in pieces), f"sheet {name}: {fault}"))
                continue
            if self.named or len(self.layout.names) > 1:
                return
            fallback = fallback or (name, self._sheet)
        if fallback is None:
            raise QuantizeError(max(faults)[1] if faults else "has no sheet with anything in it")
        self._open(*fallback)

    def _open(self, name: str, sheet: Sheet) -> None:
        self._name, self._sheet = name, sheet
        self.layout, self.named = sheet.layout, sheet.layout.dialect.header is not None
        self.select(self.settings.saved_columns)

    def pieces(self, remote_bytes: int | None, row_format: str | None) -> Iterator[Piece]:
        return iter(self._sheet.body)

    def head(self, added: Sequence[str], row_format: str) -> bytes:
        return self._sheet.head(added, row_format)

    def above_rows(self) -> Surroundings:
        return Surroundings(self._sheet.n_above_body)

    def notices(self) -> list[str]:
        chosen = [f"read sheet {self._name}; --sheet picks another"] if self._has_others else []
        return [*chosen, *self.layout.dialect.notices]


def _cells(sheet: Any) -> tuple[int, list[SheetRows]]:
    """The place of a sheet's first used row, and its rows from there on."""
    if not sheet.start:
        return 0, []
    first_row = int(sheet.start[0])
    rows = islice(sheet.iter_rows(), first_row, None)
    return first_row, [SheetRows.of(batch) for batch in batched(rows, BATCH_ROWS)]


@contextmanager
def _naming_damage() -> Iterator[None]:
    try:
        yield
    except calamine.PasswordError:
        raise QuantizeError("has a password; save a copy without one") from None
    except BaseException as error:  # Rust's panic is no Exception
        if not isinstance(error, calamine.CalamineError | ValueError | OverflowError) and not _is_panic(error):
            raise
        if isinstance(error, QuantizeError):
            raise
        cause = " ".join(str(error).split())[:120]
        if "limit" in cause:
            raise QuantizeError(f"has too large a sheet; look for a stray cell far from the table ({cause})") from None
        raise QuantizeError(f"is a damaged workbook, or another kind of document ({cause})") from None


def _is_panic(error: BaseException) -> bool:
    return type(error).__name__ == "PanicException"


def _check_size(file: IO[bytes]) -> None:
    with suppress(zipfile.BadZipFile, NotImplementedError), zipfile.ZipFile(file) as archive:
        if (size := max((part.file_size for part in archive.infolist()), default=0)) > MAX_UNZIPPED_BYTES:
            raise QuantizeError(f"has a part of {size:,} bytes unzipped, over the limit of {MAX_UNZIPPED_BYTES:,}")
    file.seek(0)


def _named(names: list[str], wanted: str) -> str:
    """A name wins over a position, as it does for a column."""
    place = columns.position([columns.Column(name.strip()) for name in names], wanted.strip())
    if place is None:
        raise QuantizeError(f"has no sheet {wanted!r}; its {len(names):,} are {listed(names)}")
    return names[place]
