"""The version of saved JSON tables. A table saved by any release must open in every later one."""

import json
from typing import Any

from quantize.errors import QuantizeError

TABLE_VERSION = 2  # the latest, in which centroid tables are written
PALETTE_VERSION = 1  # which has all that a palette needs, so that any release can read one


def json_clusters(text: str) -> dict[str, Any]:
    """A saved table, checked to be of a known version and to have a list of clusters."""
    try:
        table = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise QuantizeError(f"is not valid JSON: {error}") from None
    known = range(1, TABLE_VERSION + 1)
    if table.get("version", 1) not in (*known, *map(str, known)):
        raise QuantizeError(
            f"is a table of version {table['version']}, and this quantize reads up to {TABLE_VERSION}; upgrade it"
        )
    clusters = table.get("clusters")
    if not isinstance(clusters, list) or not clusters or not all(isinstance(entry, dict) for entry in clusters):
        raise QuantizeError('has no list of "clusters", so it is not a saved table')
    return dict(table)
