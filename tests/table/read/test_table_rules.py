"""The rules of docs/tables.md, each on several inputs of its kind."""

import csv
import gzip
import io
import itertools

import numpy as np
import pytest
from helpers import read_rows as read
from helpers import rows

from quantize import QuantizeError, load_table, reduce_table
from quantize.text import split_cells

BODY = "1,10\n3,12\n101,50\n103,52\n"
ROWS = [[1, 10], [3, 12], [101, 50], [103, 52]]
SPACED = BODY.replace(",", " ")
MANY = "1.5,2\n" * 300_000  # several blocks


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ('# a "quote\nx,y\n# 5 more\n' + BODY + "  # end\n", "x y"),
        ("#x,y\n" + BODY, "x y"),
        ("# made in 2024\n# x y\n# ------\n" + SPACED, "x y"),
        ("# one two three\n" + SPACED, "x1 x2"),
        ("# 7,7\n#8,8\n" + BODY, "x1 x2"),
        ("# note 1\n" * 5000 + "# x y\n" + SPACED, "x y"),
        ("#,x,y\n1,1,10\n2,3,12\n3,101,50\n4,103,52\n", "x y"),
        ("rank,x,y\n#1,1,10\n#2,3,12\n# a note\n#3,101,50\n#4,103,52\n", "x y"),
        ("#f00 1 10\n#0f0 3 12\n#00f 101 50\n#fff 103 52\n", "x2 x3"),
        ("note,x,y\n#N/A,1,10\nb,3,12\n#REF!,101,50\nd,103,52\n", "x y"),
        ("```csv\nx,y\n" + BODY + "```\n", "x y"),
        ("Station 5\nx,y\nm,kg\n" + BODY, "x y"),
        ("x,y\n,%\nmean,max\n" + BODY, "x y"),
        ("Sales, by region\nx,y\n" + BODY, "x y"),
        ("Sales, by region, 2024\n" + BODY, "x1 x2"),
        ("Field survey\nx y\n" + SPACED, "x y"),
        ("x y\nm kg\n" + SPACED, "x y"),
        ("size,size\nx,y\n" + BODY, "x y"),
        ("a,b,c\nsite,4,5\n\nx,y\n" + BODY, "x y"),
        ("4\n" + SPACED, "x1 x2"),
        ("x,y\n" + BODY + "\nSource: us\n(c) Them, 2024, all rights\n", "x y"),
        ("x,y\n" + BODY + ",\nSource: us,\n,\nSee page 4,\n", "x y"),
        ("x y\n" + SPACED + "\nMade on 2024-05-01 by us\n", "x y"),
        ("x,y\n1,10\n3,12\n\n101,50\n103,52\n\n\n", "x y"),
        ("x,y\n" + BODY + "Total,124\nSource: us\n", "x y"),
        ("x,y\n1,10\n...,4\n3,12\n5,*****\n101,50\n.,.\n103,52\n", "x y"),
        ("x,y,z\n1,10,\n3,12,7\n101,50,NA\n103,52,\n", "x y"),
        ("x;y\n1 €;10 kg\n3 €;12 kg\n101 €;50 kg\n103 €;52 kg\n", "x y"),
        ("x,y\nUSD 1,1.0d+1\nUSD 3,+ 12\nUSD 101,\uff15\uff10\nUSD 103,52\n", "x y"),
    ],
)
def test_what_stands_around_the_rows_is_not_data(text, names):
    assert read(text) == (tuple(names.split()), ROWS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n" + BODY + "Source: us\n", "line 6"),
        ("x,y\n1,10\n\nnote\n3,12\n", "line 4"),
        ("x,y\n" + BODY + "\n5\n", "line 7 has 1 cell"),
        ("x,y\n" + BODY + "\nx,y\n" + BODY, "line 7.*--skip"),
        ("x,y\n" + MANY + "\nnote\n" + "\n" * 2_000_000 + BODY, "line 300003"),
        ("x,y\n" + BODY * 500 + "\n" + "day,a,b,c,4\n" * 3000, "--skip"),
        ("4 3\n1 2 3\n4 5 6\n7 8 9\n", "--skip"),
        ("x,y\n<0.5,1\n<0.5,2\n3,4\n", "line 2, column x"),
        ("x,y\n5 kg,1\n6 kg,2\n700 g,4\n", "line 4, column x.*unit"),
        ("x,y,z\n1,,3\n,2,3\n1,2,3\n1,2,\n", "lose 3 of its 4 rows to missing values in x, y, z"),
    ],
)
def test_what_is_ambiguous_stops(text, message):
    with pytest.raises(QuantizeError, match=message):
        read(text)


