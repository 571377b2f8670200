"""Detecting how a table of text is written."""

import gzip
from typing import NamedTuple

import numpy as np
import pytest
from helpers import read_rows
from table_read_helpers import FOUR_ROWS

from quantize import QuantizeError


class RandomTable(NamedTuple):
    data: bytes
    names: list[str] | None  # None if it has no header
    rows: list[list[float]]


def random_table(generator):
    """Return a random table, written in a random one of the forms that are read."""

    def pick(*choices):
        return choices[generator.integers(len(choices))]

    delimiter = pick(",", ";", "\t", " ", "|")
    n_rows = pick(3, 8, 70)
    n_columns = pick(1, 2, 3, 6)
    decimal = pick(".", ",")
    has_header = pick(True, False)
    n_decimals = pick(1, 2, 4)
    has_labels = pick(True, False)
    quotes_all = pick(True, False, False)
    values = np.round(generator.normal(size=(n_rows, n_columns)) * pick(1, 50, 1e5), n_decimals)
    group_mark = pick("", "", "," if decimal == "." else ".", "\u00a0", "'")
    if n_columns == 1 and not has_labels:
        has_header = True  # a bare 1,5 or 1,234.5 is two numbers
    names = [pick("Höhe", "x", "°C" if delimiter == " " else "temp °C") + str(index) for index in range(n_columns)]
    cell_width = 0 if delimiter == "\t" else pick(0, 0, 18)

    def spell_number(value):
        return f"{value:_.{n_decimals}f}".replace(".", decimal).replace("_", group_mark)

    def spell_line(label, cells):
        cells = [label, *cells] if has_labels else cells
        quoted = (f'"{cell}"' if quotes_all or delimiter in cell else cell for cell in cells)
        return delimiter.join(cell.rjust(cell_width) for cell in quoted)

    lines = [spell_line(f"site-{index}", map(spell_number, row)) for index, row in enumerate(values)]
    if has_header:
        lines.insert(0, spell_line("name", names))
    lines.insert(pick(2, len(lines)), "")
    declaration = [f"sep={delimiter}"] if delimiter in ",;" else []
    lines = pick([], [], [""], ["Survey of the year 2024", ""], declaration) + lines

    line_break = pick("\n", "\r\n", "\r")
    text = line_break.join(lines) + pick("", line_break)
    data = text.encode(pick("utf-8", "utf-8-sig", "utf-16", "cp1252"))
    if pick(True, False, False):
        data = gzip.compress(data)
    return RandomTable(data, names if has_header else None, values.tolist())


@pytest.mark.parametrize("seed", range(400))
def test_any_supported_form_reads_back_the_same(seed):
    table = random_table(np.random.default_rng(seed))
    names, rows = read_rows(table.data)
    assert rows == table.rows
    if table.names is not None:
        assert list(names) == table.names


