"""What the entries of a supplied palette are called."""

from typing import NamedTuple


class EntryName(NamedTuple):
    """An entry's code and name in a catalog, such as "310" and "Black". Either may be empty."""

    code: str = ""
    name: str = ""

    def __str__(self) -> str:
        return f"{self.code} {self.name}".strip()


NO_NAME = EntryName()

# The names of a palette's first entries. It is empty if none has a name.
Names = tuple[EntryName, ...]
