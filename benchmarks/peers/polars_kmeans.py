"""The script that a user of Polars and scikit-learn would write for one of the jobs in benchmarks.tables.

Usage: python polars_kmeans.py SOURCE table|labels|distances|members TARGET
"""

import sys
from pathlib import Path

import numpy as np
import polars
from sklearn.cluster import KMeans

READERS = {
    ".csv": polars.read_csv,
    ".jsonl": polars.read_ndjson,
    ".parquet": polars.read_parquet,
    ".arrow": polars.read_ipc,
    ".xlsx": polars.read_excel,
}


def main(source: str, emit: str, target: str) -> None:
    """Read the source, fit ten clusters, and write what `emit` names to the target."""
    frame = READERS[Path(source).suffix](source)
    points = frame.drop("id", "name").to_numpy()
    model = KMeans(10, random_state=0).fit(points)

    rows = frame.with_columns(cluster=model.labels_)
    if emit == "table":
        rows = polars.DataFrame(model.cluster_centers_)
    if emit in ("distances", "members"):
        offsets = points - model.cluster_centers_[model.labels_]
        rows = rows.with_columns(distance=np.linalg.norm(offsets, axis=1))
    if emit == "members":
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
        case ".npy":
            np.save(target, model.labels_)


if __name__ == "__main__":
    main(*sys.argv[1:])
