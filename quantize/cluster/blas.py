"""Keeping BLAS to one thread. Our shards are the threads, so BLAS must not start its own."""

from collections.abc import Callable
from functools import cache
from typing import Any

lazy from threadpoolctl import ThreadpoolController

from quantize.scoped import ScopedSetting


@cache
def _blas_pools() -> Any:
    return ThreadpoolController().select(user_api="blas")


def _limit_to_one_thread() -> Callable[[], object]:
    """Set the limit, and return a function that lifts it."""
    limiter = _blas_pools().limit(limits=1)
    restore: Callable[[], object] = limiter.restore_original_limits
    return restore


ONE_BLAS_THREAD = ScopedSetting(_limit_to_one_thread)
