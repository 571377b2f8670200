"""Turns the rows of a folder's expected.json into the parameters of tests, and knows which rows no test got."""

import json
from types import SimpleNamespace

import pytest


class Expectations:
    """The rows of one expected.json.

    A test that is decorated with `having` or `about` runs once for each row that is picked. It gets the row as `case`,
    whose attributes are the row's keys and the file's `path`.
    """

    def __init__(self, folder):
        self._folder = folder
        rows = json.loads((folder / "expected.json").read_text(encoding="utf-8"))
        self._rows = {row["file"]: row for row in rows}
        assert len(self._rows) == len(rows), "a file has two rows"
        self._tested_files = set()
        self._tested_keys = set()

    def having(self, key, *, unless=None):
        """Return a decorator that picks every row that has a key, but for those that have the key `unless`."""
        self._tested_keys.add(key)
        files = [file for file, row in self._rows.items() if key in row and unless not in row]
        assert files, f"no row has {key}"
        return self.about(*files)

    def about(self, *files):
        """Return a decorator that picks the rows of these files."""
        self._tested_files.update(files)
        cases = [SimpleNamespace(path=self._folder / file, **self._rows[file]) for file in files]
        return pytest.mark.parametrize("case", cases, ids=files)

    def untested_files(self):
        """Return the files whose rows no test gets."""
        return set(self._rows) - self._tested_files

    def untested_keys(self):
        """Return the keys that no test picks its rows by."""
        return set().union(*self._rows.values()) - self._tested_keys

    def files_without_a_row(self):
        """Return the data files in the folder that no row speaks of."""
        return {path.name for path in self._folder.iterdir()} - {"README.md", "expected.json", *self._rows}
