"""Centroid tables as files."""
