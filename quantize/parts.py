"""A folder of parts, as Spark, Dask, DuckDB or Polars writes one table: many files, perhaps in Hive's partitions."""

import re
from collections import defaultdict
from itertools import chain
from pathlib import Path
lazy from urllib.parse import unquote

lazy from natsort import natsorted

from quantize import compressed, folders, formats
from quantize.errors import QuantizeError, reading
from quantize.inputs import Input
from quantize.text import listed

PART_SUFFIXES = (".parquet", ".pq", ".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".arrow", ".feather", ".npy")
_PART_WITHOUT_SUFFIX = r"part-\d.*|\d+_\d.*"  # as Hadoop, Hive and Trino name them
_NO_VALUE = ("__HIVE_DEFAULT_PARTITION__", "NULL")  # as a partition's value


def table_in(name: str, output_folder: Path | None = None) -> Input | None:
    """Return the table whose parts lie below a folder, or None if there are none. Raises QuantizeError."""
    folder = Path(name)
    # The files of such a table include those of its earlier versions, so they would give rows twice.
    if any(next(folder.glob(log), None) for log in ("_delta_log", ".hoodie", "metadata/*.metadata.json")):
        raise QuantizeError("is a Delta, Hudi or Iceberg table, whose log says which files count; export it as Parquet")

    by_suffix = defaultdict(list)
    for path in chain.from_iterable(folders.walk(folder, output_folder)):
        suffix = _part_suffix(path, folder)
        if suffix is not None:
            by_suffix[suffix].append(path)
    if len(by_suffix) > 1:
        by_suffix.pop(".json", None)  # beside other parts, it describes them
    if len(by_suffix) > 1:
        kinds = listed(sorted(by_suffix))
        raise QuantizeError(f"holds tables of several kinds ({kinds}); name the files that are wanted, with --shared")
    if not by_suffix:
        return None

    (paths,) = by_suffix.values()
    paths = natsorted(paths, key=str)  # so that part.10 follows part.9
    parts = []
    for path in paths:
        with reading(str(path)):
            parts.append(Input.of(path)._replace(partition=_partition(path.relative_to(folder))))
    return Input(name, value=parts, format=formats.PARTS)


def _part_suffix(path: Path, folder: Path) -> str | None:
    """Return the extension of a file that is a part, less any of compression; or None if it is no part."""
    if folders.is_folder(path):  # which could not be listed, so that parts may be missing
        Input.of(path)
    # Markers such as _SUCCESS, and unfinished work in _temporary, begin with an underscore.
    if any(name.startswith("_") and "=" not in name for name in path.relative_to(folder).parts):
        return None
    suffix = compressed.without_suffix(path).suffix.lower()
    if suffix not in PART_SUFFIXES and (suffix or not re.fullmatch(_PART_WITHOUT_SUFFIX, path.name)):
        return None
    with reading(str(path)), path.open("rb") as file:
        is_empty = not compressed.unzipped(file).read(formats.HEAD_BYTES).strip()
    return None if is_empty else suffix


def _partition(relative: Path) -> tuple[tuple[str, str], ...]:
    """Return the names and values in the folders of a path such as `year=2024/part-0.csv`. A value may be empty."""
    pairs = (name.partition("=") for name in relative.parent.parts if "=" in name)
    return tuple((unquote(key), "" if value in _NO_VALUE else unquote(value)) for key, _equals, value in pairs)
