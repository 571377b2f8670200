"""Giving each of a table's rows its cluster. `nearest` finds the labels, and the labelers give them out in batches."""
