"""A fast color quantizer and data reducer.

Names load on first use, so that the command can set up NumPy before importing it.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from quantize.errors import QuantizeError

if TYPE_CHECKING:
    from quantize.cluster.api import Clustering, kmeans
    from quantize.image.api import as_palette, fit_palette, palettize, save_palette
    from quantize.table.api import load_table, save_table

__version__ = "0.1.0"
__all__ = [
    "Clustering",
    "QuantizeError",
    "as_palette",
    "fit_palette",
    "kmeans",
    "load_table",
    "palettize",
    "save_palette",
    "save_table",
]

_HOMES = {
    **dict.fromkeys(["Clustering", "kmeans"], "cluster"),
    **dict.fromkeys(["as_palette", "fit_palette", "palettize", "save_palette"], "image"),
    **dict.fromkeys(["load_table", "save_table"], "table"),
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'quantize' has no attribute {name!r}")
    return getattr(import_module(f"quantize.{_HOMES[name]}.api"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
