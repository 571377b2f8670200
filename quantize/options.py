"""The options that images and tables share, and the means by which every option is declared.

An option is one field: its default, its check and its help. The command builds its flags from these fields, and
the library's keywords are their names. `Options.parse` checks a call's keywords and fills in the defaults, so that
everything below it reads final values.
"""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple, Self, get_args

from quantize import checks, formats
from quantize.checks import Check
from quantize.errors import OptionError, OptionFileError, QuantizeError
from quantize.formats import Emit, Kind, OutputFormat

Method = Literal["kmeans", "wu", "octree"]
Effort = Literal["fast", "default", "best"]

MAX_K = 65_536
MAX_RANGE = 256  # values of k that one run tries
MAX_THREADS = 1024
PLOT_SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg", ".webp")

FILES, CLUSTERING, IMAGES, TABLES = "In and out", "Clustering", "Images", "Tables"


class Declaration(NamedTuple):
    default: Any
    check: Check
    section: str  # of the help
    help: str
    metavar: str | None = None
    flags: tuple[str, ...] = ()  # if not just --the-field-name
    brief: str | None = None  # its line in the one-screen help, which has only the common options
    fits: bool = False  # it shapes a fit, so it makes no sense beside `map`
    extra: tuple[str, str] | None = None  # a module that it needs, and the extra that installs it


def missing_extra(module: str, extra: str) -> str | None:
    """How to get a module that is not installed, or None if it is."""
    return None if find_spec(module) else f"needs {module}; in quantize's source folder, run: pip install '.[{extra}]'"


def option(default: Any, check: Check, section: str, help: str, metavar: str | None = None, **more: Any) -> Any:
    """A dataclass field that is also a keyword of the library and a flag of the command."""
    return field(default=default, metadata={"option": Declaration(default, check, section, help, metavar, **more)})