def test_a_footer_may_begin_a_block_or_span_blocks():
    for padding in range(3):
        text = "x,y\n" + "1,2\n" * (262_144 - padding) + "\n" + "a line of notes\n" * 70_000
        assert len(read(text)[1]) == 262_144 - padding


def test_skip_counts_lines_and_labels_give_them_back():
    text = 'An "odd\n1,2,3\nx,y\n' + BODY
    assert read(text, skip=2) == (("x", "y"), ROWS)
    assert reduce_table(text.encode(), 2, skip=2, emit="labels").data.startswith(
        b'An "odd\n1,2,3\nx,y,cluster\n1,10,0\n'
    )
    with pytest.raises(QuantizeError, match="line 8"):
        read(text + "oops,1\n", skip=2)


def test_a_row_that_is_commented_out_is_counted():
    notices = reduce_table(f"x,y\n#7,7\n# a note\n{BODY}# 8,8\n".encode(), 2).notices
    assert "left out 2 rows that # makes a comment" in notices


@pytest.mark.parametrize(
    ("first", "below", "are_names"),
    [
        ("0,1,2,3", "5,9,2,7\n8,,1,3\n4,4,4,4\n", True),
        ("400,401,402,403,404", "5,9,2,7,1\n8,1,1,3,0\n", True),
        ("1,2", "0.5,1.5\n2.5,\n3.5,4.5\n5.5,6.5\n", True),
        ("0,1,2", "9,200,31\n" * 30, True),
        ("1,2,3,4", "5,6,7,8\n9,10,11,12\n", False),
        ("1,2,3,4", "2,1,4,3\n4,3,1,2\n", False),
        ("1,2", "3,7\n5,6\n9,9\n8,1\n", False),
        ("1,2,3", "10,20,30\n7,7,7\n", False),
        ("1,2,3,4", "5,3,2,1\n4,4,1,5\n2,5,5,1\n", False),
        ("0,1,2,3", "4,3,2,1\n4,4,1,0\n2,0,0,1\n", False),
        ("3,4,5,6,7", "10,3,2,1,9\n4,8,1,5,5\n", False),
        ("1,2,3,4", "4.5,3,2,1\n4,4,1.5,5\n2,5,5,1\n", False),
        ("1,2,3", "5,1,4\n2,2,3\n" * 15, False),
        ("0,1,2,3", "50,93,2,71\n0,44,18,5\n", True),
        ("1,2,3,4", "55,53,52,51\n54,54,51,55\n", True),
        ("1,2,3,4,5,6,7,8,9,10,11,12", "5,9,2,7,1,14,3,8,8,0,2,11\n" * 3, True),
    ],
)
def test_consecutive_whole_numbers_above_other_data_are_names(first, below, are_names):
    model = reduce_table(f"{first}\n{below}".encode(), 1)
    assert (model.names == tuple(first.split(","))) == are_names
    assert any("--no-header" in notice for notice in model.notices) == are_names


@pytest.mark.parametrize("names", ["2019,2020", "country,2019,2020", "id,7,3", ",0,1"])
def test_numbers_as_names_get_a_notice_unless_they_were_asked_for(names):
    rows = ("5,9\n8,1\n" if names[0] == "2" else "a,5,9\nb,8,1\n") * 2
    data = f"{names}\n{rows}".encode()
    assert any("for names of columns" in notice for notice in reduce_table(data, 1).notices)
    assert not any("for names of columns" in notice for notice in reduce_table(data, 1, header=True).notices)


def test_a_count_that_is_taken_for_a_row_gets_a_notice():
    notices = reduce_table(b"1,2,3,4\n5,3,2,1\n4,4,1,5\n", 1).notices
    assert "took 1, 2, 3, 4 for a row; --header reads that line as names" in notices


