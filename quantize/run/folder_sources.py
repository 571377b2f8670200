"""Folders among the images that a caller of the library gives."""

import os
from collections.abc import Iterable
from typing import Any

from quantize.errors import QuantizeError
from quantize.folders import names_folder
from quantize.run.exclusion import Exclusion
from quantize.run.find import find, find_in_place
from quantize.run.frames import frame_options


def with_folders_opened(sources: Any, keywords: dict[str, Any]) -> Any:
    """Return one folder, or a list of sources, as a list in which each folder has become the paths of its images.

    They are the images that the command would take. With `fps` a folder is an animation, and stays as it is.
    """
    if names_folder(sources):
        sources = [sources]
    if isinstance(sources, str | bytes) or not isinstance(sources, Iterable):  # which the caller refuses
        return sources
    sources = list(sources)
    exclusion = Exclusion.of(keywords)
    exclusion.require_folder(sources)
    if keywords.get("in_place"):
        exclusion.check_for_typos(sources)
    if frame_options(keywords).fps is not None:
        return sources

    opened = []
    for source in sources:
        if names_folder(source):
            opened += _paths_below(os.fsdecode(source), exclusion, in_place=bool(keywords.get("in_place")))
        else:
            opened.append(source)
    return opened


def _paths_below(folder: str, exclusion: Exclusion, *, in_place: bool) -> list[str]:
    if in_place:
        found, _ = find_in_place([folder], exclusion)
    else:
        found = find([folder], None, exclusion)
    for entry in found:
        if entry.fault:
            raise QuantizeError(f"{entry.input.name} {entry.fault}")
    return [entry.input.name for entry in found]
