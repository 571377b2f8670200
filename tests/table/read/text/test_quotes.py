"""Every line is accounted for, whatever quotes it holds."""

import csv
import io
import re

import numpy as np
import pytest
from helpers import read_rows
from table_read_helpers import labeled_as_parquet

from quantize import QuantizeError, reduce_table

STRAY = ['"Big', '12"', '"', 'a"b', '""x', '"open', 'shut"']


def counted_in(notices):
    """Return how many lines the notices say were left out or skipped."""
    return sum(int(count) for notice in notices for count in re.findall(r"(?:left out|skipped) (\d+) ", notice))


@pytest.mark.parametrize("seed", range(150))
def test_the_rows_used_and_the_rows_named_are_all_the_lines(seed, monkeypatch):
    random = np.random.default_rng(seed)
    if seed % 2:
        monkeypatch.setattr("quantize.table.read.text.parse.BLOCK_BYTES", 1)
    delimiter = random.choice([",", "\t", ";", "|", " "])
    place = random.integers(3)  # of the column of text
    n_rows = random.choice([6, 40, 400])
    table = [["a", "b"]]
    table[0].insert(place, "name")
    for index in range(n_rows):
        cells = [str(random.integers(100)), "NA" if random.random() < 0.05 else f"{random.normal():.2f}"]
        cells.insert(place, random.choice(STRAY) if random.random() < min(3 / n_rows, 0.3) else f"w{index}")
        table.append(cells)
    text = "".join(delimiter.join(cells) + "\n" for cells in table)

    try:
        model = reduce_table(text.encode(), 1)
    except QuantizeError as error:
        # Only on the last line does nothing show that a quote is a stray one.
        assert f"line {n_rows + 1}: a quote" in str(error)
    else:
        assert model.n_rows + counted_in(model.notices) == n_rows
        assert model.n_rows == sum("NA" not in cells for cells in table[1:])


@pytest.mark.parametrize("seed", range(30))
def test_a_cell_of_several_lines_stays_one_cell(seed):
    random = np.random.default_rng(seed)
    notes = [
        "plain",
        "two\nlines",
        "Main St, 12\nBerlin, Mitte, DE",
        'say "hi"\n"there"',
        "line 1\nline 2\nline 3",
        "\n",
    ]
    table = [[index, index / 2] for index in range(30)]
    header = ["a", "b"]
    for row, text in zip([header, *table], ["note", *random.choice(notes, 30)], strict=True):
        row.insert(seed % 3, text)
    file = io.StringIO()
    csv.writer(file).writerows([header, *table])
    assert read_rows(file.getvalue())[1] == [[index, index / 2] for index in range(30)]


@pytest.mark.parametrize("address", ["Main St, 12\nBerlin", "Flat 2, Elm Road\nLeeds"])
def test_an_address_is_not_two_rows(address):
    assert read_rows(f'address,x\n"{address}",5\n"{address}",6\n')[1] == [[5], [6]]


@pytest.mark.parametrize("start", ['"Report\nname,a,b\n', '"name,a,b\n'])
def test_a_quote_above_the_rows_swallows_none(start):
    assert read_rows(start + 'x,1,2\ny,3,4\n12",5,6\n')[1] == [[1, 2], [3, 4], [5, 6]]


def test_a_ragged_line_with_a_stray_quote_is_named():
    with pytest.raises(QuantizeError, match="line 3 has 2 cells"):
        read_rows('name,a,b\nx,1,2\n"q,2\ny,4,4\nw",3,5\nz,5,6\n')


def test_the_number_of_a_node_is_no_coordinate():
    assert read_rows("2 3\n7 0.5 1.5 2.5\n8 0.1 0.2 0.3\n")[1] == [[0.5, 1.5, 2.5], [0.1, 0.2, 0.3]]


def test_a_stray_quote_comes_back_as_it_was():
    text = 'title\tx\n"Big day\t1\n"a, b"\t2\n12" mix\t3\n'
    assert labeled_as_parquet(text.encode(), 1)["title"].to_pylist() == ['"Big day', "a, b", '12" mix']


@pytest.mark.parametrize("first_line", ["", "12 5\n"], ids=["GloVe", "word2vec"])
@pytest.mark.parametrize("ending", ["\n", " \n"])
def test_any_word_may_have_a_vector(first_line, ending):
    words = ["the", ",", ".", '"', "#", "##ing", "2010", "'s", "total", "-", '""', "café"]
    vectors = np.random.default_rng(0).normal(size=(12, 5)).round(4).tolist()
    lines = [" ".join(map(str, [word, *vector])) + ending for word, vector in zip(words, vectors, strict=True)]
    assert read_rows(first_line + "".join(lines))[1] == vectors
