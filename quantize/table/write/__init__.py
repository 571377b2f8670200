"""Writing a table's rows with their clusters."""
