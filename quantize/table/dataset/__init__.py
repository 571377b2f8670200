"""A table's rows on their way through the stages, for each way of holding them: here, on workers, or sparse."""
