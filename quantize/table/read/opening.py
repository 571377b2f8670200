"""Opening an input as the source for its format."""

from contextlib import suppress

from quantize.declarations import AUTO
from quantize.errors import QuantizeError
from quantize.inputs import Input
from quantize.table.columns import find_columns
from quantize.table.read.settings import ReadSettings
from quantize.table.read.source import TableSource
lazy from quantize.table.read.memory import open_value


def open_source(source: Input, settings: ReadSettings) -> TableSource:
    """Return the source for an input, with its columns yet to be selected.

    `--columns auto` is resolved here. It is first tried as a name, and means the default if no column has that name.
    The input is then opened again, since a source looks at more of its columns when none is named.
    """
    wanted = settings.choice.wanted or ()
    if [word.lower() for word in wanted] != [AUTO]:
        return _open_by_format(source, settings)

    with suppress(QuantizeError):  # a fault of the input itself comes up again below
        opened = _open_by_format(source, settings)
        if find_columns(opened.layout.columns, wanted):
            return opened
    default_choice = settings.choice._replace(wanted=None)
    return _open_by_format(source, settings._replace(choice=default_choice))


def _open_by_format(source: Input, settings: ReadSettings) -> TableSource:
    if source.is_sparse:
        raise QuantizeError("is a sparse matrix, which can be neither joined with other inputs nor taken as centers")

    format_name = source.format.name if source.format else None
    if format_name != "workbook":
        settings = settings.resolve_auto_sheet(sheet_names=())
        if settings.sheet is not None:
            raise QuantizeError("is not a workbook, so it has no --sheet")
    if settings.skip and format_name not in ("text", "workbook"):
        raise QuantizeError("is neither delimited text nor a workbook, so it has no lines to --skip")

    if source.format is None:
        return open_value(source, settings)
    source.require("table")
    source_class: type[TableSource] = source.format.load().Source
    return source_class(source, settings)
