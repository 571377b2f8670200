"""The names of the ways in which rows are compared."""

from typing import Literal

Scale = Literal["none", "standard"]
Metric = Literal["euclidean", "cosine", "geo", "mixed"]

NPY_HOLDS_NO_DISTANCE = "which cannot record its scale or metric; use parquet, json or csv"
