"""The library's pool of threads."""

import itertools
import threading
import weakref

import numpy as np
import pytest

from quantize import parallel


@pytest.fixture(params=[1, 3], ids="{} threads".format)
def threads(request):
    with parallel.thread_limit(request.param):
        yield request.param


def test_results_come_in_the_order_of_the_items(threads):
    assert parallel.run(str, range(100)) == list(map(str, range(100)))


def test_a_task_may_run_tasks_of_its_own(threads):
    sums = parallel.run(lambda n: sum(parallel.run(abs, range(n))), range(20))
    assert sums == [n * (n - 1) // 2 for n in range(20)]


def test_tasks_run_side_by_side():
    all_three = threading.Barrier(3, timeout=60)
    with parallel.thread_limit(3):
        assert sorted(parallel.run(lambda _: all_three.wait(), range(3))) == [0, 1, 2]


def test_the_earliest_error_is_raised_even_if_it_comes_last():
    later_one_failed = threading.Event()

    def fail(place):
        if place == 0:
            later_one_failed.wait(timeout=60)
        later_one_failed.set()
        raise ValueError(place)

    with parallel.thread_limit(2), pytest.raises(ValueError, match="0"):
        parallel.run(fail, range(2))


def test_a_task_sees_the_thread_limit_of_its_caller(threads):
    assert set(parallel.run(lambda _: parallel.thread_count(), range(10))) == {threads}


def test_a_limit_of_none_keeps_the_present_one(threads):
    with parallel.thread_limit(None):
        assert parallel.thread_count() == threads


@pytest.mark.parametrize("seed", range(10))
def test_spans_cover_the_rows_in_nearly_equal_slices_within_the_size(seed):
    length, size, width = map(int, np.random.default_rng(seed).integers(1, [500, 300, 20]))
    spans = parallel.spans(length, size, width)
    lengths = [span.stop - span.start for span in spans]
    assert [row for span in spans for row in range(length)[span]] == list(range(length))
    assert max(lengths) - min(lengths) <= 1
    assert max(lengths) <= max(1, size // width)


def test_a_stream_takes_only_one_item_for_each_thread(threads):
    endless = itertools.count()
    assert next(parallel.stream(str, endless)) == "0"
    assert next(endless) == threads


def test_making_items_ahead_keeps_them_in_order(threads):
    items = [None, 0, (), "last"]
    assert list(parallel.ahead(iter(items))) == items


def test_making_items_ahead_stops_at_the_depth(threads):
    endless = itertools.count()
    made = parallel.ahead(endless, depth=2)
    next(made)
    made.close()
    assert next(endless) <= 3


def test_an_error_in_making_an_item_reaches_the_reader_in_its_turn(threads):
    made = parallel.ahead(1 / n for n in (1, 0))
    assert next(made) == 1
    with pytest.raises(ZeroDivisionError):
        next(made)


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
