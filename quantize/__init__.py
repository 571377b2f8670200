"""A fast color quantizer and data reducer. docs/library.md describes these names, which are all that is public.

Each name is imported on first use, so that the command can set up NumPy's threads before NumPy is loaded.
"""

from quantize.errors import OptionError, QuantizeError
from quantize.release import VERSION
lazy from quantize.api.images import as_palette, fit_palette, palettize, reduce_image, reduce_images, save_palette
lazy from quantize.api.model import Model
lazy from quantize.api.points import Clustering, kmeans
lazy from quantize.api.tables import load_table, reduce_table, save_table
lazy from quantize.image.picture import Picture

__version__ = VERSION
__all__ = [
    "Clustering",
    "Model",
    "OptionError",
    "Picture",
    "QuantizeError",
    "as_palette",
    "fit_palette",
    "kmeans",
    "load_table",
    "palettize",
    "reduce_image",
    "reduce_images",
    "reduce_table",
    "save_palette",
    "save_table",
]
