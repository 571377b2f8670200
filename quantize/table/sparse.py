# tests/cluster/test_vectors.py patches `physical_memory` here. It should patch quantize.table.clean.sparse.  # BRIDGE
from quantize.parallel import physical_memory  # BRIDGE
from quantize.table.clean import sparse  # BRIDGE

setattr(sparse, "physical_memory", lambda: physical_memory())  # noqa: B010  # BRIDGE
