"""The options that images and tables share.

Options hold what the user asked for, with None for `auto`. They are resolved once into settings, and the stages of a
run see only those: see quantize.settings.
"""

from pathlib import Path
from typing import Any, ClassVar, get_args

from quantize import checks, formats
from quantize.cluster.params import MAX_K, Effort, Method
from quantize.declarations import CLUSTERING, FILES, DeclaredOptions, option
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
        "At most N colors or clusters. For a table, A-B tries each k and takes the best. "
        "Default: auto, which is 256 colors for a picture, or for each frame of a GIF.",
        auto=True,
        metavar="N",
        flags=("-k", "--colors"),
        brief="colors (up to 256) or clusters; 2-10 picks",
    )
    emit: Emit | None = option(
        checks.one_of(get_args(Emit)),
        FILES,
        "What to write: the image, the palette or centroid table, the cluster of each pixel or row, "
        "the real row nearest each center, or every row's distance. Default: auto, by the input and the format.",
        auto=True,
        metavar="WHAT",
        brief="image, table, labels, members or distances",
    )
    format: str | None = option(
        checks.one_of(entry.name for entry in formats.OUTPUT_FORMATS),
        FILES,
        "The output's format. Default: auto, by the extension of -o.",
        auto=True,
    )
    save_table: str | None = option(checks.PATH, FILES, "Also write the palette or centroid table.", metavar="FILE")
    report: str | None = option(checks.PATH, FILES, "Write the figures of the run as JSON Lines.", metavar="FILE")
    plot: str | None = option(
        checks.PATH,
        FILES,
        "Draw a picture of the run.",
        metavar="FILE",
        extra=("matplotlib", "plot"),
    )
    dry_run: bool = option(
        checks.FLAG,
        FILES,
        "Do the work and say what would be written. Only --report, --plot and --review are written.",
        default=False,
    )
    check: bool = option(
        checks.FLAG,
        FILES,
        "A dry run that exits 1 if a file would change.",
        default=False,
    )
    compare: bool = option(
        checks.FLAG,
        FILES,
        "Score k-means, Wu and octree side by side.",
        default=False,
        shapes_fit=True,
    )
    method: Method = option(
        checks.one_of(get_args(Method)),
        CLUSTERING,
        "Default: kmeans.",
        default="kmeans",
        shapes_fit=True,
    )
    effort: Effort = option(
        checks.one_of(get_args(Effort)),
        CLUSTERING,
        "Spend less or more time on a better, smaller result.",
        default="default",
        brief="trade time for a better, smaller result",
    )
    seed: int = option(
        checks.whole(0),
        CLUSTERING,
        "The same seed gives the same result. Default: 0.",
        default=0,
        metavar="N",
    )
    restarts: int = option(checks.whole(1), CLUSTERING, "Fit N times and keep the best.", default=1, metavar="N")
    tol: float | None = option(
        checks.number(0),
        CLUSTERING,
        "Stop when a pass lowers the error by less than this fraction. Default: auto, by the effort and the data.",
        auto=True,
        metavar="T",
        shapes_fit=True,
    )
    max_iter: int | None = option(
        checks.whole(1),
        CLUSTERING,
        "Stop after N passes. Default: auto, by the effort.",
        auto=True,
        metavar="N",
        shapes_fit=True,
    )
    merge: float = option(
        checks.number(0),
        CLUSTERING,
        "Merge clusters that are closer than D.",
        default=0.0,
        metavar="D",
        shapes_fit=True,
    )
    max_error: float | None = option(
        checks.number(0),
        CLUSTERING,
        "Use as few clusters as give an RMS error of at most E.",
        metavar="E",
        shapes_fit=True,
    )
    map: Any = option(
        checks.TABLE,
        CLUSTERING,
        "Use this palette or centroid table as it is: a file, '#rrggbb,...', or a device's inks as 'SEEN=WRITTEN,...'. "
        "With a smaller -k, an image takes the best entries of a catalog of up to 4,096 colors.",
        metavar="TABLE",
        brief="use a saved table or '#rrggbb,...' as it is",
    )
    lock: Any = option(
        checks.TABLE,
        CLUSTERING,
        "Keep these colors or centers first, and fit the rest.",
        metavar="TABLE",
        shapes_fit=True,
    )
    init: Any = option(
        checks.TABLE,
        CLUSTERING,
        "Start from these colors or centers, and only refine them.",
        metavar="TABLE",
        shapes_fit=True,
    )
    shared: bool = option(
        checks.FLAG,
        CLUSTERING,
        "Fit one palette or table to all the inputs.",
        default=False,
        brief="one palette or table for all inputs",
    )
    threads: int | None = option(
        checks.whole(1, MAX_THREADS),
        CLUSTERING,
        "Default: auto, which is every core. It never changes the result.",
        auto=True,
        metavar="N",
    )
    scheduler: str | None = option(
        checks.TEXT,
        CLUSTERING,
        "Run on Dask: local, or tcp://HOST:PORT.",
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
            "applies a table without fitting, so it goes with none of a fit's options, such as",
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
            raise OptionError("plot", "draws one input")
