"""Palettes as files that people can edit. Entries keep their order, duplicates and all."""

import json
import os
import re
import struct
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from quantize import formats
from quantize.arrays import Floats, Uint8s
from quantize.errors import QuantizeError, reading
from quantize.image.constants import DEFAULT_MAX_PIXELS, MAX_COLORS
from quantize.image.frames import pack, unpack, without_hidden_color
from quantize.image.read import SourceImage
from quantize.inputs import Input, read_file
from quantize.text import decoded, split_cells
from quantize.versions import PALETTE_VERSION, json_clusters

Color = tuple[int, ...]  # RGBA; or an ink's, and then that of the device color that stands for it

SHARE_DIGITS, SHARE_DECIMALS = 4, 7  # significant ones, and at most
_HEX = r"(?:#|0x)?([0-9a-fA-F]{6}(?:[0-9a-fA-F]{2})?)|#([0-9a-fA-F]{3,4})"


def hex_color(color: Color | list[int]) -> str:
    return "#" + bytes(color[:3] if color[3] == 255 else color).hex()


def write(palette: Uint8s, counts: np.ndarray, errors: Floats, form: str, device: Uint8s | None) -> bytes:
    """A (entries, 4) palette as a file in format `form`, with each entry's pixel count and summed squared error.

    CSV and JSON hold the `device` colors beside the inks, and the other formats in their place.
    """
    palette = palette if device is None or form in ("csv", "json") else device
    colors = palette.tolist()
    visible = counts * (palette[:, 3] > 0)
    shares = [round(float(f"{share:.{SHARE_DIGITS}g}"), SHARE_DECIMALS) for share in visible / max(visible.sum(), 1)]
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
    if device is not None:
        rows = [{**row, "device": hex_color(color)} for row, color in zip(rows, device.tolist(), strict=True)]
    if form == "act":
        return _write_act(palette)
    if form == "json":
        clusters = [{**row, "error": error} for row, error in zip(rows, errors.tolist(), strict=True)]
        lines = [json.dumps({"version": PALETTE_VERSION, "clusters": clusters}, indent=1)]
    elif form == "csv":
        lines = ["cluster,hex,r,g,b,a,count,share" + ",device" * (device is not None)]
        lines += [
            ",".join(map(str, {**row, "share": np.format_float_positional(row["share"], trim="0")}.values()))
            for row in rows
        ]
    elif form == "gpl":  # it has no alpha, so the entry's name carries that
        lines = ["GIMP Palette", "Name: quantize", "#"]
        lines += [f"{color[0]:3} {color[1]:3} {color[2]:3}\t{hex_color(color)}" for color in colors]
    elif form == "hex":
        lines = [hex_color(color)[1:] for color in colors]
    else:
        lines = ["JASC-PAL", "0100", str(len(colors))]
        lines += [" ".join(map(str, color[:3] if color[3] == 255 else color)) for color in colors]
    return "".join(line + ("\r\n" if form == "pal" else "\n") for line in lines).encode()


def _write_act(palette: Uint8s) -> bytes:
    see_through = np.flatnonzero(palette[:, 3] < 255)
    if len(see_through) > 1 or palette[see_through, 3].any():
        raise QuantizeError("an .act file holds no alpha but one transparent entry; use another format")
    trailer = struct.pack(">HH", len(palette), see_through[0] if len(see_through) else 0xFFFF)
    return palette[:, :3].tobytes().ljust(768, b"\0") + trailer


def as_palette(colors: Any) -> Uint8s:
    """(entries, 4) RGBA, from what `load_palette` takes. Of a device's pairs, it has the inks."""
    return np.ascontiguousarray(load_palette(colors)[:, :4])


def load_palette(colors: Any) -> Uint8s:
    """(entries, 4) RGBA, from a palette file's path, `"#rrggbb,..."`, a picture of few colors, or rows of RGB or RGBA.

    Pairs of an ink and a device color give (entries, 8).
    """
    if isinstance(colors, Image.Image) or getattr(colors, "ndim", 0) == 3:
        return _read_image(colors)
    if isinstance(colors, str) and _is_inline(colors):
        return _parse_inline(colors)
    if isinstance(colors, str | os.PathLike):
        with reading(os.fsdecode(colors)):
            return _read(read_file(colors))
    try:
        if len(colors) and all(isinstance(color, str) for color in colors):
            return _parse_inline(",".join(colors))
        rows = np.array([(*color, 255) if len(color) == 3 else color for color in colors], np.float64)
    except QuantizeError:
        raise
    except TypeError, ValueError:
        rows = np.empty(0)
    if rows.shape[1:] != (4,) or len(rows) > MAX_COLORS or not np.isin(rows, np.arange(256)).all():
        raise QuantizeError("a palette is 1 to 256 rows of RGB or RGBA, in whole numbers from 0 to 255")
    return rows.astype(np.uint8)


