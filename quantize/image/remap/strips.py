"""The strips of rows that a frame is dithered in, so that threads can work side by side.

Diffusion must begin each strip a few rows early. So there are two strips from a small size on, and more only where each
stays large. The strips depend on the frame's size alone, so the number of threads changes no result.
"""

import math

from quantize.image.texture import BLOCK

# A frame is cut in two from this size,
FIRST_SPLIT_ROWS = 32
FIRST_SPLIT_PIXELS = 1 << 15
# and its strips are halved again for as long as each has this size.
LATER_SPLIT_ROWS = 128
LATER_SPLIT_PIXELS = 1 << 18


def dither_strips(height: int, width: int) -> list[slice]:
    """Return the rows of each strip. Every strip begins on a block's first row."""
    n_pixels = height * width
    n_strips = 1
    if height >= FIRST_SPLIT_ROWS and n_pixels >= FIRST_SPLIT_PIXELS:
        n_strips = 2
        while height >= n_strips * LATER_SPLIT_ROWS and n_pixels >= n_strips * LATER_SPLIT_PIXELS:
            n_strips *= 2
    n_rows = BLOCK * math.ceil(height / (BLOCK * n_strips))
    return [slice(top, min(top + n_rows, height)) for top in range(0, height, n_rows)]
