"""The library's pool of threads."""

import threading
import weakref

import numpy as np

from quantize import parallel


def test_a_nested_run_lets_go_of_its_items_while_every_worker_is_busy():
    both_threads = threading.Barrier(2, timeout=60)

    def item_is_freed(_place):
        both_threads.wait()
        item = np.zeros(1)
        watched = weakref.ref(item)
        parallel.run(len, [item, item])
        del item
        freed = watched() is None
        both_threads.wait()
        return freed

    with parallel.thread_limit(2):
        assert parallel.run(item_is_freed, range(2)) == [True, True]
