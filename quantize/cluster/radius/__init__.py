"""Few clusters, with every point within a radius of its center. Start reading at `cover.fit`.

Such centers are a cover of the points. That it is one is checked exactly, and only its size is left to heuristics.
Weights have no say in that size, so a point may have none.
"""
