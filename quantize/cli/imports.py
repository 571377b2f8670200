"""Ways of importing less of other libraries. Imports are most of a small job's time."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

# This gives docstrings to NumPy's compiled functions. NumPy loads the modules that it imports with it again on use.
_NUMPY_DOCSTRINGS = "_add_newdocs"


@contextmanager
def deferring_imports() -> Iterator[None]:
    """Make the modules that load inside the block import others only on first use, as `-X lazy_imports=all` does.

    It is for Typer and NumPy, which import much that a run never calls. No other thread may be importing meanwhile.
    """
    mode = sys.get_lazy_imports()
    earlier_filter = sys.get_lazy_imports_filter()
    sys.set_lazy_imports_filter(_may_wait)
    sys.set_lazy_imports("all")
    try:
        yield
    finally:
        sys.set_lazy_imports(mode)
        sys.set_lazy_imports_filter(earlier_filter)


def _may_wait(importer: str | None, imported: str, names: tuple[str, ...] | None) -> bool:
    """Return whether an import may be deferred. NumPy imports some of its own modules for their effects alone."""
    if _package_of(importer or "") != "numpy":
        return True
    return _package_of(imported) in sys.stdlib_module_names or _NUMPY_DOCSTRINGS in (names or ())


def _package_of(module: str) -> str:
    return module.partition(".")[0]


def when_imported(name: str, configure: Callable[[ModuleType], None]) -> None:
    """Call `configure` with a module as soon as it has been imported, without importing it for that."""
    if name in sys.modules:
        configure(sys.modules[name])
    else:
        sys.meta_path.insert(0, _Watcher(name, configure))


class _Watcher:
    """A finder that finds one module as usual, and has it configured before its importer can use it."""

    def __init__(self, name: str, configure: Callable[[ModuleType], None]) -> None:
        self._name = name
        self._configure = configure

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target) if name == self._name else None
        if spec is None or spec.loader is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_configure(module: ModuleType) -> None:
            execute(module)
            if module.__name__ == self._name:  # a zip file has one loader for all its modules
                self._configure(module)

        spec.loader.exec_module = execute_and_configure  # type: ignore[method-assign]
        return spec


def hide(name: str) -> None:
    """Make importing a module fail, as if it were not installed."""
    sys.meta_path.insert(0, _Refuser(name))


class _Refuser:
    """A finder that refuses one module."""

    def __init__(self, name: str) -> None:
        self._name = name

    def find_spec(self, name: str, *_arguments: object) -> None:
        if name == self._name:
            raise ModuleNotFoundError(name)
