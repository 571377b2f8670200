"""Clusters of bounded size. Start reading at `search.fit`.

A cluster's size is its points' summed weight. `bounds` checks what was asked for, `assigner` shares the points among
given centers within the bounds, and `rounding` makes whole again the few weighted points that it splits.
"""
