"""The search of LZW's strings."""

from itertools import pairwise

import numpy as np
import pytest
from helpers import encoded
from PIL import Image
from remap_helpers import remap

NEW_DICTIONARY = 2


def size_as_gif(indices):
    """Return the size that Pillow's encoder reaches, which knows nothing of the search."""
    return len(encoded(Image.fromarray(indices), "GIF", interlace=False))


def test_more_loss_gives_a_smaller_gif(photo, photo_palette):
    sizes = [size_as_gif(remap(photo, photo_palette, form="gif", lossy=lossy).indices) for lossy in (0, 20, 50, 80)]
    assert all(later < earlier for earlier, later in pairwise(sizes))


@pytest.mark.parametrize("stretch", [1, 9], ids=["photo", "runs"])
def test_every_string_is_in_the_dictionary_that_a_decoder_builds(photo, photo_palette, stretch):
    indexed = remap(np.tile(photo, (3, 1, 1)).repeat(stretch, axis=1), photo_palette, form="gif", lossy=10)
    data = indexed.indices.tobytes()
    breaks = indexed.breaks.ravel()
    assert breaks[0] == NEW_DICTIONARY
    assert np.count_nonzero(breaks == NEW_DICTIONARY) > 1

    dictionary = set()
    previous = b""
    for start, stop in pairwise([*np.flatnonzero(breaks), len(data)]):
        string = data[start:stop]
        if breaks[start] == NEW_DICTIONARY:
            dictionary.clear()
        else:
            dictionary.add(previous + string[:1])
        assert len(string) == 1 or string in dictionary
        previous = string
