"""Labeled rows in an output folder, where each file has the name and, if it can, the format of its input."""

from collections.abc import Iterable
from pathlib import Path

from quantize import compressed
from quantize.formats import OutputFormat
from quantize.inputs import Input


def own_format(inputs: Iterable[Input]) -> str:
    """Return the format that all these tables have, if we write it, or else csv."""
    names = {_own_format(part) for source in inputs for part in source.parts}
    return names.pop() if len(names) == 1 else "csv"


def part_path(part: Input, table: Input, written: OutputFormat) -> Path:
    """Return where the rows of one of a folder's parts go, below the output folder."""
    relative = compressed.without_suffix(Path(part.name).relative_to(table.name))
    if part.format is not None and written.name == part.format.name:
        return relative  # whatever its extension is; Spark calls its JSON Lines .json
    return relative.with_suffix(written.suffixes[0])


def _own_format(part: Input) -> str:
    assert part.format is not None
    if part.format.name in ("parquet", "jsonl"):
        return part.format.name
    is_tsv = compressed.without_suffix(Path(part.name)).suffix.lower() in (".tsv", ".tab")
    return "tsv" if is_tsv else "csv"
