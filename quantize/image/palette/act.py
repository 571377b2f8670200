"""Adobe's color tables, the `.act` files.

One has 256 RGB colors. An optional trailer says how many of them are in use, and which is transparent.
"""

import struct

import numpy as np

from quantize.arrays import Uint8s
from quantize.errors import QuantizeError

N_SLOTS = 256
TABLE_BYTES = 3 * N_SLOTS
TRAILER = struct.Struct(">HH")
NO_TRANSPARENT_INDEX = 0xFFFF
FILE_SIZES = TABLE_BYTES, TABLE_BYTES + TRAILER.size


def decode(data: bytes) -> Uint8s:
    """Return the (entries, 4) RGBA colors of a file that has one of the `FILE_SIZES`."""
    n_entries = N_SLOTS
    transparent_index = NO_TRANSPARENT_INDEX
    if len(data) > TABLE_BYTES:
        n_entries, transparent_index = TRAILER.unpack_from(data, TABLE_BYTES)
    colors = np.full((N_SLOTS, 4), 255, np.uint8)
    colors[:, :3] = np.frombuffer(data, np.uint8, TABLE_BYTES).reshape(N_SLOTS, 3)
    if transparent_index < N_SLOTS:
        colors[transparent_index, 3] = 0
    return colors[: n_entries or N_SLOTS]


def encode(colors: Uint8s) -> bytes:
    """Return the file for (entries, 4) RGBA colors."""
    alphas = colors[:, 3]
    not_opaque = np.flatnonzero(alphas < 255)
    if len(not_opaque) > 1 or alphas[not_opaque].any():
        raise QuantizeError("an .act file holds no alpha but one transparent entry; use another format")
    transparent_index = not_opaque[0] if len(not_opaque) else NO_TRANSPARENT_INDEX
    table = colors[:, :3].tobytes().ljust(TABLE_BYTES, b"\0")
    return table + TRAILER.pack(len(colors), transparent_index)
