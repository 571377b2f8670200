"""The settings for reading a table."""

from typing import NamedTuple

from quantize.table.columns import Choice


class ReadSettings(NamedTuple):
    """How a table is written, and which of its columns are wanted. What is None is detected."""

    choice: Choice = Choice()
    saved_columns: tuple[str, ...] | None = None  # the columns of a table of centers that the run was given
    only_labels: bool = False  # those centers are applied as they are, so nothing is fitted
    wants_places: bool = False  # the columns to use are latitude and longitude
    missing: tuple[str, ...] = ()  # the user's codes for no value
    sheet: str | None = None  # a name, or a position from 1
    skip: int = 0  # lines to pass over at the start
    header: bool | None = None
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    on_workers: bool = False  # other processes read the file, each a range of its bytes
    copies_rows: bool = False  # the output holds the input's rows, so every cell must come through