@dataclass(frozen=True, init=False, repr=False, eq=False)
class Options:
    """The options of any run. Distances are in the units of the points that are clustered."""

    kind: ClassVar[Kind | None] = None

    k: int | None = option(
        None, checks.whole_or_range(MAX_K, MAX_RANGE), CLUSTERING,
        "At most N colors or clusters. Images default to 256. For a table, A-B tries each k and takes the best.", "N",
        flags=("-k", "--colors"), brief="colors (default 256) or clusters; 2-10 picks",
    )  # fmt: skip
    emit: Emit | None = option(
        None, checks.one_of(get_args(Emit)), FILES,
        "What to write: the image, the palette or centroid table, the cluster of each pixel or row, "
        "the real row nearest each center, or every row's distance.",
        "WHAT", brief="image, table, labels, members or distances",
    )  # fmt: skip
    format: str | None = option(
        None, checks.one_of(entry.name for entry in formats.OUTPUT_FORMATS), FILES,
        "The output's format. Default: by the extension of -o.",
    )  # fmt: skip
    save_table: str | None = option(None, checks.PATH, FILES, "Also write the palette or centroid table.", "FILE")
    report: str | None = option(None, checks.PATH, FILES, "Write the figures of the run as JSON Lines.", "FILE")
    plot: str | None = option(
        None, checks.PATH, FILES, "Draw a picture of the run.", "FILE", extra=("matplotlib", "plot")
    )
    compare: bool = option(False, checks.FLAG, FILES, "Score k-means, Wu and octree side by side.", fits=True)
    method: Method = option("kmeans", checks.one_of(get_args(Method)), CLUSTERING, "Default: kmeans.", fits=True)
    effort: Effort = option(
        "default", checks.one_of(get_args(Effort)), CLUSTERING, "Spend less or more time on a better, smaller result.",
        brief="trade time for a better, smaller result",
    )  # fmt: skip
    seed: int = option(0, checks.whole(0), CLUSTERING, "The same seed gives the same result. Default: 0.", "N")
    restarts: int = option(1, checks.whole(1), CLUSTERING, "Fit N times and keep the best.", "N")
    tol: float | None = option(
        None, checks.number(0), CLUSTERING, "Stop when a pass lowers the error by less than this fraction.", "T",
        fits=True,
    )  # fmt: skip
    max_iter: int | None = option(None, checks.whole(1), CLUSTERING, "Stop after N passes.", "N", fits=True)
    merge: float = option(0.0, checks.number(0), CLUSTERING, "Merge clusters that are closer than D.", "D", fits=True)
    max_error: float | None = option(
        None, checks.number(0), CLUSTERING, "Use as few clusters as give an RMS error of at most E.", "E", fits=True
    )
    map: Any = option(
        None, checks.TABLE, CLUSTERING,
        "Use this palette or centroid table as it is: a file, '#rrggbb,...', or a device's inks as 'SEEN=WRITTEN,...'.",
        "TABLE", brief="use a saved table or '#rrggbb,...' as it is",
    )  # fmt: skip
    lock: Any = option(
        None, checks.TABLE, CLUSTERING, "Keep these colors or centers first, and fit the rest.", "TABLE", fits=True
    )
    init: Any = option(
        None, checks.TABLE, CLUSTERING, "Start from these colors or centers, and only refine them.", "TABLE", fits=True
    )
    shared: bool = option(
        False, checks.FLAG, CLUSTERING, "Fit one palette or table to all the inputs.",
        brief="one palette or table for all inputs",
    )  # fmt: skip
    threads: int | None = option(
        None, checks.whole(1, MAX_THREADS), CLUSTERING, "Default: every core. It never changes the result.", "N"
    )
    scheduler: str | None = option(
        None, checks.TEXT, CLUSTERING, "Run on Dask: local, or tcp://HOST:PORT.", "ADDRESS",
        extra=("distributed", "distributed"),
    )  # fmt: skip

    given: frozenset[str] = frozenset()  # the options that the user named
    save_format: str = "csv"  # of `save_table`
    table_paths: tuple[str, ...] = ()  # the files that `map`, `lock` and `init` were read from

    def __init__(self, **values: Any) -> None:
        """Take values as they are; `parse` checks them. A generated method would cost each run 2 ms for each class."""
        self.__dict__.update(values)

    @classmethod
    @cache
    def declarations(cls) -> dict[str, Declaration]:
        """Every option by name. A subclass may narrow a field's type without declaring it again."""
        owners = [owner for owner in reversed(cls.__mro__) if is_dataclass(owner)]
        return {one.name: one.metadata["option"] for owner in owners for one in fields(owner) if one.metadata}

    @classmethod
    def parse(cls, keywords: Mapping[str, Any], destination: str | os.PathLike[str] | None = None) -> Self:
        """Check a call's keywords, and resolve every default. None stands for an option that was not given.

        `destination` is the file that the result will be written to, whose extension can choose the format.
        Raises OptionError.
        """
        values = {name: cls._checked(name, value) for name, value in keywords.items() if value is not None}
        options = cls(**values, given=frozenset(values))
        options._check_together()
        return options._with_output(destination)._resolved()

    @classmethod
    def _checked(cls, name: str, value: Any) -> Any:
        declared = cls.declarations().get(name)
        if declared is None:
            raise OptionError(name, f"is not an option for {'an image' if cls.kind == 'image' else 'a table'}")
        try:
            converted = declared.check.convert(value)
        except OverflowError:
            converted = None
        if converted is None:
            raise OptionError(name, f"must be {declared.check.expected}, not {' '.join(repr(value).split())[:60]}")
        if declared.extra and (lack := missing_extra(*declared.extra)):
            raise OptionError(name, lack)
        return converted

    def in_use(self, *names: str) -> list[str]:
        """Those of the named options that are set to something other than their default."""
        defaults = {name: self.declarations()[name].default for name in names if name in self.given}
        return [name for name, default in defaults.items() if default is None or getattr(self, name) != default]

    def _forbid(self, name: str, why: str, *others: str) -> None:
        if self.in_use(name) and (clashing := self.in_use(*others)):
            raise OptionError(name, why, clashing[0])

    def _check_together(self) -> None:
        """Refuse options that are wrong together."""
        if isinstance(self.k, range) and self.kind == "image":
            raise OptionError(
                "k", "is one number for an image; to have the colors chosen, give", "quality", "max_error"
            )
        fitting = [name for name, declared in self.declarations().items() if declared.fits]
        self._forbid(
            "map", "applies a table without fitting, so it goes with none of a fit's options, such as", *fitting
        )
        self._forbid(
            "init",
            "only refines the given centers by k-means, so it does not go with",
            "method",
            "max_error",
            "compare",
        )
        if self.plot and Path(self.plot).suffix.lower() not in ("", *PLOT_SUFFIXES):
            raise OptionError("plot", f"writes {', '.join(PLOT_SUFFIXES)}")
        if self.threads and self.scheduler not in (None, "local"):
            raise OptionError("threads", "does not reach a cluster's workers; give `dask worker` its --nthreads")

    def _with_output(self, destination: str | os.PathLike[str] | None) -> Self:
        """Resolve `emit`, `format` and `save_format`. `format` stays None where each input chooses its own."""
        if self.kind is None:
            return self
        name, saved = self.format, None
        if self.save_table:
            # Beside an image or labels, a format that only a table can have is the saved table's.
            own, tables = (_names(formats.output_formats(self.kind, emit)) for emit in (self.emit, "table"))
            if name in tables and name not in own:
                name, saved = None, None if formats.claimed_suffix(self.save_table) else name
            saved = choose_format(self.kind, "table", saved, self.save_table, "save_table").name
        chosen = choose_format(self.kind, self.emit, name, destination, "output")
        by_input = chosen.emit == "image" and not name and not formats.claimed_suffix(destination)
        return replace(self, emit=chosen.emit, format=None if by_input else chosen.name, save_format=saved or "csv")

    def _resolved(self) -> Self:
        """Load the tables that options name, and fill in the defaults that depend on other options."""
        return self

    def _load_tables[Loaded](self, load: Callable[[Any], Loaded], size: Callable[[Loaded], int]) -> Self:
        """These options with `map`, `lock` and `init` loaded."""
        tables: dict[str, Any] = {}
        paths = [
            value
            for name in self.in_use("map", "lock", "init")
            if isinstance(value := getattr(self, name), str | os.PathLike)
        ]
        for name in self.in_use("map", "lock", "init"):
            value = getattr(self, name)
            try:
                tables[name] = load(value)
            except QuantizeError as error:
                if hasattr(error, "input_name"):
                    raise OptionFileError(name, f"{error.input_name}: {error}") from None
                raise OptionError(name, f"is wrong: {error}") from None
        if self.k is not None and (supplied := sum(map(size, tables.values()))) > self.k:
            raise OptionError(next(iter(tables)), f"gives {supplied:,} entries, which is more than", "k")
        return replace(self, **tables, table_paths=tuple(os.fsdecode(path) for path in paths)) if tables else self

    def check_input_count(self, count: int) -> None:
        """Refuse options that are for one result, where this many inputs would give several."""
        if count > 1 and self.save_table and not self.shared:
            raise OptionError("save_table", "writes one table, so it needs one input, or", "shared")
        if count > 1 and self.plot and not (self.shared and self.kind == "table"):
            raise OptionError("plot", "draws one input")

    def output_format(self, source_format: str | None = None) -> OutputFormat:
        """What is written for an input in `source_format`. Unless a format was chosen, a GIF or footage gives a GIF."""
        assert self.kind is not None
        candidates = formats.output_formats(self.kind, self.emit)
        name = self.format or ("gif" if source_format in ("gif", *formats.FOOTAGE) else candidates[0].name)
        return next(entry for entry in candidates if entry.name == name)


