"""Reading tables. An input becomes a source, a source is cut into pieces, and a piece reads into batches of numbers.

To add an input format, write a module here with a class called `Source`, and name that module in a line of
`INPUT_FORMATS` in quantize/formats.py. Extend the base class that is nearest to the format:

- `batched.BatchedSource`, if Arrow can read it. arrow.py is the shortest example.
- `array.ArraySource`, if it holds a NumPy array, as in npy.py.
- `text.pieces.LinesSource`, if it has a row on each line, as in jsonl.py.
- `source.TableSource` otherwise, as in workbook.py.

The rules that need a whole table, such as those for totals and missing values, are in table/clean/. They hold for
every source.
"""
