"""Packing indices into bytes."""

import numpy as np
import pytest

from quantize.image.codecs.bit_packing import packed_rows


@pytest.mark.parametrize("depth", [1, 2, 4, 8])
@pytest.mark.parametrize("width", [1, 8, 13])
def test_rows_are_packed_as_numpy_packs_their_bits(depth, width):
    indices = np.random.default_rng(0).integers(2**depth, size=(3, width), dtype=np.uint8)
    bits = np.unpackbits(indices[..., None], axis=2)[..., -depth:]
    np.testing.assert_array_equal(packed_rows(indices, depth), np.packbits(bits.reshape(3, -1), axis=1))


def test_a_margin_of_zeros_begins_each_row():
    assert packed_rows(np.uint8([[1, 2], [3, 4]]), 4, margin=1).tolist() == [[0, 0x12], [0, 0x34]]
