"""What a run writes, and in which format."""

import os
from typing import NamedTuple

from quantize import formats
from quantize.errors import OptionError
from quantize.formats import Emit, Kind, OutputFormat

_SUBJECTS: dict[Kind, str] = {"image": "an image", "table": "a table"}


class OutputSettings(NamedTuple):
    """The result, and the files beside it. Formats go by their names in quantize.formats."""

    kind: Kind  # of the input
    emit: Emit
    format: str | None  # None leaves an image's format to each input: see `format_for`
    save_format: str | None = None  # of the table that is saved beside the result, if there is one
    plot_format: str | None = None  # such as "svg", if there is a plot
    has_report: bool = False
    is_for_terminal: bool = False  # the result is shown and not kept, so its numbers get only a few digits

    def format_for(self, input_format: str | None = None) -> OutputFormat:
        """Return the format that is written for an input. Unless one was chosen, a GIF or footage gives a GIF."""
        candidates = formats.output_formats(self.kind, self.emit)
        name = self.format
        if name is None:
            name = "gif" if input_format in ("gif", *formats.FOOTAGE) else candidates[0].name
        return next(entry for entry in candidates if entry.name == name)


def choose_format(
    kind: Kind,
    *,
    emit: Emit | None = None,
    name: str | None = None,
    path: str | os.PathLike[str] | None = None,
    path_option: str = "path",
) -> OutputFormat:
    """Return the first output format that agrees with `emit`, a format's `name` and the extension of `path`.

    Any of the three may be None. Where they disagree this raises OptionError, which calls the path `path_option`.
    """
    candidates = formats.output_formats(kind, emit)
    if not candidates:
        raise OptionError("emit", f"cannot be {emit}, since the input is {_SUBJECTS[kind]}")

    result = f"the {emit or 'result'} of {_SUBJECTS[kind]}"
    possible = ", ".join(formats.output_names(kind, emit))
    candidates = [entry for entry in candidates if name in (None, entry.name)]
    if not candidates:
        raise OptionError("format", f"is wrong: {result} cannot be written as {name}, only as {possible}")

    suffix = formats.claimed_suffix(path, format_is_named=name is not None)
    if suffix is None:
        return candidates[0]
    chosen = next((entry for entry in candidates if suffix in entry.suffixes), None)
    # A general extension, such as .txt, suits what was asked for, but does not turn an image into a table.
    if chosen and (chosen.emit == candidates[0].emit or suffix == chosen.suffixes[0]):
        return chosen

    if name:
        raise OptionError(path_option, f"{path}: its extension is not that of {name}, the chosen", "format")
    if suffix in formats.OUTPUT_SUFFIXES:
        raise OptionError(path_option, f"{path}: {result} cannot be written as {suffix[1:]}, only as {possible}")
    raise OptionError(path_option, f"{path}: quantize does not write {suffix}; it writes {possible}")
