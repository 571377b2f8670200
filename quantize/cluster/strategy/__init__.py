"""Ways of finding good centers. `cluster.engine` chooses among them.

- `search` is the usual k-means. It draws on `grid` and `tails` for a summary, and on `breathing` to improve on Lloyd.
- `regions` takes over when k is large, with `region_seeding` and `swaps`.
- `projected` runs that in a subspace, for a fast fit of wide points.
- `polishing` looks for the very best clustering of few points.
- `sparse_fit` is for sparse points, and `exact_1d` for a single column.
- `baselines` has Wu's quantizer and the octree.
"""
