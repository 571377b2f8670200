"""The settings for reading a table."""

from collections.abc import Sequence
from typing import NamedTuple

from quantize.declarations import AUTO
from quantize.table.columns import ColumnChoice, find_name


class ReadSettings(NamedTuple):
    """How a table is written, and which of its columns are wanted. What is None is detected.

    A column or a sheet may really be called "auto", so that word stays in `choice` and `sheet` until the input is
    open. `SourceGroup.settings` have it resolved.
    """

    choice: ColumnChoice = ColumnChoice()
    saved_columns: tuple[str, ...] | None = None  # the columns of a table of centers that the run was given
    only_labels: bool = False  # those centers are applied as they are, so nothing is fitted
    wants_places: bool = False  # the columns to use are latitude and longitude
    wants_categories: bool = False  # columns of text are used too, and `saved_columns` are only those of numbers
    missing: tuple[str, ...] = ()  # the user's codes for no value
    sheet: str | None = None  # a name, or a position from 1
    skip: int = 0  # lines to pass over at the start
    header: bool | None = None
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    on_workers: bool = False  # other processes read the file, each a range of its bytes
    copies_rows: bool = False  # the output holds the input's rows, so every cell must come through

    @property
    def columns_are_chosen(self) -> bool:
        """Whether the user chose the columns, with --columns or by a saved table."""
        return self.choice.wanted is not None or self.saved_columns is not None

    def resolve_auto_sheet(self, sheet_names: Sequence[str]) -> ReadSettings:
        """Return the settings with the default for `--sheet auto`, unless one of an input's sheets is called so."""
        if self.sheet is not None and self.sheet.lower() == AUTO and find_name(sheet_names, self.sheet) is None:
            return self._replace(sheet=None)
        return self