@pytest.mark.parametrize("seed", range(20))
def test_no_row_of_a_survey_is_taken_for_a_total(seed):
    answers = np.random.default_rng(seed).integers(-2, 3, (40, 60))
    answers[-1, :2] = answers[:-1, :2].sum(axis=0)
    lines = [",".join(f"q{number}" for number in range(60)), *(",".join(map(str, row)) for row in answers)]
    np.testing.assert_allclose(reduce_table("\n".join(lines).encode(), 1).centers[0], answers.mean(axis=0), atol=1e-12)


NAMED = ["ann,1,10", "bob,3,12", "cy,101,50", "di,103,52"]


@pytest.mark.parametrize("header", [["name,x,y"], ["#name,x,y"], []])
@pytest.mark.parametrize("place", range(5))
@pytest.mark.parametrize(
    ("line", "row"),
    [
        ("#1 fan,3,3", [3, 3]),
        ("#1 fan,900,900", [900, 900]),
        ("#metoo,50,60", [50, 60]),
        ("#eve,900,900", None),
        ("# eve,50,60", None),
        ("#eve,50", None),
        ("#note,see page 5,below", None),
    ],
)
def test_a_line_that_begins_with_a_hash_is_a_row_if_it_fits_among_them(header, place, line, row):
    if header == ["#name,x,y"] and not place and not row:
        header = []  # only the last comment above the rows can have their names
    text = "\n".join([*header, *NAMED[:place], line, *NAMED[place:]])
    assert read(text)[1] == [*ROWS[:place], *[row] * bool(row), *ROWS[place:]]


@pytest.mark.parametrize("first", ["2024-01-0{}", "site {}"])
def test_a_row_like_the_others_but_for_its_hash_was_commented_out(first):
    lines = [f"{first.format(number)},{number}" for number in range(1, 6)]
    lines[2] = f"#{lines[2]}"
    model = reduce_table("\n".join(["when,x", *lines]).encode(), 1)
    assert model.n_rows == 4
    assert "left out 1 row that # makes a comment" in model.notices


def test_rows_that_begin_with_a_hash_get_their_labels_in_any_block():
    text = "name,x\n" + "ann,1\nbob,9\n" * 100_000 + "#1 fan,8\n# 2 more to come\n"
    assert reduce_table(text.encode(), 2, emit="labels").data.endswith(b"bob,9,1\n#1 fan,8,1\n# 2 more to come\n")


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("1\n2\n3\n4\n5\n15\n", 6),
        ("1,1\n2,2\n3,3\n4,4\n10,10\n", 5),
        ("1,1,7\n2,2,7\n3,3,7\n4,4,7\n5,5,7\n15,15,7\n", 6),
        ("n,x\nBP,5\nExxon,9\nShell,8\nTotal,6\n", 4),
        ("n,x\na,5\nb,9\nGrand total:,14\n", 2),
        ("n,x\na,5\nb,9\nc,1\nOverall,5\n", 3),
        ("n,x,y\na,5,1\nb,9,1\nTotal,100,100\n\nOnly two are shown\n", 2),
    ],
)
def test_a_last_row_is_a_total_only_if_it_says_so_and_is_one(text, kept):
    model = reduce_table(text.encode(), 1)
    assert model.n_rows == kept == (model.predict(text.encode()) == 0).sum()


@pytest.mark.parametrize(("cell", "value"), [("40.00-", -40), ("$-5", -5), ("-$5", -5), ("($5)", -5), ("$(5)", -5),
    ("\u2013 2", -2), ("1.5D-1", 0.15), ("12 %", 12), ("21.5°C", 21.5), ("1 200,5-", -1200.5)])  # fmt: skip
def test_numbers_in_any_dress(cell, value):
    assert read(f"n;v\na;{cell}\nb;{cell}\n")[1] == [[value]] * 2


@pytest.mark.parametrize(
    ("name", "dropped"),
    [
        (name, True)
        for name in ("ID", "PassengerId", "CustomerID", "user id", "user.Id", "USER-ID", "rownames", "cluster_2")
    ]
    + [(name, False) for name in ("paid", "HUMID", "Valid", "grid", "lípid", "id_count", "Madrid")],
)
def test_id_as_a_last_word_marks_an_identifier(name, dropped):
    assert read(f"{name},x\n7,1\n9,2\n")[0] == (("x",) if dropped else (name, "x"))


