"""Telling the columns whose numbers only label the rows. To cluster them would slice customers by their number.

Some names settle it. Others, such as `customer_number`, might as well be a count, and then the values decide.
"""

import re
from collections.abc import Sequence

MIN_DISTINCT_SHARE = 0.9  # of an identifier's values, since some rows may be there twice
MIN_VALUES = 3  # fewer are distinct by chance
MIN_CODE_DIGITS = 4  # numbers that all have one length, of at least this, are no counts even if they repeat
MAX_ROW_NUMBER_STEP = 2  # on average, between numbers that count the rows, some of which may have been removed

# What gets a number, and what such a number is called.
_THING = (
    "(?:customer|cust|client|user|member|account|acct|employee|emp|student|patient|subject|respondent|participant"
    "|person|invoice|order|transaction|ticket|policy|loan|product|item|store|record|row|case|phone)"
)
_NUMBER = "(?:number|num|nbr|nr|no|nummer|numero|code|key|ref|idx|#)"
# Words that merely end so, such as paid, liquid, solid and bid.
_WORD_IN_ID = r".*(?:aid|acid|oid|[lq]uid|humid|[ao]lid|[ai]pid|[gb]rid|covid)|(?:.* )?[bkm]id"

# The first of these is matched with the name as it is, and the others with its words in lower case.
# No name, a row number's usual ones, our own `cluster`, or `id` as a last word, after a separator or in camel case.
_SURE_NAME = re.compile(
    r"(?i:|#|index|__index_level_\d+__|row[._ ]?names?|cluster(_\d+)?|unnamed: \d+|(.*[\W\d_])?id)|.*([a-z]ID|Id)"
    rf"|(?i:{_THING}id)"
)
_LIKELY_NAMES = (
    rf".+ {_NUMBER}|.+(?:number|nbr|nr|nummer)|.*(?<!plati)num",
    rf"{_THING} ?(?:{_NUMBER}|index)|{_THING}",
    rf"(?!(?:{_WORD_IN_ID})$).*id|(?:.* )?id .*|id{_THING}",
    r"(?:.* )?(?:identifier|[gu]?uid|pk|sku|serial|seqn?|sequence|ssn|isbn|ean|upc|barcode|mrn)|key|code|idx",
)
_LIKELY_NAME = re.compile("|".join(_LIKELY_NAMES))
# These may be measures too, as the votes for "no" are. So their values must count the rows.
_ROW_NUMBER_NAME = re.compile(r"no|nr|num|number|s ?no?|s[lr] ?no|n[°º]|obs|observation|line|entry")


def is_sure_name(name: str) -> bool:
    """Return whether a column is an identifier, whatever it holds."""
    return _SURE_NAME.fullmatch(name) is not None


def is_likely_name(name: str) -> bool:
    """Return whether a column may be an identifier, if its values agree."""
    words = _words(name)
    return bool(_LIKELY_NAME.fullmatch(words) or _ROW_NUMBER_NAME.fullmatch(words))


def holds_identifiers(name: str, cells: Sequence[str]) -> bool:
    """Return whether a column with a likely name has distinct whole numbers, or codes, in some cells with values."""
    if len(cells) < MIN_VALUES or not is_likely_name(name):
        return False
    matches = (re.fullmatch(r"(\d+)(?:\.0*)?", cell) for cell in cells)
    digits = [match[1] for match in matches if match]
    distinct = set(map(int, digits))
    are_distinct = len(cells) * MIN_DISTINCT_SHARE <= len(distinct)
    if _ROW_NUMBER_NAME.fullmatch(_words(name)):
        return are_distinct and max(distinct) - min(distinct) < MAX_ROW_NUMBER_STEP * len(cells)
    lengths = set(map(len, digits))
    are_codes = len(digits) == len(cells) and len(lengths) == 1 and min(lengths) >= MIN_CODE_DIGITS
    return are_distinct or are_codes


def _words(name: str) -> str:
    """Return a name's words in lower case with spaces between, whether it is in snake case, camel case or prose."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z#])", " ", name)
    return " ".join(re.findall(r"(?:[^\W_]|[#°])+", spaced)).lower()
