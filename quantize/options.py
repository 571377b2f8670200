"""The options that images and tables share.

Options hold what the user asked for, with None for `auto`. They are resolved once into settings, and the stages of a
run see only those: see quantize.settings.
"""

from pathlib import Path
from typing import Any, ClassVar, get_args

from quantize import checks, formats
from quantize.cluster.params import MAX_K, Effort, Method
from quantize.declarations import (
    CLUSTERING,
    FILES,
    REPORTING,
    SHRINKING,
    TUNING,
    DeclaredOptions,
    option,
)
from quantize.errors import OptionError
from quantize.formats import Emit, Kind

MAX_RANGE = 256  # values of k that one run tries
MAX_THREADS = 1024
PLOT_SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg", ".webp")
TABLE_OPTIONS = ("map", "lock", "init")  # each takes a palette or a centroid table


class Options(DeclaredOptions):
    """The options of any run. Distances are in the units of the points that are clustered."""

    kind: ClassVar[Kind]

    k: int | range | None = option(
        checks.whole_or_range(MAX_K, MAX_RANGE),
        CLUSTERING,
        "Use at most N colors or clusters. A picture gets 256 unless you say. For a table, a range such as 2-10 tries "
        "each number and takes the best.",
        auto=True,
        metavar="N",
        flags=("-k", "--colors"),
        brief="how many colors (up to 256) or clusters",
    )
    emit: Emit | None = option(
        checks.one_of(get_args(Emit)),
        FILES,
        "Choose the result. image is the picture, and table is its palette or a table's cluster centers. labels gives "
        "each row's or pixel's cluster, distances adds how far each row is from its center, and members gives the "
        "most typical row of each cluster.",
        auto=True,
        metavar="WHAT",
        brief="image, table, labels, members or distances",
    )
    format: str | None = option(
        checks.one_of(entry.name for entry in formats.OUTPUT_FORMATS),
        FILES,
        "Write a format such as png, gif, webp, csv, json, parquet or xlsx. Otherwise the extension of -o decides.",
        auto=True,
        metavar="NAME",
    )
    save_table: str | None = option(
        checks.PATH, FILES, "Also save the palette or the cluster centers, to use again with --map.", metavar="FILE"
    )
    report: str | None = option(
        checks.PATH, REPORTING, "Write all the figures of the run, as JSON Lines.", metavar="FILE"
    )
    plot: str | None = option(
        checks.PATH,
        REPORTING,
        "Draw the colors or the clusters, as a PNG, an SVG or a PDF.",
        metavar="FILE",
        extra=("matplotlib", "plot"),
    )
    dry_run: bool = option(
        checks.FLAG,
        FILES,
        "Say what would be written, and change nothing. --report, --plot and --review still write their files.",
        default=False,
    )
    check: bool = option(
        checks.FLAG,
        FILES,
        "Do a dry run, and exit with status 1 if a file would change.",
        default=False,
    )
    compare: bool = option(
        checks.FLAG,
        REPORTING,
        "Run every method, and show their errors and times side by side.",
        default=False,
        shapes_fit=True,
    )
    method: Method = option(
        checks.one_of(get_args(Method)),
        TUNING,
        "Choose how colors or clusters are found. kmeans is the most accurate.",
        default="kmeans",
        shapes_fit=True,
    )
    effort: Effort = option(
        checks.one_of(get_args(Effort)),
        SHRINKING,
        "Spend less or more time on a better, smaller result. It applies to tables too.",
        default="default",
        brief="trade time for a better, smaller result",
    )
    seed: int = option(
        checks.whole(0),
        TUNING,
        "Start from other random choices. The same seed gives the same result. Default: 0.",
        default=0,
        metavar="N",
    )
    restarts: int = option(checks.whole(1), TUNING, "Fit N times, and keep the best.", default=1, metavar="N")
    tol: float | None = option(
        checks.number(0),
        TUNING,
        "Stop when a pass lowers the error by less than this fraction.",
        auto=True,
        metavar="T",
        shapes_fit=True,
    )
    max_iter: int | None = option(
        checks.whole(1),
        TUNING,
        "Stop after N passes over the data.",
        auto=True,
        metavar="N",
        shapes_fit=True,
    )
    merge: float = option(
        checks.number(0),
        TUNING,
        "Merge colors or clusters that are closer than D.",
        default=0.0,
        metavar="D",
        shapes_fit=True,
    )
    max_error: float | None = option(
        checks.number(0),
        CLUSTERING,
        "Use as few colors or clusters as keep the typical (RMS) distance to them within E.",
        metavar="E",
        shapes_fit=True,
    )
    map: Any = option(
        checks.TABLE,
        CLUSTERING,
        "Use your own palette or saved centers: a file, or '#rrggbb,...'. With -k N, a picture takes the N colors "
        "that suit it best. For a device's inks, give 'SEEN=WRITTEN,...'.",
        metavar="TABLE",
        brief="use your own palette, or saved centers",
    )
    lock: Any = option(
        checks.TABLE,
        CLUSTERING,
        "Keep these colors or centers, and find the rest.",
        metavar="TABLE",
        shapes_fit=True,
    )
    init: Any = option(
        checks.TABLE,
        TUNING,
        "Start from these colors or centers, and only refine them.",
        metavar="TABLE",
        shapes_fit=True,
    )
    shared: bool = option(
        checks.FLAG,
        CLUSTERING,
        "Find one palette, or one set of clusters, for all the inputs.",
        default=False,
        brief="the same palette or clusters for all inputs",
    )
    threads: int | None = option(
        checks.whole(1, MAX_THREADS),
        TUNING,
        "Use N threads, instead of every core. The result is the same.",
        auto=True,
        metavar="N",
    )
    scheduler: str | None = option(
        checks.TEXT,
        TUNING,
        "Run on a Dask cluster: local, or tcp://HOST:PORT.",
        metavar="ADDRESS",
        extra=("distributed", "distributed"),
    )

    @property
    def is_dry(self) -> bool:
        """Whether the results are only to be made, and not written."""
        return self.dry_run or self.check

    def check_together(self) -> None:
        fit_options = [name for name, declaration in self.declarations().items() if declaration.shapes_fit]
        self.forbid(
            "map",
            "uses the given colors or centers as they are, so it does not go with",
            *fit_options,
        )
        self.forbid(
            "init",
            "only refines the given centers by k-means, so it does not go with",
            *("method", "max_error", "compare"),
        )
        if self.plot and Path(self.plot).suffix.lower() not in ("", *PLOT_SUFFIXES):
            raise OptionError("plot", f"writes {', '.join(PLOT_SUFFIXES)}")
        if self.threads and self.scheduler not in (None, "local"):
            raise OptionError("threads", "does not reach a cluster's workers; give `dask worker` its --nthreads")

    def check_input_count(self, count: int) -> None:
        """Raise OptionError if an option describes one result, and this many inputs would give several."""
        if count <= 1:
            return
        if self.save_table and not self.shared:
            raise OptionError("save_table", "writes one table, so it needs one input, or", "shared")
        if self.plot and not (self.shared and self.kind == "table"):
            raise OptionError("plot", "draws only one input, and there are several")
