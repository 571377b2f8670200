"""Deciding which of a table's rows and columns are data, and telling the user what was left out."""
