"""From a table's complete rows to the points that are clustered."""
