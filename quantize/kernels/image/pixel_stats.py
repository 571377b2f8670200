"""The old name."""

from quantize.kernels.image.entry_errors import add_errors as add_errors  # BRIDGE