def choose_format(
    kind: Kind, emit: Emit | None, name: str | None, path: str | os.PathLike[str] | None, field: str
) -> OutputFormat:
    """The first output format that agrees with `emit`, `name` and the extension of `path`, which is option `field`."""
    what = f"the {emit or 'result'} of {'an image' if kind == 'image' else 'a table'}"
    candidates = formats.output_formats(kind, emit)
    if not candidates:
        raise OptionError(
            "emit", f"cannot be {emit}, since the input is {'an image' if kind == 'image' else 'a table'}"
        )
    if name and name not in _names(candidates):
        raise OptionError("format", f"is wrong: {what} cannot be written as {name}, only as {_listed(candidates)}")
    candidates = [entry for entry in candidates if name in (None, entry.name)]
    suffix = formats.claimed_suffix(path)
    truthful = [entry for entry in candidates if suffix is None or suffix in entry.suffixes]
    # A general extension, such as .txt, suits a format that was asked for, but does not turn an image into a table.
    if truthful and (emit or truthful[0].emit == candidates[0].emit or suffix in (None, truthful[0].suffixes[0])):
        return truthful[0]
    if name:
        raise OptionError(field, f"{path}: its extension is not that of {name}, the chosen", "format")
    if any(suffix in entry.suffixes for entry in formats.OUTPUT_FORMATS):
        raise OptionError(
            field, f"{path}: {what} cannot be written as {str(suffix)[1:]}, only as {_listed(candidates)}"
        )
    raise OptionError(field, f"{path}: quantize does not write {suffix}; it writes {_listed(candidates)}")


def _names(entries: list[OutputFormat]) -> list[str]:
    return list(dict.fromkeys(entry.name for entry in entries))


def _listed(entries: list[OutputFormat]) -> str:
    return ", ".join(_names(entries))
