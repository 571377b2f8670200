"""Small tables, and ways to write one in each format that is read."""

import gzip
import io
import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from helpers import blobs

from quantize import reduce_table

SHEETS = Path(__file__).parent / "sheets"

BODY = "1,10\n3,12\n101,50\n103,52\n"
SPACED_BODY = BODY.replace(",", " ")
BODY_ROWS = [[1, 10], [3, 12], [101, 50], [103, 52]]
FOUR_ROWS = [[0, 0], [0, 2], [10, 10], [10, 12]]
MANY_LINES = "1.5,2\n" * 300_000  # several blocks


def customers(count=200):
    """Return a DataFrame in which only x, y and visits are measures. Two rows lack y."""
    points = blobs(count, 3, 4)[0].round(3)
    numbers = np.arange(count)
    frame = pd.DataFrame(
        {
            "CustomerID": numbers + 1,
            "name": [f'n "{number}", é' for number in numbers],
            "x": points[:, 0],
            "y": points[:, 1],
            "visits": (points[:, 2] * 10).astype(int),
            "paid": True,
            "order_date": 20240101 + numbers % 28,
            "rare": np.where(numbers % 9, np.nan, 1.5),
        }
    )
    frame.loc[[3, 50], "y"] = np.nan
    return frame


def workbook(**sheets):
    """Return an xlsx file that has these rows on each sheet."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def parquet(table, **options):
    file = io.BytesIO()
    pq.write_table(pa.table(table), file, **options)
    return file.getvalue()


def read_parquet(data):
    return pq.read_table(io.BytesIO(data))


def labeled_as_parquet(source, k=None, **options):
    """Return a source's rows with their labels, as they read back from Parquet."""
    return read_parquet(reduce_table(source, k, emit="labels", format="parquet", **options).data)


def json_lines(*values):
    return "".join(f"{json.dumps(value)}\n" for value in values).encode()


def npy_file(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def csv_file(frame):
    return frame.to_csv(index=False).encode()


def _arrow_file(frame, new_writer, **options):
    table = pa.table(frame)
    file = io.BytesIO()
    with new_writer(file, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, max_chunksize=7)
    return file.getvalue()


def _json_records(frame):
    return frame.to_json(orient="records", lines=True).encode()


def _header_then_rows(frame):
    cells = frame.astype(object).where(frame.notna(), None)
    return [list(frame), *cells.to_numpy().tolist()]


# Each turns a DataFrame into a file.
FORMS = {
    "parquet": lambda frame: parquet(frame, row_group_size=64),
    "parquet with an index": lambda frame: frame.set_axis(frame.index**2).to_parquet(),
    "parquet of strings": lambda frame: parquet(frame.astype(str)),
    "feather": lambda frame: _arrow_file(frame, pa.ipc.new_file, compression="lz4"),
    "arrow stream": lambda frame: _arrow_file(frame, pa.ipc.new_stream),
    "records": _json_records,
    "records, gzipped": lambda frame: gzip.compress(_json_records(frame)),
    "records from Windows": lambda frame: _json_records(frame).decode().replace("\n", "\r\n\r\n").encode("utf-16"),
    "records in a fence": lambda frame: b"# exported\n// today\n```json\n" + _json_records(frame) + b"```\n",
    "arrays": lambda frame: json_lines(*_header_then_rows(frame)),
    "xlsx": lambda frame: workbook(data=_header_then_rows(frame)),
}
