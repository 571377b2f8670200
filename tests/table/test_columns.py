"""Which columns are used, by default and when the user names some."""

import pytest
from helpers import read_rows

from quantize import QuantizeError, reduce_table
from quantize.table.columns import Column, distinct_names, find_columns


@pytest.mark.parametrize(
    "name", ["ID", "PassengerId", "CustomerID", "user id", "user.Id", "USER-ID", "rownames", "cluster_2"]
)
def test_an_identifier_is_left_out(name):
    names, _ = read_rows(f"{name},x\n7,1\n9,2\n")
    assert names == ("x",)


@pytest.mark.parametrize("name", ["paid", "HUMID", "Valid", "grid", "lípid", "id_count", "Madrid"])
def test_id_marks_an_identifier_only_as_a_last_word(name):
    names, _ = read_rows(f"{name},x\n7,1\n9,2\n")
    assert names == (name, "x")


@pytest.mark.parametrize(("name", "cell"), [("date", 20240131), ("OrderDate", 45123)])
def test_dates_are_left_out(name, cell):
    names, _ = read_rows(f"{name},x\n{cell},1\n{cell},2\n")
    assert names == ("x",)


@pytest.mark.parametrize(
    ("name", "cell"), [("cost_to_date", 45123), ("date", 1990.5), ("day rate", 45123), ("steps per day", 31000)]
)
def test_only_a_dates_name_or_only_its_form_makes_no_date(name, cell):
    names, _ = read_rows(f"{name},x\n{cell},1\n{cell},2\n")
    assert names == (name, "x")


def test_columns_come_in_the_order_that_the_user_names_them():
    assert read_rows("a,b,c,d\n1,2,3,4\n", columns="d,1-2") == (("d", "a", "b"), [[4, 1, 2]])


def test_an_identifier_is_used_if_the_user_names_it():
    names, _ = read_rows("id,b,c\n1,2,3\n", columns="ID:b")
    assert names == ("id", "b")


@pytest.mark.parametrize(
    ("text", "indices"),
    [("1", [1]), ("2", [1]), ("A", [3]), ("a", [0]), ("x,y", [2]), ("3-", [2, 3, 4]), ("..2", [0, 1]), ("b-c", [4])],
)
def test_a_name_wins_over_any_other_reading(text, indices):
    columns = [Column(name) for name in ("a", "1", "x,y", "A", "b-c")]
    assert find_columns(columns, [text]) == indices


@pytest.mark.parametrize(
    ("options", "message"),
    [({"columns": "x", "exclude": "x"}, "no column left"), ({"weight": "w"}, "no column 'w'; its 2 are x, y")],
)
def test_a_choice_that_cannot_be_met_is_named(options, message):
    with pytest.raises(QuantizeError, match=message):
        read_rows("x,y\n1,2\n", **options)


def test_a_repeated_name_gets_a_number_that_is_free():
    assert distinct_names(["x", "x", "x_2", "", "", "x"]) == ["x", "x_3", "x_2", "", "", "x_4"]


def test_a_centroid_table_is_weighted_by_its_counts():
    assert reduce_table(b"cluster,x,count\n0,0,3\n1,4,1\n", 1).data == b"cluster,x,count,error\n0,1,4,12\n"


@pytest.mark.parametrize(
    ("options", "message"), [({}, "has no column named y, which the table needs"), ({"columns": "x"}, "has 1 columns")]
)
def test_an_input_that_lacks_a_saved_tables_column_is_refused(options, message):
    saved = reduce_table(b"x,y\n1,2\n", 1)
    with pytest.raises(QuantizeError, match=message):
        reduce_table(b"x,z\n1,2\n", map=saved, **options)
