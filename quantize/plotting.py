"""What the pictures of a run share. They are drawn by matplotlib, without pyplot or its global state."""

import io
from collections.abc import Callable

import matplotlib
from matplotlib.figure import Figure

from quantize.scoped import ScopedSetting

DPI = 100
# Users' names must stay text, and never become mathematics or TeX.
_STYLE = {"text.parse_math": False, "text.usetex": False, "axes.formatter.use_mathtext": False, "font.size": 9}


def _apply_style() -> Callable[[], object]:
    context = matplotlib.rc_context(_STYLE)  # type: ignore[arg-type]
    context.__enter__()
    return lambda: context.__exit__(None, None, None)


STYLE = ScopedSetting(_apply_style)


def figure_bytes(figure: Figure, format: str) -> bytes:
    """Return the figure as a file in a format such as "png" or "svg"."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format=format, dpi=DPI)
    return buffer.getvalue()
