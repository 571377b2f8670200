"""Palettes as files that people can edit. Entries keep their order, duplicates and all."""

from __future__ import annotations

import csv
import io
import json
import re
import struct

import numpy as np

from quantize.cluster.options import Floats
from quantize.errors import QuantizeError
from quantize.image.formats import HEAD, image_format
from quantize.image.picture import Bytes
from quantize.text import encoding_of
from quantize.versions import TABLE_VERSION, json_clusters

Color = tuple[int, ...]

_HEX = r"(?:#|0x)?([0-9a-fA-F]{6}(?:[0-9a-fA-F]{2})?)|#([0-9a-fA-F]{3,4})"


def hex_color(color: Color | list[int]) -> str:
    return "#" + bytes(color[:3] if color[3] == 255 else color).hex()


def write(palette: Bytes, counts: np.ndarray, errors: Floats, form: str) -> bytes:
    """`share` is of the visible pixels. `errors` are the entries' summed squared errors."""
    colors = palette.tolist()
    visible = counts * (palette[:, 3] > 0)
    shares = (visible / max(visible.sum(), 1)).tolist()
    rows = [
        {
            "cluster": index,
            "hex": hex_color(color),
            **dict(zip("rgba", color, strict=True)),
            "count": count,
            "share": share,
        }
        for index, (color, count, share) in enumerate(zip(colors, counts.tolist(), shares, strict=True))
    ]
    if form == "act":
        return _write_act(palette)
    if form == "json":
        clusters = [{**row, "error": error} for row, error in zip(rows, errors.tolist(), strict=True)]
        lines = [json.dumps({"version": TABLE_VERSION, "clusters": clusters}, indent=1)]
    elif form == "csv":
        lines = ["cluster,hex,r,g,b,a,count,share", *(",".join(map(str, row.values())) for row in rows)]
    elif form == "gpl":  # it has no alpha, so the entry's name carries that
        lines = ["GIMP Palette", "Name: quantize", "#"]
        lines += [f"{color[0]:3} {color[1]:3} {color[2]:3}\t{hex_color(color)}" for color in colors]
    elif form == "hex":
        lines = [hex_color(color)[1:] for color in colors]
    else:
        lines = ["JASC-PAL", "0100", str(len(colors))]
        lines += [" ".join(map(str, color[:3] if color[3] == 255 else color)) for color in colors]
    return "".join(line + ("\r\n" if form == "pal" else "\n") for line in lines).encode()


def _write_act(palette: Bytes) -> bytes:
    see_through = np.flatnonzero(palette[:, 3] < 255)
    if len(see_through) > 1 or palette[see_through, 3].any():
        raise QuantizeError("an .act file holds no alpha but one transparent entry; use another format")
    trailer = struct.pack(">HH", len(palette), see_through[0] if len(see_through) else 0xFFFF)
    return palette[:, :3].tobytes().ljust(768, b"\0") + trailer


def is_inline(text: str) -> bool:
    """Whether an argument lists colors, and does not name a file."""
    return re.fullmatch(r"\s*#[^./\\]*|[0-9a-fA-F]{6}(\s*,\s*[0-9a-fA-F]{6})+", text) is not None


def parse_inline(text: str) -> Bytes:
    """`#rrggbb,...`, also with alpha, or in three or four digits."""
    return _palette([_parse_hex(word, "") for word in re.split(r"[\s,;]+", text) if word])


