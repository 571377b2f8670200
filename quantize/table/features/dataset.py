# All of this file is for tests/helpers.py and tests/table/read/test_sources.py. Delete it.  # BRIDGE
# mypy: ignore-errors
import importlib

from quantize.parallel import physical_memory

local = importlib.import_module("quantize.table.dataset.local")  # BRIDGE
local.physical_memory = lambda: physical_memory()  # BRIDGE


class Dataset:  # BRIDGE
    def __init__(self, group, executor):
        settings = importlib.import_module("quantize.table.settings")
        output = importlib.import_module("quantize.table.write.output").RowOutput("table", "csv", True, False)
        resolved = settings.resolve(settings.TableOptions.parse({"k": 1, "scale": "none"}))
        self._dataset = local.LocalDataset(group, resolved, output, executor)
        self._dataset.load()
        self._dataset.clean()

    def points(self, distance):
        self._dataset.make_features()
        return self._dataset.features.points
