"""Opening an input as the source for its format."""

from quantize.errors import QuantizeError
from quantize.inputs import Input
from quantize.table.read.settings import ReadSettings
from quantize.table.read.source import TableSource
lazy from quantize.table.read.memory import open_value


def open_source(source: Input, settings: ReadSettings) -> TableSource:
    """Return the source for an input, with its columns yet to be selected."""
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
