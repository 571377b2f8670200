"""Optional libraries, which the package's extras install."""

from importlib.util import find_spec


def missing_extra(module: str, extra: str) -> str | None:
    """Return a message that says how to install a module, or None if it is installed."""
    if find_spec(module):
        return None
    return f"needs {module}; in quantize's source folder, run: pip install '.[{extra}]'"
