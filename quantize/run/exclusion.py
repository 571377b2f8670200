"""Passing over the files in a folder that `exclude` names."""

import glob
import os
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import chain, takewhile
from pathlib import Path, PurePath
from typing import Any

from quantize import folders
from quantize.errors import OptionError
from quantize.image.options import ImageOptions


class Exclusion:
    """Glob patterns, which are read as in a .gitignore, and also as paths that a shell has completed.

    A pattern with a slash starts at the folder, and one without matches a name at any depth. `*` stops at a slash and
    `**` does not. A pattern that matches a folder covers all that is below it.
    """

    def __init__(self, patterns: Iterable[str], *, replaces_files: bool = False) -> None:
        self._patterns = list(dict.fromkeys(patterns))
        self._replaces_files = replaces_files
        self._globs = cache(_globs)  # for this run only, since they depend on the working folder

    @staticmethod
    def of(keywords: Mapping[str, Any]) -> Exclusion:
        """Return what a run's keywords exclude. The other options can be checked only once the inputs are known."""
        options = ImageOptions.parse({name: keywords.get(name) for name in ("exclude", "in_place", "dry_run", "check")})
        return Exclusion(options.exclude, replaces_files=options.in_place and not options.is_dry)

    def require_folder(self, sources: Iterable[Any]) -> None:
        """Raise OptionError if there are patterns, and none of a run's sources is a folder that they could apply to."""
        if self._patterns and not any(map(folders.names_folder, sources)):
            advice = "name only the files that you want (in pre-commit, with its own `exclude:`)"
            raise OptionError("exclude", f"skips images in a folder, but no input is a folder; {advice}")

    def check_for_typos(self, sources: Iterable[Any]) -> str | None:
        """Return a warning if a pattern matches nothing in the folders among a run's sources.

        Raises OptionError instead if the run replaces files, since the pattern may be meant to protect some.
        """
        named = [Path(source) for source in sources if folders.names_folder(source)]
        typos = [pattern for pattern in self._patterns if named and self._is_typo(pattern, named)]
        if not typos:
            return None
        problem = f"{', '.join(typos)} {'matches' if len(typos) == 1 else 'match'} nothing"
        advice = "give a name or a path inside the folder, such as 'vendor/*'"
        if self._replaces_files:
            raise OptionError("exclude", f"{problem}, so no file was replaced; {advice}")
        return f"{problem}; {advice}"

    def covers(self, file: Path, folder: Path) -> bool:
        """Return whether a file is to be passed over. It lies below the `folder` that was named."""
        return any(self._matches(pattern, file, folder) for pattern in self._patterns)

    def _matches(self, pattern: str, path: Path, folder: Path) -> bool:
        relative = path.relative_to(folder)
        globs = self._globs(pattern, folder)
        return any(each.full_match(whole) for each in (relative, *relative.parents) for whole in globs)

    def _is_typo(self, pattern: str, named: list[Path]) -> bool:
        """Return whether a pattern matches nothing at all, unless it is about a subfolder that holds no images."""
        if any(self._matches(pattern, path, folder) for folder in named for path in _everything_below(folder)):
            return False
        starts = [(folder, _before_wildcards(whole)) for folder in named for whole in self._globs(pattern, folder)]
        subfolders = [folder / start for folder, start in starts if start.parts and folders.is_folder(folder / start)]
        files = chain.from_iterable(map(folders.walk, subfolders))
        return not subfolders or any(map(folders.images, files))


def _globs(pattern: str, folder: Path) -> set[PurePath]:
    """Return each reading of a pattern, as a glob for a whole path from the folder."""
    path = PurePath(pattern.lstrip("/"))
    is_anchored = len(path.parts) > 1 or pattern.startswith(("/", "./"))
    start = PurePath() if is_anchored else PurePath("**")
    globs = {start / path, start / glob.escape(str(path))}  # a name may hold characters such as [
    if "/" in pattern or os.sep in pattern:  # it may be a path from the working folder, or from the root
        for full_path in (os.path.abspath, os.path.realpath):
            typed = PurePath(full_path(pattern))
            if typed.is_relative_to(full_path(folder)):
                inside = typed.relative_to(full_path(folder))
                globs |= {inside, PurePath(glob.escape(str(inside)))}
    return globs


def _before_wildcards(whole: PurePath) -> PurePath:
    return PurePath(*takewhile(lambda part: "*" not in part, whole.parts))


def _everything_below(folder: Path) -> Iterator[Path]:
    """Yield a folder, and every file and folder below it, hidden or not."""
    yield folder
    for parent, folder_names, file_names in folder.walk():
        yield from (parent / name for name in (*folder_names, *file_names))
