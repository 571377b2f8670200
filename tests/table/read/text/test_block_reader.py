"""Reading text in blocks of whole records."""

import io

import pytest
from helpers import read_rows

from quantize import QuantizeError
from quantize.table.read.text.block_reader import BlockReader
from quantize.table.read.text.records import Syntax


@pytest.mark.parametrize("size", [1, 700, 4097])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_blocks_hold_whole_records_in_utf8(encoding, size):
    record = '"é\r\nb",7\r\n'
    reader = BlockReader(io.BytesIO((record * 1000).encode(encoding)), encoding)
    blocks = []
    while block := reader.read(size, Syntax(delimiters=",")):
        blocks.append(block.decode())
    assert "".join(blocks) == record * 1000
    assert all(block.endswith(record) for block in blocks)


def test_quoted_line_breaks_may_straddle_blocks():
    _, rows = read_rows("note,x\n" + '"one\ntwo\n3,4\nfive",7\n' * 150_000)
    assert rows == [[7]] * 150_000


def test_the_user_can_name_an_encoding():
    names, _ = read_rows("重さ\n1\n".encode("shift_jis"), encoding="shift_jis")
    assert names == ("重さ",)


def test_a_line_may_be_nearly_as_long_as_the_limit():
    _, rows = read_rows("x,note\n1,a\n2," + "n" * 15_000_000 + "\n")
    assert rows == [[1], [2]]


def test_a_longer_line_is_refused():
    with pytest.raises(QuantizeError, match=r"line 3 is longer than .* 16 MB"):
        read_rows("x\n1\n" + "7" * 17_000_000 + "\n")


def test_a_quote_that_is_open_at_the_end_is_named():
    with pytest.raises(QuantizeError, match="line 3: a quote opens here and is not closed"):
        read_rows('n,x\na,1\n"b,2\n')
