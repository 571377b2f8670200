"""Running one method, or all of them side by side."""

import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, get_args
lazy import json

from quantize.errors import QuantizeError
from quantize.options import Method, Options

Record = dict[str, Any]  # one line of a report; docs/formats.md has the keys


def run_methods[AnyOptions: Options, Result](
    name: str, options: AnyOptions, attempt: Callable[[AnyOptions], Result], measure: Callable[[Result], Record]
) -> tuple[dict[str, Result], list[Record], list[str]]:
    """Call `attempt` with the chosen method or, under `compare`, with each. Only `attempt` is timed.

    Returns the results by method, their report records, and a notice for each other method that could not run.
    """
    results: dict[str, Result] = {}
    records, notices = [], []
    for method in get_args(Method) if options.compare else [options.method]:
        started = time.perf_counter()
        try:
            results[method] = attempt(replace(options, method=method))
        except QuantizeError as error:
            if method == options.method:
                raise
            notices.append(f"{method} was not compared: {error}")
            continue
        seconds = time.perf_counter() - started
        label = method if options.map is None else "map"
        records.append({"input": name, "method": label, "seconds": seconds, **measure(results[method])})
    return results, records, notices


def report_bytes(records: Iterable[Record]) -> bytes:
    return "".join(f"{json.dumps(record)}\n" for record in records).encode()
