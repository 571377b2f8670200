"""Parsing palettes that are text: JSON, CSV, GIMP's, JASC's, paint.net's, KXStitch's, and lists of hex colors."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple
lazy from xml.etree import ElementTree

from quantize.errors import QuantizeError
from quantize.image.palette.hex_colors import QUOTED_LENGTH, Color, from_hex, to_hex
from quantize.image.palette.names import NO_NAME, EntryName
from quantize.text import FORMULA, plain, split_cells
from quantize.versions import json_clusters

JASC_HEADER_LINES = 3  # the signature, the version and the number of entries
CSV_DELIMITERS = ",;\t"

# The other headings that catalogs have for our columns, in lowercase letters alone. The first that is there counts.
_HEADINGS = {
    "r": ("red",),
    "g": ("green",),
    "b": ("blue",),
    "hex": ("hexcode", "hexcolor"),
    "code": ("number", "floss", "dmc", "sku", "id", "no"),
    "name": ("colorname", "colourname", "description", "label"),
}

_LEVEL = r"([0-9]{1,3})(?:[.,]0+)?"  # a whole number, even if it is written as 255.0
_COMMENT = r";|//|# "
_GIMP_HEADER = r"#|(Name|Columns|Channels):"
_GIMP_NAME_WITH_ALPHA = r"#[0-9a-f]{6}([0-9a-f]{2})"
_GIMP_NO_NAME = "Untitled"
_EIGHT_DIGITS = r"[0-9a-fA-F]{8}(\s*;.*)?"  # and perhaps a comment


class Entry(NamedTuple):
    """A color of a palette."""

    color: Color
    device_color: Color | None = None  # if the color is a device's ink: what stands for it in the device's files
    name: EntryName = NO_NAME


class Line(NamedTuple):
    """A line of a file that is not blank."""

    number: int  # from 1
    text: str  # with no space around it
    untrimmed: str  # in which a first tab may end an empty cell


def parse_list(text: str) -> list[Entry]:
    """Return the entries of a list of hexadecimal colors. Each may be a pair, `INK=DEVICE_COLOR`."""
    with_pairs_closed_up = "=".join(part.strip() for part in text.split("="))
    words = re.split(r"[\s,;]+", with_pairs_closed_up)
    return [_entry_from_word(word) for word in words if word]


def _entry_from_word(word: str) -> Entry:
    color, is_pair, device_color = word.partition("=")
    return Entry(from_hex(color), from_hex(device_color) if is_pair else None)


def parse_file(text: str) -> list[Entry]:
    """Return the entries of a palette file in any of the formats, which are told apart by their content."""
    if text.lstrip().startswith("{"):
        return _parse_json(text)
    if text.lstrip().startswith("<"):
        return _parse_floss_scheme(text)
    numbered = enumerate(text.splitlines(), 1)
    lines = [Line(number, line.strip(), line) for number, line in numbered if line.strip(" \t,;")]
    signature = lines[0].text if lines else ""
    if signature == "GIMP Palette":
        return _parse_gimp(lines[1:])
    if signature == "JASC-PAL":
        return _parse_jasc(lines[JASC_HEADER_LINES:])
    for at, line in enumerate(lines):
        for delimiter in CSV_DELIMITERS:
            names = _column_names(split_cells(line.untrimmed, delimiter))
            if "hex" in names or {"r", "g", "b"} <= set(names):
                return _parse_csv(lines[at + 1 :], names, delimiter)
    return _parse_hex_lines(lines)


@contextmanager
def _located(place: str) -> Iterator[None]:
    """Put a place in the file, such as "line 3", before the message of any error in the block."""
    try:
        yield
    except QuantizeError as error:
        raise QuantizeError(f"{place}: {error}") from None


def _parse_json(text: str) -> list[Entry]:
    entries = []
    for index, fields in enumerate(json_clusters(text)["clusters"]):
        with _located(f"entry {index}"):
            entries.append(_entry_from_fields(fields))
    return entries


def _parse_csv(lines: list[Line], names: list[str], delimiter: str) -> list[Entry]:
    """Return the entries of the lines that follow a header of these column names."""
    entries = []
    for line in _whole_records(lines, delimiter):
        cells = [_unescaped(cell) for cell in split_cells(line.untrimmed, delimiter)]
        with _located(f"line {line.number}"):
            entries.append(_entry_from_fields(dict(zip(names, cells, strict=False))))
    return entries


def _whole_records(lines: list[Line], delimiter: str) -> Iterator[Line]:
    """Yield the lines of CSV, with those joined that a quoted cell runs across."""
    remaining = iter(lines)
    for line in remaining:
        parts = [line.untrimmed]
        is_open = line.text.count('"') % 2 == 1 and f'{delimiter}"' in delimiter + line.text
        while is_open:
            more = next(remaining, None)
            if more is None:
                break
            parts.append(more.untrimmed)
            is_open = more.text.count('"') % 2 == 0
        yield line._replace(untrimmed=" ".join(parts))


def _column_names(headings: list[str]) -> list[str]:
    """Return a row of headings in lowercase, with our own name for each column that we know."""
    names = [re.sub(r"(?<=\w)[ _#.]+", "", heading.lower()) for heading in headings]
    if re.match(_COMMENT, headings[0]):  # it may well speak of red, green and blue
        return names
    for ours, others in _HEADINGS.items():
        found = [name for name in (ours, *others) if name in names]
        if found:
            names[names.index(found[0])] = ours
    return names


def _unescaped(cell: str) -> str:
    """Return a cell without the apostrophe that keeps a spreadsheet from running it."""
    return cell.removeprefix("'") if re.match(FORMULA, cell) else cell


def _parse_floss_scheme(text: str) -> list[Entry]:
    """Return the threads in one of KXStitch's XML files."""
    try:
        scheme = ElementTree.fromstring(text.strip())
    except ElementTree.ParseError as error:
        raise QuantizeError(f"is not valid XML: {error}") from None
    if scheme.tag != "flossScheme":
        raise QuantizeError("is XML, but not a floss scheme of KXStitch")
    entries = []
    for index, floss in enumerate(scheme.iter("floss")):
        levels = [floss.findtext(f"color/{channel}", "").strip() for channel in ("red", "green", "blue")]
        name = _entry_name(code=floss.findtext("name", ""), name=floss.findtext("description", ""))
        with _located(f"entry {index}"):
            entries.append(Entry(_color_from_levels(levels), name=name))
    return entries


