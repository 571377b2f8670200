"""A fast color quantizer and data reducer.

Names load on first use, so that the command can set up NumPy before importing it.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from quantize.errors import QuantizeError

if TYPE_CHECKING:
    from quantize.cluster.api import Clustering, kmeans

__version__ = "0.1.0"
__all__ = ["Clustering", "QuantizeError", "kmeans"]

_HOMES = {"kmeans": "cluster.api", "Clustering": "cluster.api"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'quantize' has no attribute {name!r}")
    return getattr(import_module(f"quantize.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
