"""Several inputs as one table, and the columns that a saved table selects."""

import numpy as np
import pytest

from quantize import QuantizeError, reduce_table
from quantize.inputs import Input
from quantize.table.columns import ColumnChoice
from quantize.table.read.group import SourceGroup
from quantize.table.read.settings import ReadSettings


def group_of(*texts, **settings):
    return SourceGroup([Input.of(text.encode()) for text in texts], ReadSettings(**settings))


def test_every_source_gives_the_first_ones_columns_in_its_order():
    group = group_of("x,y\n1,2\n", "y,x\n2,1\n")
    assert [source.layout.selection.used for source in group.sources] == [(0, 1), (1, 0)]


def test_a_source_with_other_columns_is_refused():
    with pytest.raises(QuantizeError, match="has columns x, y, z, but bytes has x, y"):
        group_of("x,y\n1,2\n", "x,y,z\n1,2,3\n")


def test_a_column_that_is_blank_in_one_source_may_be_text_in_another():
    assert group_of("x,note\n1,\n2,\n", "x,note\n1,a\n2,b\n").names == ("x",)


def test_the_settings_have_auto_resolved():
    group = group_of("x,y\n1,2\n", choice=ColumnChoice(wanted=("auto",)), sheet="auto")
    assert group.settings == ReadSettings()


def test_the_first_source_decides_what_auto_columns_mean():
    with pytest.raises(QuantizeError, match="has no column 'auto'"):
        group_of("auto,y\n1,2\n", "x,y\n1,2\n", choice=ColumnChoice(wanted=("auto",)))


@pytest.mark.parametrize("option", ["init", "lock"])
def test_a_new_fit_is_in_a_saved_tables_space_but_the_inputs_order(option, tmp_path):
    generator = np.random.default_rng(0)
    table = {"other": generator.normal(size=90), "pay": generator.normal(5e4, 1e3, 90), "kind": np.arange(90) % 2}
    first = reduce_table(table, 2, columns=["kind", "pay"], scale="standard", save_table=tmp_path / "saved.csv")
    again = reduce_table(table, 2, **{option: tmp_path / "saved.csv"})
    assert again.names == ("pay", "kind")
    assert again.distance.scales == first.distance.scales[::-1]
    assert again.labels.tolist() in (first.labels.tolist(), (1 - first.labels).tolist())