def _is_inline(text: str) -> bool:
    """Whether an argument lists colors, and does not name a file."""
    listed = re.fullmatch(r"\s*#[^./\\]*|[0-9a-fA-F]{6}(\s*[,=]\s*[0-9a-fA-F]{6})+", text)
    return listed is not None and not Path(text[:200]).exists()


def _parse_inline(text: str) -> Uint8s:
    """`#rrggbb,...`, also with alpha, or in three or four digits. Each may be a pair, `SEEN=WRITTEN`."""
    return _palette([_parse_pair(word, "") for word in _words(text)])


def _words(text: str) -> list[str]:
    return [word for word in re.split(r"[\s,;]+", "=".join(part.strip() for part in text.split("="))) if word]


def _parse_pair(word: str, where: str) -> Color:
    return sum((_parse_hex(part, where) for part in word.split("=", 1)), ())


def _read(data: bytes) -> Uint8s:
    """The palette of a palette file or a picture, told apart by content."""
    if (found := formats.input_format(data[: formats.HEAD_BYTES])) and found.kind == "image":
        return _read_image(data)
    text = decoded(data)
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
    if _is_paint_net([line for _, line in lines], [line for _, line in entries]):
        entries = [(where, re.sub(r"^(\w\w)(\w{6})\b.*", r"\2\1", line)) for where, line in entries]
    return _palette([_parse_pair(word, where) for where, line in entries for word in _words(line)])


def _is_paint_net(lines: list[str], entries: list[str]) -> bool:
    """Whether bare colors of eight digits are aarrggbb. paint.net's files have `;` comments, and ours never do.

    A file with no comment is also paint.net's if it is opaque when read that way, and not when read as rrggbbaa.
    """
    if not all(re.fullmatch(r"[0-9a-fA-F]{8}(\s*;.*)?", entry) for entry in entries):
        return any(re.match(r";\s*paint\.net", line, re.IGNORECASE) for line in lines)
    # We write capitals nowhere, so a saved palette of reds such as ff000080 stays what it is.
    alpha_first = all(entry.startswith("FF") for entry in entries)
    return any(line.startswith(";") for line in lines) or (alpha_first and any(entry[6:8] != "FF" for entry in entries))


def _palette(colors: list[Color]) -> Uint8s:
    if not 1 <= len(colors) <= MAX_COLORS:
        raise QuantizeError(f"has {len(colors):,} colors, and a palette holds from 1 to 256")
    if all(len(color) == 4 for color in colors):
        return np.array(colors, np.uint8)
    pairs = np.array([(color * 2)[:8] for color in colors], np.uint8)  # an ink with no partner stands for itself
    if (pairs[:, 3] != pairs[:, 7]).any():
        raise QuantizeError("an ink and its device color must have the same alpha")
    return pairs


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
    return _from_fields(dict(zip(names, split_cells(line, delimiter), strict=False)), where)


def _from_fields(fields: dict[str, object], where: str) -> Color:
    cells = {name: text for name, value in fields.items() if value is not None and (text := str(value).strip())}
    return _color_in(cells, where) + (_parse_hex(cells["device"], where) if "device" in cells else ())


def _color_in(cells: dict[str, str], where: str) -> Color:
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


def _read_act(data: bytes) -> Uint8s:
    count, transparent = struct.unpack(">HH", data[768:]) if len(data) == 772 else (256, 0xFFFF)
    colors = [
        (*data[3 * index : 3 * index + 3], 0 if index == transparent else 255)
        for index in range(min(count or 256, 256))
    ]
    return _palette(colors)


def _read_image(source: Any) -> Uint8s:
    """An indexed picture's own palette, or any other's colors in the order that they appear."""
    image = SourceImage(Input.of(source), True, DEFAULT_MAX_PIXELS, still=True, lazy=True)
    if image.palette is not None:
        return image.palette
    pixels = without_hidden_color(pack(next(image.frames()).pixels)).ravel()
    colors, firsts = np.unique(pixels[np.append(True, pixels[1:] != pixels[:-1])], return_index=True)
    if len(colors) > MAX_COLORS:
        raise QuantizeError(f"has {len(colors):,} colors, and a palette holds 256; make one with --emit table")
    return unpack(colors[np.argsort(firsts)])
