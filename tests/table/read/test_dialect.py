import gzip
import io

import numpy as np
import pytest
from helpers import read_rows as read

from quantize import QuantizeError

FOUR = [[0, 0], [0, 2], [10, 10], [10, 12]]


def written(chance):
    """A random table in a random form: its bytes, its names and its values."""

    def pick(*choices):
        return choices[chance.integers(len(choices))]

    delimiter, count, width = pick(",", ";", "\t", " ", "|"), pick(3, 8, 70), pick(1, 2, 3, 6)
    decimal, header, places = pick(".", ","), pick(True, False), pick(1, 2, 4)
    label, quoted = pick(True, False), pick(True, False, False)
    values = np.round(chance.normal(size=(count, width)) * pick(1, 50, 1e5), places)
    group = pick("", "", "," if decimal == "." else ".", "\u00a0", "'")
    header |= width == 1 and not label  # a bare 1,5 or 1,234.5 is two numbers
    names = [pick("Höhe", "x", "temp °C" if delimiter != " " else "°C") + str(place) for place in range(width)]
    lines = [[f"{value:_.{places}f}".replace(".", decimal).replace("_", group) for value in row] for row in values]
    lines = [[f"site-{place}"] * label + line for place, line in enumerate(lines)]
    lines = [["name"] * label + names] * header + lines
    pad = pick(0, 0, 18) if delimiter != "\t" else 0

    def cell(text):
        return (f'"{text}"' if quoted or delimiter in text else text).rjust(pad)

    text = [delimiter.join(map(cell, line)) for line in lines]
    text.insert(pick(2, len(text)), "")
    top = pick([], [], [""], ["Survey of the year 2024", ""], [f"sep={delimiter}"] if delimiter in ",;" else [])
    data = (pick("\n", "\r\n", "\r").join(top + text) + pick("", "\n" * 0)).encode(
        pick("utf-8", "utf-8-sig", "utf-16", "cp1252")
    )
    return gzip.compress(data) if pick(True, False, False) else data, names if header else None, values.tolist()


@pytest.mark.parametrize("seed", range(400))
def test_any_supported_form_reads_back_the_same(seed):
    data, names, values = written(np.random.default_rng(seed))
    found, rows = read(data)
    assert rows == values and (names is None or list(found) == names)


@pytest.mark.parametrize("seed", range(300))
def test_any_other_bytes_give_finite_numbers_or_one_clear_line(seed):
    chance = np.random.default_rng(seed)
    data = bytearray(written(chance)[0])
    alphabet = list(b'0123456789,,;;..""\n\n\r\t  -e#x\0\xff') if seed % 3 else list(range(256))
    for _ in range(chance.integers(1, 12)):
        at = chance.integers(len(data) + 1)
        data[at : at + chance.integers(3)] = bytes(chance.choice(alphabet, chance.integers(4)).tolist())
    try:
        assert np.isfinite(read(bytes(data if seed % 5 else chance.choice(alphabet, 60).tolist()))[1]).all()
    except QuantizeError as error:
        assert str(error) and "\n" not in str(error)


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
def test_forms_that_people_have(text, names):
    assert read(text) == (tuple(names.split()), FOUR)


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
def test_one_column(text, values):
    assert read(text)[1] == [[value] for value in values]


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
        ('n,x\na,1\n"b,2\nc,3\n"d",4\n', "line 3: a quote"),
        ("id,name\n1,a\n2,b\n", "no numeric column"),
        ("x,y\n1,\n,2\n", "no rows without"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_named(text, message):
    with pytest.raises(QuantizeError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ("5,oops,1", ", column y: 'oops'"),
        ("5,-inf,1", ", column y"),
        ("5,1,-2", ", column w: '-2' is a negative"),
        ("5,1", " has 2 cells"),
        ("5,1,1,1", " has 4"),
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_fault_far_down_is_found_at_its_line(last, message, end):
    with pytest.raises(QuantizeError, match=f"line 200000{message}"):
        read(f"Title{end}{end}x,y,w{end}" + f"1.25,2.5,1{end}" * 199_996 + f"{last}{end}1,1,1{end}", weight="w")


def test_what_the_first_rows_do_not_show_is_still_read():
    assert read("x;y\n" + "1;2\n" * 400_000 + "3,5;4\n")[1][-1] == [3.5, 4]
    assert read("x,y\n" + "1,2\n" * 400_000 + '"1,234",4\n')[1][-1] == [1234, 4]
    assert read("x,y\n" + "1,\n" * 400_000 + "3,4\n" * 400_001, columns="x,y")[1] == [[3, 4]] * 400_001
    assert read(("x,y\n" + "1,\n" * 400_000 + "3,Köln\n").encode("cp1252"))[0] == ("x",)


def test_quoted_line_breaks_may_straddle_blocks():
    assert read("note,x\n" + '"one\ntwo\n3,4\nfive",7\n' * 150_000)[1] == [[7]] * 150_000


def test_overrides_win():
    assert read("a,b,c,d\n1,2,3,4\n", columns="d,1-2") == (("d", "a", "b"), [[4, 1, 2]])
    assert read("id,b,c\n1,2,3\n", columns="ID:b")[0] == ("id", "b")
    assert read("1,2\n3,4\n", header=True) == (("1", "2"), [[3, 4]])
    assert read("2019,2020\n3,4\n", header=False)[1] == [[2019, 2020], [3, 4]]
    assert read("1:2\n3:4\n", delimiter=":")[1] == [[1, 2], [3, 4]]
    assert read("1,5\n2,5\n", decimal=",")[1] == [[1.5], [2.5]]
    assert read("重さ\n1\n".encode("shift_jis"), encoding="shift_jis")[0] == ("重さ",)


@pytest.mark.parametrize("rows", [[[1, 1], [2, 2], [3, 3]], [[0, 0], [0, 1], [1, 0], [1, 1]], [[0, 0]] * 5])
def test_a_last_row_that_is_a_sum_by_chance_is_kept(rows):
    assert read("".join(f"{x},{y}\n" for x, y in rows))[1] == rows


@pytest.mark.parametrize(
    "array", [np.array(FOUR), np.asfortranarray(FOUR, np.float32), np.array([*FOUR, [np.nan, 1]], ">f8")]
)
def test_npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    assert read(buffer.getvalue())[1] == read(gzip.compress(buffer.getvalue()))[1] == FOUR


@pytest.mark.parametrize(
    "array", [np.array([{}]), np.zeros((2, 2, 2)), np.array([[np.inf]]), np.array(["a"]), np.zeros((1, 20_001))]
)
def test_npy_that_is_no_table_is_refused(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    with pytest.raises(QuantizeError):
        read(buffer.getvalue())


def test_limits_are_named_and_reach_as_far_as_stated():
    assert len(read((",".join(["1.5"] * 20_000) + "\n") * 3)[0]) == 20_000
    with pytest.raises(QuantizeError, match="20,001 columns, over the limit of 20,000"):
        read((",".join(["1.5"] * 20_001) + "\n") * 3)
    with pytest.raises(QuantizeError, match=r"line 3 is longer than .* 16 MB"):
        read("x\n1\n" + "7" * 17_000_000 + "\n")
    assert read("x,note\n1,a\n2," + "n" * 15_000_000 + "\n")[1] == [[1], [2]]
