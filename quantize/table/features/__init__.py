"""From a table's numbers to the points that are clustered."""