@pytest.mark.parametrize(
    ("name", "cell", "dropped"),
    [("date", 20240131, True), ("OrderDate", 45123, True), ("cost_to_date", 45123, False), ("date", 1990.5, False),
     ("day rate", 45123, False), ("steps per day", 31000, False)],
)  # fmt: skip
def test_numbers_are_dates_only_by_both_name_and_form(name, cell, dropped):
    assert read(f"{name},x\n{cell},1\n{cell},2\n")[0] == (("x",) if dropped else (name, "x"))


def test_emptiness_is_judged_on_the_whole_file():
    late, early = "1,\n" * 400_000 + "3,4\n" * 400_001, "3,4\n" * 300_000 + "1,\n" * 400_000
    assert (len(read("x,y\n" + late)[1]), read("x,y\n" + early)[0]) == (400_001, ("x",))
    model = reduce_table(b"x,y,z\n1,,1\n2,,\n3,9,3\n4,,4\n5,,5\n", 1, emit="labels")
    assert model.labels.tolist() == [0, -1, 0, 0, 0] and [row[-1] for row in rows(model.data)[1:]] == [
        "0",
        "",
        "0",
        "0",
        "0",
    ]
    assert model.notices[:2] == ["left out column y, mostly empty", "left out 1 row with a missing value in z"]


@pytest.mark.parametrize("code", ["-9999", "9999", "-999.25", "-32768", "1e+20"])
def test_a_code_far_outside_its_column_stops_a_fit(code):
    text = f"x,y\n1,10\n3,{code}\n{MANY}2,12\n"
    with pytest.raises(QuantizeError, match=r"column y holds .* --missing") as raised:
        read(text)
    suggested = str(raised.value).split("--missing ")[1].split()[0]
    assert len(read(text, missing=suggested)[1]) == 300_002 and len(read(text, missing="")[1]) == 300_003


def test_codes_in_arrays_and_codes_that_are_words():
    values = np.array([[1, 2], [3, 4], [-999.9, 5]], np.float32)
    with pytest.raises(QuantizeError, match=r"--missing -999\.9 "):
        reduce_table(values, 1)
    assert reduce_table(values, 1, missing=[-999.9]).labels.tolist() == [0, 0, -1]
    assert read("x,y\nn.d.,1\n" + BODY + "2,-1.0\n", missing="n.d.,-1")[1] == ROWS


@pytest.mark.parametrize("text", ["v\n999\n500\n1200\n", "v\n1010\n999\n1012\n", "v\n-99\n-60\n-75\n", "v\n1\n2\n99\n"])
def test_a_number_that_only_looks_like_a_code_is_a_value(text):
    assert len(read(text)[1]) == 3


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ('{"x":[1,3],"y":[2,4]}\n', "JSON"),
        ('{"rows": [\n[1,2],\n[3,4]]}\n', "JSON"),
        ("[\n [1, 2, 3],\n [4, 5, 6]\n]\n", "JSON"),
        ("\ufeff[[1,2,3],[4,5,6]]", "JSON"),
        ("ply\nformat ascii 1.0\nelement vertex 2\nend_header\n1 2 3\n4 5 6\n", "PLY"),
        ("# .PCD v0.7\nVERSION 0.7\nFIELDS x y z\nSIZE 4 4 4\nDATA ascii\n1 2 3\n", "PCD"),
        ("OFF\n3 1 0\n0 0 0\n1 0 0\n0 1 0\n3 0 1 2\n", "OFF"),
        ("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n", "OBJ"),
        ("%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 5\n2 2 6\n", "Matrix Market"),
        ("+1 1:0.5 3:0.2\n-1 2:0.1 3:0.7\n", "LIBSVM"),
        ("ncols 2\nnrows 2\nxllcorner 0\n1 2\n3 4\n", "Esri"),
    ],
)
def test_other_formats_are_never_read_as_delimited_text(text, name):
    for data in (text.encode(), gzip.compress(text.encode()), text.lstrip("\ufeff").encode("utf-16")):
        with pytest.raises(QuantizeError, match=name):
            reduce_table(data, 1)


def test_a_wide_gzipped_array_is_refused_from_its_header():
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (10**6, 25_000)})
    with pytest.raises(QuantizeError, match="25,000 columns"):
        reduce_table(gzip.compress(header.getvalue()), 1)


