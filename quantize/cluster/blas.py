"""Keeping BLAS to one thread. Our shards are the threads, so BLAS must not start its own."""

import os
from collections.abc import Callable
from functools import cache
from typing import Any

lazy from threadpoolctl import ThreadpoolController

from quantize.parallel import BLAS_THREAD_VARIABLES
from quantize.scoped import ScopedSetting


@cache
def _blas_pools() -> Any:
    return ThreadpoolController().select(user_api="blas")


def _limit_to_one_thread() -> Callable[[], object]:
    """Set the limit, and return a function that lifts it."""
    if all(os.environ.get(name) == "1" for name in BLAS_THREAD_VARIABLES):  # finding the pools would take 10 ms
        return lambda: None
    limiter = _blas_pools().limit(limits=1)
    restore: Callable[[], object] = limiter.restore_original_limits
    return restore


ONE_BLAS_THREAD = ScopedSetting(_limit_to_one_thread)
