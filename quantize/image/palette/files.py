"""The old name."""

from quantize.image.palette.read import as_palette as as_palette  # BRIDGE
from quantize.image.palette.read import load_palette as load_palette  # BRIDGE
