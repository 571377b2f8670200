"""The script that a user of Polars and scikit-learn would write for one of the jobs in benchmarks.tables.

Usage: python polars_kmeans.py SOURCE table|labels|members TARGET
"""

import sys
from pathlib import Path

import numpy as np
import polars
from sklearn.cluster import KMeans

NUMBERS = ["a", "b", "c", "d"]
READERS = {
    ".csv": polars.scan_csv,
    ".jsonl": polars.scan_ndjson,
    ".parquet": polars.scan_parquet,
    ".xlsx": lambda source: polars.read_excel(source).lazy(),
}


def main(source: str, emit: str, target: str) -> None:
    """Read the source, fit ten clusters, and write what `emit` names to the target."""
    query = READERS[Path(source).suffix](source)
    if emit == "table":  # the other columns are then not parsed
        query = query.select(NUMBERS)
    frame = query.collect()
    points = frame.select(NUMBERS).to_numpy(order="c", writable=True)
    model = KMeans(10, random_state=0, copy_x=False).fit(points)

    rows = frame.with_columns(cluster=model.labels_)
    if emit == "table":
        rows = polars.DataFrame(model.cluster_centers_)
    if emit == "members":
        offsets = points - model.cluster_centers_[model.labels_]
        rows = rows.with_columns(distance=np.linalg.norm(offsets, axis=1))
        distance = polars.col("distance")
        rows = rows.filter(distance == distance.min().over("cluster"))

    match Path(target).suffix:
        case ".csv":
            rows.write_csv(target)
        case ".tsv":
            rows.write_csv(target, separator="\t")
        case ".jsonl":
            rows.write_ndjson(target)
        case ".parquet":
            rows.write_parquet(target)


if __name__ == "__main__":
    main(*sys.argv[1:])
