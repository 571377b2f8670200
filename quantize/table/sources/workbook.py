"""Workbooks: xlsx, xls and ods. A sheet is written out as a CSV, and so is read by the very same rules."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache
from itertools import batched, islice
from typing import IO, Any

import numpy as np
import pyarrow
lazy import python_calamine as calamine

from quantize import formats
from quantize.errors import QuantizeError
from quantize.inputs import Input
from quantize.options import missing_extra
from quantize.table import columns
from quantize.table.options import TableOptions
from quantize.table.sources import text
from quantize.text import listed

MAX_UNZIPPED_BYTES = 2_000_000_000  # a sheet is held whole, at several times that
CACHED_TEXTS = 1 << 14  # categories and dates repeat
BATCH_ROWS = 2048  # that are turned into columns at a time, and stay in cache
MIN_PLAIN, MAX_PLAIN = 1e-4, 1e10  # between these, neither Arrow nor Python prints a number with an exponent
TYPED_FORMATS = ("jsonl", "parquet", "npy")  # which no spreadsheet takes formulas from


class Source(text.Source):
    def __init__(self, source: Input, options: TableOptions) -> None:
        if lack := missing_extra("python_calamine", "excel"):
            raise QuantizeError(f"is a workbook, which {lack}")
        with source.open() as file, _naming_damage():
            _check_size(file)
            book = calamine.CalamineWorkbook.from_filelike(file)
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet]
        self._has_others = len(sheets) > 1 and options.sheet is None
        names = [sheet.name for sheet in sheets if sheet.visible == calamine.SheetVisibleEnum.Visible]
        if options.sheet is not None:
            names = [_named([sheet.name for sheet in sheets], options.sheet)]
        self._open_first_table(book, names, source.name, options)

    def _open_first_table(self, book: Any, names: list[str], title: str, options: TableOptions) -> None:
        """Open the first sheet with named columns of numbers or, failing that, the first with any numbers."""
        as_csv = replace(options, delimiter=",", encoding="utf-8")
        faults = [(0, "has no sheet with anything in it")]  # that of the sheet with most digits is the one to tell
        bare: dict[str, Any] = {}  # what this source was for the first sheet that had numbers and no names
        for self._sheet in names:
            with _naming_damage():
                data = _csv(book.get_sheet_by_name(self._sheet, load_merged_cells=False), options)
            try:
                super().__init__(Input(title, stream=io.BytesIO(data), format=formats.TEXT), as_csv)
                self.select(options.supplied.names if options.supplied else None)
            except QuantizeError as fault:
                n_digits = sum(map(data.count, b"0123456789"))
                faults += [(1 + n_digits, f"sheet {self._sheet}: {fault}")] * bool(data.strip())
                continue
            if self.named or len(self.layout.names) > 1:
                return
            bare = bare or dict(vars(self))
        if not bare:
            raise QuantizeError(max(faults)[1])
        vars(self).update(bare)

    def notices(self) -> list[str]:
        return [f"read sheet {self._sheet}; --sheet picks another"] * self._has_others + super().notices()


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


def _csv(sheet: Any, options: TableOptions) -> bytes:
    """The sheet's used cells. Blank lines stand for the rows above them, so that a line's number is its row's."""
    inert = str if options.format in TYPED_FORMATS else columns.inert_cell

    @lru_cache(maxsize=CACHED_TEXTS, typed=True)
    def written(cell: Any) -> str:
        words = str(cell).replace(".", ",") if isinstance(cell, float) else inert(str(cell))
        words = columns.quoted(words.removesuffix(",0") if isinstance(cell, float) else words)
        return f'"{words}"' if words.lstrip()[:1] == "#" else words  # a sheet has no comments

    def texts(column: tuple[Any, ...]) -> Iterable[str]:
        if options.decimal == ",":
            return map(written, column)
        # Arrow prints numbers faster than Python does, and spells plain ones alike.
        if set(map(type, column)) == {float}:
            sizes = np.abs(numbers := np.array(column))
            if ((sizes < MAX_PLAIN) & ((sizes >= MIN_PLAIN) | (sizes == 0))).all():
                return pyarrow.array(numbers).cast(pyarrow.string()).to_pylist()  # type: ignore[no-any-return]
        return [repr(cell).removesuffix(".0") if type(cell) is float else written(cell) for cell in column]

    n_above, file = int((sheet.start or [0])[0]), io.BytesIO()
    file.write(b"\n" * n_above)
    for rows in batched(islice(sheet.iter_rows(), n_above, None) if sheet.start else (), BATCH_ROWS):
        lines = map(",".join, zip(*map(texts, zip(*rows, strict=True)), strict=True))
        file.write(("\n".join(lines) + "\n").encode(errors="replace"))
    return file.getvalue()
