"""One or more inputs taken as one table."""

from collections.abc import Collection, Sequence
from contextlib import suppress

from quantize.declarations import AUTO
from quantize.errors import QuantizeError, reading
from quantize.inputs import Input
from quantize.table.columns import display_names, find_columns
from quantize.table.read.errors import NoRowsError
from quantize.table.read.opening import open_source
from quantize.table.read.settings import ReadSettings
from quantize.table.read.source import TableSource
from quantize.text import listed


class SourceGroup:
    """The sources of some inputs, with columns selected so that all give the same ones in the same order."""

    settings: ReadSettings  # in which "auto" is resolved

    def __init__(self, inputs: Sequence[Input], settings: ReadSettings) -> None:
        parts = [part for source in inputs for part in source.parts]
        # The columns that folders are named for are written with the rows, but never clustered.
        self.partition_names = list(dict.fromkeys(name for part in parts for name, _value in part.partition))
        self.sources: list[TableSource] = []
        for part in parts:
            try:
                with reading(part.name):
                    self._open(part, settings)
            except NoRowsError:
                if any(part is source for source in inputs):  # an empty part of a folder is usual, and no fault
                    raise
        if not self.sources:
            raise NoRowsError("has no rows")
        self.sparse_columns: list[str] = []  # the names of those that were dropped as mostly empty
        self.select_columns()

    def _open(self, part: Input, settings: ReadSettings) -> None:
        """Add a source. The first decides for all what `--columns auto` means, but each workbook has its own sheets."""
        if self.sources:
            self.sources.append(open_source(part, settings._replace(choice=self.settings.choice)))
            return
        first = _open_resolving_auto_columns(part, settings)
        own_names = display_names(first.layout.columns)
        self.partition_names = [name for name in self.partition_names if name not in own_names]
        first.settings = first.settings._replace(choice=first.settings.choice.without(self.partition_names))
        self.settings = first.settings
        self.sources.append(first)

    @property
    def names(self) -> tuple[str, ...]:
        """The names of the columns that are clustered, as the first source has them."""
        return self.sources[0].layout.names

    def select_columns(self) -> None:
        """Select a saved table's columns in every source, or else the first source's own."""
        settings = self.settings
        for source in self.sources:
            with reading(source.input.name):
                source.select_columns(settings.saved_columns)
        if settings.only_labels:
            return

        first, *others = self.sources
        if not settings.columns_are_chosen:
            self._drop_unshared_blank_columns()
        elif settings.choice.wanted is None and not settings.wants_places:
            # The columns are a saved table's, but a new fit keeps the input's own order.
            first.use_columns(sorted(first.layout.selection.used))
        for source in others:
            with reading(source.input.name):
                self._align_with_first(source)

    def drop_sparse_columns(self, sparse: Collection[int]) -> None:
        """Stop reading the columns that have these indices among `names`."""
        self.sparse_columns = [self.names[index] for index in sorted(sparse)]
        for source in self.sources:
            used = source.layout.selection.used
            source.use_columns(column for index, column in enumerate(used) if index not in sparse)

    def _drop_unshared_blank_columns(self) -> None:
        """Use a blank column only if every source does. One that is blank in one file may be text in another."""
        shared = set(self.names).intersection(*(source.layout.names for source in self.sources))
        for source in self.sources:
            columns = source.layout.columns
            used = source.layout.selection.used
            kept = [index for index in used if columns[index].kind != "blank" or columns[index].name in shared]
            source.use_columns(kept)

    def _align_with_first(self, source: TableSource) -> None:
        """Make a source give the first one's columns, in the same order. Raises QuantizeError if it cannot."""
        first = self.sources[0]
        names = source.layout.names
        # Files with the same columns may seem to differ by their first rows, as when one has only a few.
        is_alike = source.has_names and display_names(source.layout.columns) == display_names(first.layout.columns)
        if len(source.layout.parsed_names) != len(first.layout.parsed_names) and not is_alike:
            raise QuantizeError(f"has columns {listed(names)}, but {first.input.name} has {listed(self.names)}")
        if names != self.names:
            source.select_columns(self.names)


def _open_resolving_auto_columns(source: Input, settings: ReadSettings) -> TableSource:
    """Open an input. `--columns auto` is first tried as a name, and means the default if no column is called so.

    The input is then opened again, since which sheet is read, and which columns are sampled, depends on the choice.
    """
    wanted = settings.choice.wanted or ()
    if [word.lower() for word in wanted] != [AUTO]:
        return open_source(source, settings)

    with suppress(QuantizeError):  # a fault of the input itself comes up again below
        opened = open_source(source, settings)
        find_columns(opened.layout.columns, wanted)  # which raises if there is no such column
        return opened
    default_choice = settings.choice._replace(wanted=None)
    return open_source(source, settings._replace(choice=default_choice))
