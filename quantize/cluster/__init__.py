"""Clustering of weighted points in any number of dimensions. Start reading at `engine.fit`.

These words mean the same throughout the package:

- n is the number of points, d their number of features, and k the number of clusters.
- The error is the weighted sum of squared distances from the points to their centers (SSE), unless it is called RMS.
- A pass gives every point its nearest center once. An assigner makes passes, and a tally holds their sums by cluster.
- A summary is a smaller set of weighted points that stands for all of them: a sample, or the cells of a grid.
- Locked centers are given by the caller. They come first among the centers and never move.
"""
