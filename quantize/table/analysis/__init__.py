"""Explaining a fit: choosing k, describing the clusters, and plotting them."""