@pytest.mark.parametrize("seed", range(300))
def test_any_other_bytes_give_finite_numbers_or_one_clear_line(seed):
    generator = np.random.default_rng(seed)
    data = bytearray(random_table(generator).data)
    alphabet = list(b'0123456789,,;;..""\n\n\r\t  -e#x\0\xff') if seed % 3 else list(range(256))
    for _ in range(generator.integers(1, 12)):
        start = generator.integers(len(data) + 1)
        inserted = generator.choice(alphabet, generator.integers(4)).tolist()
        data[start : start + generator.integers(3)] = bytes(inserted)
    if seed % 5 == 0:
        data = generator.choice(alphabet, 60).tolist()
    try:
        _, rows = read_rows(bytes(data))
    except QuantizeError as error:
        assert str(error)
        assert "\n" not in str(error)
    else:
        assert np.isfinite(rows).all()


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("x,y,\n0,0,\n0,2,\n10,10,\n10,12,\n", "x y"),
        ("x,y\n0,0,\n0,2\n10,10,\n10,12,\n", "x y"),
        (",x,y\n0,0,0\n1,0,2\n2,10,10\n3,10,12\n", "x y"),
        ('"x" "y"\n"1" 0 0\n"2" 0 2\n"3" 10 10\n"4" 10 12\n', "x y"),
        ("# x y\n0 0\n0 2\n10 10\n10 12\n", "x y"),
        ("Report,\nYear,2024\n,\nx,y\n0,0\n0,2\n10,10\n10,12\n,\n", "x y"),
        ("x,y\n(m),(kg)\n0,0\n0,2\n10,10\n10,12\n", "x y"),
        ("place   x   y\n-----  --  --\nLa Paz  0   0\nOslo    0   2\nSan J  10  10\nRome   10  12\n", "x y"),
        ("x\t\ty\n0\t\t0\n0\t\t2\n10\t10\n10\t12\n", "x y"),
        ("note,x,y\nFlat 1234 Main,0,0\nRoom 5678 B,0,2\nUnit 9012 C,10,10\nLot 3456 D,10,12\n", "x y"),
        ('note,x,y\n"a,\nb",0,0\n"say ""hi""",0,2\n5" nail,10,10\n,10,12\n', "x y"),
        ("country,2019,2020\na,0,0\nb,0,2\nc,10,10\nd,10,12\n", "2019 2020"),
        ("0,1\n0.0,0.0\n0.0,2.0\n10.0,10.0\n10.0,12.0\n", "0 1"),
        ("user_id,date,x,y\n7,20240101,$0,0%\n8,20240102,$0.00,2%\n9,20240103,$10,10%\n1,20240104,$10,12%\n", "x y"),
        ("x,y\nNA,NA\n,\n0,0\n0,2\n10,10\n10,12\nTotal,24\n", "x y"),
        ("x,empty,y\n0,,0\n0,,2\n10,,10\n10,,12\n", "x y"),
        ("0,0\n+0,2e0\n1E1,10.\n10,12", "x1 x2"),
    ],
)
def test_forms_that_people_have_are_read(text, names):
    assert read_rows(text) == (tuple(names.split()), FOUR_ROWS)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("1\n2\n3\n", [1, 2, 3]),
        ("4\t./a b\n8\t./c\n", [4, 8]),
        ("1,5\n2\n3,25\n4\n", [1.5, 2, 3.25, 4]),
        ("v\n1.234\n2.345\n", [1.234, 2.345]),
        ("v\n1,234\n999\n", [1234, 999]),
        ("v\n1.234.567\n2.345\n", [1234567, 2345]),
        ("v\n(5)\n\u22123\n7\n", [-5, -3, 7]),
        ("0.1\n0.30000000000000004\n5e-324\n", [0.1, 0.30000000000000004, 5e-324]),
    ],
)
def test_one_column_is_not_split_at_its_marks(text, values):
    _, rows = read_rows(text)
    assert rows == [[value] for value in values]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("v\n1,234\n2,345\n", "--decimal"),
        ("name age\nAl Bo 5\nCy 6\nDi 7\n", "line 2 has 3 cells"),
        ("v\n<0.5\n1\n2\n", "line 2, column v"),
        ("name,v\nb,1\na,oops\nc,2\n", "line 3, column v"),
        ("1,oops\n2,3\n4,5\n6,7\n", "line 1, column x2"),
        ("3,1\n0,0,0\n0,2,0\n10,10,1\n", "line 1 has 2 cells.*--skip"),
        ("x,y\n1,2,3\n4,5,6\n7,8,9\n", "line 2 has 3 cells"),
        ("x;y\n1.5;2\n3,500;4\n4.5;5\n", "line 3, column x"),
        ("x;y\n1.5;2,5\n3.5;4,5\n4.5;5\n", "line 2, column y"),
        ("x,y\n1,2\n3,4%\n5,6\n", "line 3, column y"),
        ('n,x\na,1\n"b,2\nsome words\nand "more\n', "line 3: a quote"),
        ("id,name\n1,a\n2,b\n", "no numeric column"),
        ("x,y\n1,\n,2\n", "no rows without"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_named(text, message):
    with pytest.raises(QuantizeError, match=message):
        read_rows(text)


def test_the_user_can_say_that_there_is_a_header():
    assert read_rows("1,2\n3,4\n", header=True) == (("1", "2"), [[3, 4]])


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("2019,2020\n3,4\n", {"header": False}, [[2019, 2020], [3, 4]]),
        ("1:2\n3:4\n", {"delimiter": ":"}, [[1, 2], [3, 4]]),
        ("1,5\n2,5\n", {"decimal": ","}, [[1.5], [2.5]]),
    ],
)
def test_an_option_wins_over_detection(text, options, expected):
    _, rows = read_rows(text, **options)
    assert rows == expected


def test_a_table_may_be_as_wide_as_stated():
    names, _ = read_rows((",".join(["1.5"] * 20_000) + "\n") * 3)
    assert len(names) == 20_000


def test_a_wider_table_is_refused():
    with pytest.raises(QuantizeError, match="20,001 columns, over the limit of 20,000"):
        read_rows((",".join(["1.5"] * 20_001) + "\n") * 3)
