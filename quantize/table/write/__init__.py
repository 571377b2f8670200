"""Turning a table's rows and their clusters into the bytes of each output format."""
