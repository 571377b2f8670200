"""Reading images: from a file, or an image in memory, to a stream of upright RGBA frames.

The rest of the library uses `source_image.SourceImage`. It opens a reader for the input's format, whose frames are
converted in color and edited: in time by `timing`, and in space by `framing`.

To add a format:

1. Write a module here with a class `Reader`, which is made as `Reader(file, max_pixels)`. If Pillow reads the format,
   extend `pillow_reader.PillowReader`, as `webp.py` does. Otherwise extend `base.BaseReader`, as `gif.py` does.
2. Add a line to `quantize.formats.INPUT_FORMATS`, with the module's name and the bytes that such a file begins with.
"""
