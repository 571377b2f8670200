"""Passing over the files in a folder that `exclude` names."""

from collections.abc import Iterable, Mapping
from pathlib import PurePath
from typing import Any

from quantize import folders
from quantize.errors import OptionError
from quantize.image.options import ImageOptions


class Exclusion:
    """Glob patterns, which are read as in a .gitignore, and what they have matched so far.

    A pattern with a slash starts at the folder, and one without matches a name at any depth. `*` stops at a slash and
    `**` does not. A pattern that matches a folder covers all that is below it.
    """

    def __init__(self, patterns: Iterable[str]) -> None:
        self._globs = {pattern: _as_glob(pattern) for pattern in patterns}
        self._matched: set[str] = set()
        self._has_seen_files = False

    @staticmethod
    def of(keywords: Mapping[str, Any]) -> Exclusion:
        """Return what a run's keywords exclude. The other options can be checked only once the inputs are known."""
        return Exclusion(ImageOptions.parse({"exclude": keywords.get("exclude")}).exclude)

    @property
    def unmatched(self) -> list[str]:
        """The patterns that were tried and matched nothing, which are likely to be mistyped."""
        if not self._has_seen_files:
            return []
        return [pattern for pattern in self._globs if pattern not in self._matched]

    def require_folder(self, sources: Iterable[Any]) -> None:
        """Raise OptionError if there are patterns, and none of a run's sources is a folder that they could apply to."""
        if self._globs and not any(map(folders.names_folder, sources)):
            raise OptionError("exclude", "skips images in a folder, but no input is a folder")

    def covers(self, relative: PurePath) -> bool:
        """Return whether a file is to be passed over. `relative` is its path from the folder that was named."""
        if not self._globs:
            return False
        self._has_seen_files = True
        paths = [relative, *relative.parents]
        matching = {pattern for pattern, glob in self._globs.items() if any(path.full_match(glob) for path in paths)}
        self._matched |= matching
        return bool(matching)


def _as_glob(pattern: str) -> PurePath:
    """Return what a whole path from the folder must match."""
    glob = PurePath(pattern.lstrip("/"))
    is_anchored = len(glob.parts) > 1 or pattern.startswith(("/", "./"))
    if is_anchored:
        return glob
    return "**" / glob