def read(data: bytes) -> Bytes:
    """The palette of a palette file or an indexed image, told apart by content."""
    if image_format(data[:HEAD]):
        return _read_image(data)
    text = data.decode(encoding_of(data), "replace")
    if len(data) in (768, 772) and not re.fullmatch(r"[^\0-\x08\x0e-\x1f\ufffd]*\n[^\0-\x08\x0e-\x1f\ufffd]*", text):
        return _read_act(data)
    if text.lstrip().startswith("{"):
        return _palette(
            [_from_fields(entry, f"entry {index}: ") for index, entry in enumerate(json_clusters(text)["clusters"])]
        )
    lines = [
        (f"line {number}: ", line.strip()) for number, line in enumerate(text.splitlines(), 1) if line.strip(" \t,;")
    ]
    first = lines[0][1] if lines else ""
    if first == "GIMP Palette":
        has_alpha = any(line == "Channels: RGBA" for _, line in lines)
        entries = [(where, line) for where, line in lines[1:] if not re.match(r"#|(Name|Columns|Channels):", line)]
        return _palette([_from_gimp(line, where, has_alpha) for where, line in entries])
    if first == "JASC-PAL":
        return _palette([_levels(line.split(), where) for where, line in lines[3:]])
    for index, (_, line) in enumerate(lines):
        for delimiter in ",;\t":
            names = [name.strip(' "').lower() for name in line.split(delimiter)]
            if "hex" in names or {"r", "g", "b"} <= set(names):
                return _palette([_from_csv(names, row, delimiter, where) for where, row in lines[index + 1 :]])
    entries = [(where, line) for where, line in lines if not re.match(r";|//|# ", line)]
    if first.lower().startswith(";paint.net"):  # it puts alpha first
        entries = [(where, line[2:] + line[:2]) for where, line in entries]
    return _palette([_parse_hex(word, where) for where, line in entries for word in re.split(r"[\s,]+", line) if word])


def _palette(colors: list[Color]) -> Bytes:
    if not 1 <= len(colors) <= 256:
        raise QuantizeError(f"has {len(colors):,} colors, and a palette holds from 1 to 256")
    return np.array(colors, np.uint8)


def _parse_hex(word: str, where: str) -> Color:
    found = re.fullmatch(_HEX, word.strip())
    if found is None:
        raise QuantizeError(f"{where}{word[:40]!r} is not a color such as #ff8800")
    digits = found[1] or "".join(2 * digit for digit in found[2])
    return tuple(bytes.fromhex(digits.ljust(8, "f")))


def _levels(cells: list[str], where: str) -> Color:
    if len(cells) not in (3, 4) or not all(re.fullmatch(r"[0-9]{1,3}([.,]0+)?", cell) for cell in cells):
        raise QuantizeError(f"{where}{' '.join(cells)[:40]!r} is not red, green and blue from 0 to 255")
    levels = [int(re.split("[.,]", cell)[0]) for cell in cells]
    if max(levels) > 255:
        raise QuantizeError(f"{where}{max(levels)} is not a level from 0 to 255")
    return (*levels, 255)[:4]


def _from_gimp(line: str, where: str, has_alpha: bool) -> Color:
    cells = line.split()
    color = _levels(cells[: 3 + has_alpha], where)
    named = re.fullmatch(r"#[0-9a-f]{6}([0-9a-f]{2})", cells[-1])
    return (*color[:3], int(named[1], 16)) if named and not has_alpha else color


def _from_csv(names: list[str], line: str, delimiter: str, where: str) -> Color:
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return _from_fields(dict(zip(names, cells, strict=False)), where)


def _from_fields(fields: dict[str, object], where: str) -> Color:
    cells = {name: text for name, value in fields.items() if value is not None and (text := str(value).strip())}
    levels = [cells[name] for name in "rgba" if name in cells]
    if "hex" not in cells:
        if not levels:
            raise QuantizeError(f"{where}there is no color here; is this a centroid table?")
        return _levels(levels, where)
    color = _parse_hex(cells["hex"], where)
    if not levels:
        return color
    spelled = _levels(levels, where)
    if color[:3] != spelled[:3] or (len(levels) == 4 and color[3] not in (255, spelled[3])):
        raise QuantizeError(
            f"{where}hex is {cells['hex']} but r,g,b,a are {hex_color(spelled)}; fix or clear one of them"
        )
    return spelled if len(levels) == 4 else color


def _read_act(data: bytes) -> Bytes:
    count, transparent = struct.unpack(">HH", data[768:]) if len(data) == 772 else (256, 0xFFFF)
    colors = [
        (*data[3 * index : 3 * index + 3], 0 if index == transparent else 255)
        for index in range(min(count or 256, 256))
    ]
    return _palette(colors)


def _read_image(data: bytes) -> Bytes:
    from PIL import Image

    from quantize.image.pixels import palette_of

    try:
        image = Image.open(io.BytesIO(data), formats=["PNG", "GIF", "BMP", "TIFF"])
        return palette_of(image)
    except QuantizeError:
        raise
    except Exception:
        raise QuantizeError("is damaged, or not an indexed image, so it has no palette") from None
