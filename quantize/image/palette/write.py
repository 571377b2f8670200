"""Writing palettes as files that people can edit. Entries keep their order, duplicates and all."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from quantize.arrays import Floats, Uint8s
from quantize.image.palette import act
from quantize.image.palette.hex_colors import to_hex, without_full_alpha
from quantize.image.palette.names import NO_NAME, EntryName, Names
from quantize.text import FORMULA
from quantize.versions import PALETTE_VERSION

Record = dict[str, Any]  # an entry's fields by name, in the order that they are written

# An entry's share of the pixels is rounded to both of these.
SHARE_DIGITS = 4  # significant ones
SHARE_DECIMALS = 7

CSV_COLUMNS = ["cluster", "hex", "r", "g", "b", "a", "count", "share"]  # those that every table has


def palette_file(
    format: str, *, colors: Uint8s, counts: Floats, errors: Floats, device: Uint8s | None, names: Names
) -> bytes:
    """Return a file of (entries, 4) RGBA colors.

    CSV and JSON also have each entry's pixel count, and JSON its summed squared error. Given the `device` colors that
    a display's files use for these, those two formats have both, and the others have only the device's. CSV, JSON and
    GIMP's format keep the `names`.
    """
    names += (NO_NAME,) * (len(colors) - len(names))
    if format == "json":
        return _json(_records(colors, counts, device, names), errors)
    if format == "csv":
        return _csv(_records(colors, counts, device, names))
    written = colors if device is None else device
    if format == "gpl":
        return _gimp(written, names)
    return COLOR_LIST_WRITERS[format](written)


def _records(colors: Uint8s, counts: Floats, device: Uint8s | None, names: Names) -> list[Record]:
    whole_counts = counts.astype(np.int64)
    visible_counts = np.where(colors[:, 3] > 0, whole_counts, 0)
    shares = visible_counts / max(int(visible_counts.sum()), 1)
    name_fields = [field for field in EntryName._fields if any(getattr(name, field) for name in names)]
    records = []
    for index, color in enumerate(colors.tolist()):
        record: Record = {"cluster": index, "hex": to_hex(color)}
        record.update(zip("rgba", color, strict=True))
        record["count"] = int(whole_counts[index])
        record["share"] = round(float(f"{shares[index]:.{SHARE_DIGITS}g}"), SHARE_DECIMALS)
        if device is not None:
            record["device"] = to_hex(device[index].tolist())
        record.update({field: getattr(names[index], field) for field in name_fields})
        records.append(record)
    return records


def _json(records: list[Record], errors: Floats) -> bytes:
    clusters = [{**record, "error": error} for record, error in zip(records, errors.tolist(), strict=True)]
    return _text([json.dumps({"version": PALETTE_VERSION, "clusters": clusters}, indent=1)])


def _csv(records: list[Record]) -> bytes:
    file = io.StringIO()
    writer = csv.DictWriter(file, list(records[0]) if records else CSV_COLUMNS, lineterminator="\n")
    writer.writeheader()
    for record in records:
        cells = {**record, "share": np.format_float_positional(record["share"], trim="0")}  # never with an exponent
        for field in EntryName._fields:
            if re.match(FORMULA, cells.get(field, "")):
                cells[field] = "'" + cells[field]
        writer.writerow(cells)
    return file.getvalue().encode()


def _gimp(colors: Uint8s, names: Names) -> bytes:
    lines = ["GIMP Palette", "Name: quantize", "#"]
    for color, name in zip(colors.tolist(), names, strict=True):
        red, green, blue, alpha = color
        text = str(name)
        # The format has no alpha, so the last word of an entry's name carries that.
        if not text or alpha < 255 or "#" in text:
            text = f"{text} {to_hex(color)}".strip()
        lines.append(f"{red:3} {green:3} {blue:3}\t{text}")
    return _text(lines)


def _hex(colors: Uint8s) -> bytes:
    return _text(to_hex(color).removeprefix("#") for color in colors.tolist())


def _jasc(colors: Uint8s) -> bytes:
    header = ["JASC-PAL", "0100", str(len(colors))]
    entries = [" ".join(map(str, without_full_alpha(color))) for color in colors.tolist()]
    return _text(header + entries, line_end="\r\n")


def _text(lines: Iterable[str], line_end: str = "\n") -> bytes:
    return "".join(line + line_end for line in lines).encode()


# The formats that hold nothing but colors.
COLOR_LIST_WRITERS: dict[str, Callable[[Uint8s], bytes]] = {
    "act": act.encode,
    "hex": _hex,
    "pal": _jasc,
}
