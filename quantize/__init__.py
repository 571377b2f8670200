"""A fast color quantizer and data reducer.

Names load on first use, so that the command can set up NumPy before importing it.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from quantize.errors import OptionError, QuantizeError

if TYPE_CHECKING:
    from quantize.image.api import as_palette, fit_palette, palettize, reduce_image, reduce_images, save_palette
    from quantize.image.picture import Picture
    from quantize.table.api import load_table, reduce_table, save_table
    from quantize.table.kmeans import Clustering, kmeans
    from quantize.table.model import Model

__version__ = "0.2.0"
__all__ = [
    "Clustering", "Model", "OptionError", "Picture", "QuantizeError", "as_palette", "fit_palette", "kmeans",
    "load_table", "palettize", "reduce_image", "reduce_images", "reduce_table", "save_palette", "save_table",
]  # fmt: skip

_MODULES = {
    "image.api": ("as_palette", "fit_palette", "palettize", "reduce_image", "reduce_images", "save_palette"),
    "image.picture": ("Picture",),
    "table.api": ("load_table", "reduce_table", "save_table"),
    "table.kmeans": ("Clustering", "kmeans"),
    "table.model": ("Model",),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return globals().setdefault(name, getattr(import_module(f"quantize.{module}"), name))
    raise AttributeError(f"module 'quantize' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
