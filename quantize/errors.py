"""The one error that bad input raises."""


class QuantizeError(ValueError):
    """Input or options that cannot be used. The message is one line, and leaves the file's name to the caller."""
