"""The format versions of saved tables. A table saved by any release must open in every later one."""

import json
from typing import Any

from quantize.errors import QuantizeError

# A table states the earliest version that has all it needs, so that as many releases as possible can read it.
TABLE_VERSION = 2
MIXED_TABLE_VERSION = 3
LATEST_VERSION = MIXED_TABLE_VERSION
PALETTE_VERSION = 1


def json_clusters(text: str) -> dict[str, Any]:
    """Return the JSON object of a saved table or palette, checked to have a known version and a list of clusters."""
    try:
        table = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise QuantizeError(f"is not valid JSON: {error}") from None

    version = table.get("version", 1)
    known = range(1, LATEST_VERSION + 1)
    if version not in (*known, *map(str, known)):  # an editor may have put it in quotes
        raise QuantizeError(
            f"is a table of version {version}, and this quantize reads up to {LATEST_VERSION}; upgrade it"
        )

    clusters = table.get("clusters")
    if not isinstance(clusters, list) or not clusters or not all(isinstance(entry, dict) for entry in clusters):
        raise QuantizeError('has no list of "clusters", so it is not a saved table')
    return dict(table)
