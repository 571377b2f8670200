"""One or more inputs taken as one table."""

from collections.abc import Collection, Sequence

from quantize.errors import QuantizeError, reading
from quantize.inputs import Input
from quantize.table.read import TableSource, open_source
from quantize.table.read.settings import ReadSettings
from quantize.text import listed


class SourceGroup:
    """Sources that give the same columns in the same order."""

    def __init__(self, inputs: Sequence[Input], settings: ReadSettings) -> None:
        self.settings = settings
        self.sources: list[TableSource] = []
        self.sparse_columns: list[str] = []  # that were dropped as mostly empty
        for source in inputs:
            with reading(source.name):
                self.sources.append(open_source(source, settings))
        self.select_columns()

    @property
    def names(self) -> tuple[str, ...]:
        return self.sources[0].layout.names

    @property
    def chosen_by_user(self) -> bool:
        """Whether the user named the columns, in an option or by a saved table."""
        return self.settings.choice.wanted is not None or self.settings.saved_columns is not None

    def select_columns(self) -> None:
        """Select a supplied table's columns in every source, or else the first source's own."""
        table, first = self.settings.saved_columns, self.sources[0]
        for source in self.sources:
            with reading(source.input.name):
                source.select(table)
        if self.settings.only_labels:
            return
        if not self.chosen_by_user:  # a column that is blank in one file may be text in another
            everywhere = set(self.names).intersection(*(source.layout.names for source in self.sources))
            for source in self.sources:
                columns, used = source.layout.columns, source.layout.selection.used
                source.use(at for at in used if columns[at].kind != "blank" or columns[at].name in everywhere)
        elif (
            self.settings.choice.wanted is None and not self.settings.wants_places
        ):  # a new fit keeps the input's own order
            first.use(sorted(first.layout.selection.used))
        for source in self.sources[1:]:
            with reading(source.input.name):
                if len(source.layout.parsed_names) != len(first.layout.parsed_names):
                    raise QuantizeError(
                        f"has columns {listed(source.layout.names)}, but {first.input.name} has {listed(self.names)}"
                    )
                if source.layout.names != self.names:
                    source.select(self.names)

    def drop_sparse_columns(self, sparse: Collection[int]) -> None:
        """Stop reading the columns at these places among `names`."""
        self.sparse_columns = [self.names[at] for at in sorted(sparse)]
        for source in self.sources:
            source.use(place for at, place in enumerate(source.layout.selection.used) if at not in sparse)
