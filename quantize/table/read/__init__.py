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

from quantize.table.read.batch import ArrowTable as ArrowTable  # BRIDGE
from quantize.table.read.batch import Batch as Batch  # BRIDGE
from quantize.table.read.batch import LineSummary as Surroundings  # BRIDGE
from quantize.table.read.batch import TextRecords as Records  # BRIDGE
from quantize.table.read.errors import LineError as LineError  # BRIDGE
from quantize.table.read.layout import Layout as Layout  # BRIDGE
from quantize.table.read.layout import Schema as Schema  # BRIDGE
from quantize.table.read.opening import open_source as open_source  # BRIDGE
from quantize.table.read.source import Piece as Piece  # BRIDGE
from quantize.table.read.source import TableSource as TableSource  # BRIDGE
from quantize.table.read.totals import last_row_with_a_value as last_row_with_a_value  # BRIDGE

__all__ = ["Records", "Surroundings"]  # BRIDGE
