"""Running one method or, for `--compare`, all of them, and making a report record for each."""

import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple
lazy import json

from quantize.cluster.params import Method
from quantize.errors import QuantizeError

Record = dict[str, Any]  # one line of a report; docs/formats.md has the keys


class Methods(NamedTuple):
    """The methods that a run tries on each input."""

    chosen: Method = "kmeans"  # its result is the one that is written
    every: tuple[Method, ...] = ("kmeans",)  # the chosen one alone, unless they are compared
    applies_table: bool = False  # nothing is fitted, since `map` gave the table

    @property
    def are_compared(self) -> bool:
        return len(self.every) > 1

    def label(self, method: Method) -> str:
        """Return what a report or a plot calls a method."""
        return "map" if self.applies_table else method


class Comparison[Result](NamedTuple):
    """What the methods gave for one input."""

    chosen: Result
    results: dict[str, Result]  # by each method's label
    records: list[Record]
    notices: list[str]  # one for each method that could not run


def run_methods[Result](
    input_name: str,
    methods: Methods,
    attempt: Callable[[Method], Result],
    measure: Callable[[Result], Record],
) -> Comparison[Result]:
    """Call `attempt` with each method, and record its time beside the figures that `measure` gives for its result.

    An error of the chosen method is raised, and that of another becomes a notice.
    """
    results = {}
    records = []
    notices = []
    for method in methods.every:
        started = time.perf_counter()
        try:
            result = attempt(method)
        except QuantizeError as error:
            if method == methods.chosen:
                raise
            notices.append(f"{method} was not compared: {error}")
            continue
        seconds = time.perf_counter() - started

        label = methods.label(method)
        results[label] = result
        records.append({"input": input_name, "method": label, "seconds": seconds, **measure(result)})
    return Comparison(results[methods.label(methods.chosen)], results, records, notices)


def chosen_record(records: Iterable[Record], methods: Methods) -> Record:
    """Return the record of the result that was written: that of the chosen method or, in a range, of the best k."""
    label = methods.label(methods.chosen)
    return next(record for record in records if record.get("chosen", record["method"] == label))


def report_bytes(records: Iterable[Record]) -> bytes:
    """Return the records as JSON Lines."""
    return "".join(f"{json.dumps(record)}\n" for record in records).encode()
