"""A file gets what its extension says, or is not written."""

from pathlib import Path

import pytest
from helpers import MARBLE, POINTS

from quantize import QuantizeError, reduce_image, reduce_table


@pytest.mark.parametrize(
    "arguments",
    [(POINTS, "-o", "d.geojson"), (MARBLE, "-o", "s.h"), (MARBLE, "-o", "s.png", "--save-table", "p.ase")],
)
def test_an_extension_that_is_not_written_is_a_usage_error(refused, arguments):
    assert f"does not write {Path(arguments[-1]).suffix}" in refused(*arguments, "-k2", status=2)


@pytest.mark.parametrize("name", ["d", "d.txt", "d.dat", "run.2024", "tmp.Xq3ZbT90kL"])
def test_a_name_that_says_nothing_gets_the_default(run, name):
    run(POINTS, "-k2", "-o", name)
    assert Path(name).read_text().startswith("cluster,")


@pytest.mark.parametrize(
    "arguments", [(POINTS, "-o"), (POINTS, "--save-table"), (MARBLE, "-o", "m.png", "--save-table")]
)
def test_a_named_format_suits_any_unknown_extension(run, arguments):
    run(*arguments, "d.model", "-k2", "--format=json")
    assert Path("d.model").read_text().startswith("{")


@pytest.mark.parametrize(("reduce", "source", "format"), [(reduce_table, POINTS, "csv"), (reduce_image, MARBLE, "png")])
def test_the_library_saves_to_such_a_name_only_in_a_named_format(folder, reduce, source, format):
    with pytest.raises(QuantizeError, match=r"does not write \.ase"):
        reduce(source, 2).save("a.ase")
    result = reduce(source, 2, format=format)
    result.save("a.ase")
    assert Path("a.ase").read_bytes() == result.data