def _entry_name(*, code: str, name: str) -> EntryName:
    """Return a code and a name as one line each, with any control character spelled out."""
    return EntryName(code=plain(" ".join(code.split())), name=plain(" ".join(name.split())))


def _parse_gimp(lines: list[Line]) -> list[Entry]:
    """Return the entries of the lines that follow GIMP's signature. Each has its levels, and then perhaps a name."""
    has_alpha = any(line.text == "Channels: RGBA" for line in lines)
    n_channels = 4 if has_alpha else 3
    entries = []
    for line in lines:
        if re.match(_GIMP_HEADER, line.text):
            continue
        cells = line.text.split()
        with _located(f"line {line.number}"):
            color = _color_from_levels(cells[:n_channels])
        name = re.fullmatch(_GIMP_NAME_WITH_ALPHA, cells[-1])  # which is how our own files carry alpha
        if name and not has_alpha:
            color = (*color[:3], int(name[1], 16))
        words = cells[n_channels:]
        if words and words[-1].lower() in (to_hex(color), to_hex(color).removeprefix("#")):
            words.pop()
        text = "" if words == [_GIMP_NO_NAME] else " ".join(words)
        entries.append(Entry(color, name=_entry_name(code="", name=text)))
    return entries


def _parse_jasc(lines: list[Line]) -> list[Entry]:
    entries = []
    for line in lines:
        with _located(f"line {line.number}"):
            entries.append(Entry(_color_from_levels(line.text.split())))
    return entries


