"""Measuring how far a result is from its source."""