@pytest.mark.parametrize("text", ["x;y\n1,5;2\n9;9\n", 'x,y\n"1.5",2\n# a, b\n9,9\n', " x    y\n1.5   2\n  9   9\n"])
def test_tsv_has_tabs(text, tmp_path):
    reduce_table(text.encode(), 2).save(tmp_path / "table.tsv")
    assert (tmp_path / "table.tsv").read_text() == "cluster\tx\ty\tcount\terror\n0\t1.5\t2\t1\t0\n1\t9\t9\t1\t0\n"
    assert load_table(tmp_path / "table.tsv").centers.tolist() == [[1.5, 2], [9, 9]]
    lines = reduce_table(text.encode(), 2, emit="labels", format="tsv").data.decode().replace("1,5", "1.5").splitlines()
    assert [line for line in lines if line[0] != "#"] == ["x\ty\tcluster", "1.5\t2\t0", "9\t9\t1"]


NAMES = ["cluster", "Count", "count", "distance", "count (input)", "hex", "r", "g", "b", "id", "1", "2", "NA",
    "#n", "(m)", "a;b", "=x", "x1", "total", "date", "é",
    "error", "Error", "error (input)", "body  mass", "it's", 'a"b', "a=b", "a,b", "back\\slash"]  # fmt: skip


@pytest.mark.parametrize("seed", range(60))
def test_saved_tables_round_trip_whatever_the_columns_are_called(seed, tmp_path):
    generator = np.random.default_rng(seed)
    names = generator.choice(NAMES, generator.integers(1, 7), replace=False).tolist()
    columns = {name: generator.integers(30_000, 30_009, 40) * 1.0 for name in names}
    options = [{}, {"scale": "standard"}, {"metric": "cosine"}][seed % 3]
    model = reduce_table(columns, 1 + seed % 5, columns=f"1-{len(names)}", **options)
    for form in ("csv", "tsv", "json", "jsonl", "parquet"):
        model.save(path := tmp_path / f"table.{form}")
        table = load_table(path)
        assert table.names == model.names and table.distance == model.distance
        assert table.predict(dict(reversed(columns.items()))).tolist() == model.labels.tolist()
    header = [name.lower() for name in rows(model.data)[0]]
    assert header.count("cluster") == header.count("count") == header.count("error") == 1


def test_a_version_1_table_with_a_coordinate_named_like_our_own_opens(tmp_path):
    (tmp_path / "old.csv").write_text("cluster,cluster,count,x,x,count\n0,5,6,7,8,10\n1,1,2,3,4,20\n")
    table = load_table(tmp_path / "old.csv")
    assert table.names == ("cluster", "count", "x", "x_2") and table.centers.tolist() == [[5, 6, 7, 8], [1, 2, 3, 4]]


def test_no_output_has_two_columns_of_one_name():
    data = b"x,x,cluster\n1,2,a\n9,9,b\n"
    assert rows(reduce_table(data, 2).data)[0] == ["cluster", "x", "x_2", "count", "error"]
    assert rows(reduce_table(data, 2, emit="labels").data)[0] == ["x", "x_2", "cluster", "cluster_2"]


@pytest.mark.parametrize("option", ["init", "lock"])
def test_init_and_lock_take_a_saved_tables_columns_and_scale(option, tmp_path):
    generator = np.random.default_rng(0)
    table = {"other": generator.normal(size=90), "pay": generator.normal(5e4, 1e3, 90), "kind": np.arange(90) % 2}
    first = reduce_table(table, 2, columns=["kind", "pay"], scale="standard", save_table=tmp_path / "saved.csv")
    again = reduce_table(table, 2, **{option: tmp_path / "saved.csv"})
    assert again.names == ("pay", "kind") and again.distance.scales == first.distance.scales[::-1]
    assert again.labels.tolist() in (first.labels.tolist(), (1 - first.labels).tolist())


def test_a_centroid_table_is_weighted_by_its_counts():
    assert reduce_table(b"cluster,x,count\n0,0,3\n1,4,1\n", 1).data == b"cluster,x,count,error\n0,1,4,12\n"


def test_cells_split_as_the_csv_module_has_them():
    for parts in itertools.product(["a", "", '"b,c"', '"say ""hi"""', ' "d"', 'e"f'], repeat=3):
        line = ",".join(parts)
        assert split_cells(line, ",") == next(csv.reader([line], skipinitialspace=True))