def _parse_hex_lines(lines: list[Line]) -> list[Entry]:
    """Return the entries of lines that each are a list of hexadecimal colors, or a comment."""
    color_lines = [line for line in lines if not re.match(_COMMENT, line.text)]
    is_alpha_first = _is_paint_net(lines, color_lines)
    entries = []
    for line in color_lines:
        text = line.text
        if is_alpha_first:
            text = re.sub(r"^(?P<alpha>\w\w)(?P<rgb>\w{6})\b.*", r"\g<rgb>\g<alpha>", text)
        with _located(f"line {line.number}"):
            entries += parse_list(text)
    return entries


def _is_paint_net(lines: list[Line], color_lines: list[Line]) -> bool:
    """Return whether bare colors of eight digits are aarrggbb, as in paint.net's files, and not rrggbbaa.

    paint.net's files have `;` comments, and ours never do. A file with no comment is also paint.net's if it is opaque
    when read that way, and not when read as rrggbbaa.
    """
    colors = [line.text for line in color_lines]
    if not all(re.fullmatch(_EIGHT_DIGITS, color) for color in colors):
        return any(re.match(r";\s*paint\.net", line.text, re.IGNORECASE) for line in lines)
    if any(line.text.startswith(";") for line in lines):
        return True
    # We write capitals nowhere, so a saved palette of reds such as ff000080 stays what it is.
    is_opaque_as_argb = all(color[:2] == "FF" for color in colors)
    is_opaque_as_rgba = all(color[6:8] == "FF" for color in colors)
    return is_opaque_as_argb and not is_opaque_as_rgba


def _entry_from_fields(fields: dict[str, object]) -> Entry:
    """Return the entry in a row of CSV or an object of JSON. Empty fields count as absent."""
    texts = {name: str(value).strip() for name, value in fields.items() if value is not None}
    cells = {name: text for name, text in texts.items() if text}
    color = _color_from_cells(cells)
    device_color = from_hex(cells["device"]) if "device" in cells else None
    return Entry(color, device_color, _entry_name(code=cells.get("code", ""), name=cells.get("name", "")))


def _color_from_cells(cells: dict[str, str]) -> Color:
    """Return the color that `hex` gives, or `r`, `g`, `b` and perhaps `a`. Where there are both, they must agree."""
    levels = [cells[name] for name in "rgba" if name in cells]
    if "hex" not in cells:
        if not levels:
            raise QuantizeError("there is no color here; is this a centroid table?")
        return _color_from_levels(levels)
    by_hex = from_hex(cells["hex"])
    if not levels:
        return by_hex

    by_levels = _color_from_levels(levels)
    has_alpha_cell = len(levels) == 4
    # An opaque `hex` may simply have left its alpha out.
    alpha_differs = has_alpha_cell and by_hex[3] not in (255, by_levels[3])
    if by_hex[:3] != by_levels[:3] or alpha_differs:
        raise QuantizeError(f"hex is {cells['hex']} but r,g,b,a are {to_hex(by_levels)}; fix or clear one of them")
    return by_levels if has_alpha_cell else by_hex


def _color_from_levels(cells: list[str]) -> Color:
    """Return the color whose red, green, blue and perhaps alpha are these numbers."""
    matches = [re.fullmatch(_LEVEL, cell) for cell in cells]
    if len(cells) not in (3, 4) or not all(matches):
        quoted = " ".join(cells)[:QUOTED_LENGTH]
        raise QuantizeError(f"{quoted!r} is not red, green and blue from 0 to 255")
    levels = [int(match[1]) for match in matches if match]
    if max(levels) > 255:
        raise QuantizeError(f"{max(levels)} is not a level from 0 to 255")
    if len(levels) == 3:
        levels.append(255)
    return tuple(levels)
