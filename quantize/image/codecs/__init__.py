"""Writing images: from indexed frames to the bytes of a file.

To add a format:

1. Write a module here, named as the format is, with a `CODEC`. That is a `base.Codec`, which says what the format can
   hold and has the function that encodes it. `bin.py` is the shortest, and `webp.py` shows an animation.
2. Add a line to `quantize.formats.OUTPUT_FORMATS`, with that name and the format's extensions.
"""
