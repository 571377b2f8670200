"""Assigners, which give each point its nearest center and add up what each cluster then holds.

`brute_force`, `active_set` and `kd_tree` are exact, and `assigners` chooses among them. `neighboring_centers` is
approximate, and is for fits with many clusters. `pruned_search` gives nearly exact labels to end a fast one.
"""
