"""Resolving the options that images and tables share.

Before any work, a run's options are resolved into settings: one small frozen struct for each stage, which the stage
defines. image/settings.py and table/settings.py do that, with the help of the functions here.
"""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

from quantize import formats
from quantize.cluster.params import Method, Params
from quantize.compare import Methods
from quantize.errors import OptionError, OptionFileError, QuantizeError
from quantize.options import TABLE_OPTIONS, Options
from quantize.output_settings import OutputSettings, choose_format


def resolve_output(options: Options, destination: str | None) -> OutputSettings:
    """Return what is to be written. `destination` is the result's file, whose extension can choose the format."""
    name, save_format = _split_format(options, destination)
    chosen = choose_format(options.kind, emit=options.emit, name=name, path=destination, path_option="output")
    is_left_to_input = chosen.emit == "image" and not name and not formats.claimed_suffix(destination)

    plot_format = None
    if options.plot:
        plot_format = Path(options.plot).suffix.lower().removeprefix(".") or "png"
    return OutputSettings(
        kind=options.kind,
        emit=chosen.emit,
        format=None if is_left_to_input else chosen.name,
        save_format=save_format,
        plot_format=plot_format,
        has_report=options.report is not None,
    )


def _split_format(options: Options, destination: str | None) -> tuple[str | None, str | None]:
    """Return the format that was named for the result, if any, and the format of the saved table, if there is one."""
    if not options.save_table:
        return options.format, None

    suits_table = options.format in formats.output_names(options.kind, "table")
    suits_result = options.format in formats.output_names(options.kind, options.emit)
    table_suffix = formats.claimed_suffix(options.save_table)
    table_suffix_is_unknown = table_suffix is not None and table_suffix not in formats.OUTPUT_SUFFIXES

    result_name = options.format
    table_name = None
    if suits_table and table_suffix_is_unknown:
        # Only the named format can say what the table is. The result needs it no more if its own extension tells.
        table_name = options.format
        if not suits_result or formats.claimed_suffix(destination) in formats.OUTPUT_SUFFIXES:
            result_name = None
    elif suits_table and not suits_result:
        # Beside an image or labels, a format that only a table can have is meant for the saved table.
        result_name = None
        if table_suffix is None:
            table_name = options.format
    saved = choose_format(
        options.kind, emit="table", name=table_name, path=options.save_table, path_option="save_table"
    )
    return result_name, saved.name


def resolve_methods(options: Options) -> Methods:
    """Return the method whose result is written, and those that are run."""
    every = get_args(Method) if options.compare else (options.method,)
    return Methods(chosen=options.method, every=every, applies_table=options.map is not None)


def resolve_params(options: Options) -> Params:
    """Return the engine's parameters. For a range of k, they have its least."""
    return Params(
        k=options.k[0] if isinstance(options.k, range) else options.k,
        method=options.method,
        effort=options.effort,
        seed=options.seed,
        restarts=options.restarts,
        tol=options.tol,
        max_iter=options.max_iter,
        merge=options.merge,
        max_error=options.max_error,
    )


def load_tables[Table](
    options: Options,
    load: Callable[[Any], Table],
    count_entries: Callable[[Table], int],
    k: int | None,
) -> dict[str, Table]:
    """Return the tables of `map`, `lock` and `init` by the option's name. Together they may have at most k entries."""
    tables = {}
    for name in options.changed(*TABLE_OPTIONS):
        try:
            tables[name] = load(getattr(options, name))
        except QuantizeError as error:
            if error.input_name is not None:
                raise OptionFileError(name, f"{error.input_name}: {error}") from None
            raise OptionError(name, f"is wrong: {error}") from None

    n_entries = sum(map(count_entries, tables.values()))
    if k is not None and n_entries > k:
        raise OptionError(next(iter(tables)), f"gives {n_entries:,} colors or centers, which is more than", "k")
    return tables


def table_paths(options: Options) -> list[str]:
    """Return those of `map`, `lock` and `init` that may be paths. A run must not write over them."""
    values = [getattr(options, name) for name in TABLE_OPTIONS]
    return [os.fsdecode(value) for value in values if isinstance(value, str | os.PathLike)]
