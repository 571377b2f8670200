"""Settings of the whole process, which only the command may change."""

import gc
import os
import warnings
from types import ModuleType

from quantize.cli import imports
from quantize.options import Options
from quantize.parallel import BLAS_THREAD_VARIABLES


def prepare() -> None:
    """Ready the process for a run of any kind."""
    # Our own threads each call BLAS, so its pool would only cost start-up time.
    os.environ.update(dict.fromkeys(BLAS_THREAD_VARIABLES, "1"))
    with imports.deferring_imports():
        __import__("numpy.typing")  # only to load it, for the code that uses it
    # Other libraries' warnings would break the rule of one line for each problem.
    warnings.simplefilter("ignore")
    imports.when_imported("logging", lambda logging: logging.disable())


def prepare_for(options: Options) -> None:
    """Ready the process for one kind of work, once the code for that has been imported."""
    if options.kind == "image":
        imports.when_imported("PIL.Image", _lift_pixel_limit)
    elif not options.scheduler:  # Dask needs pandas
        imports.hide("pandas")  # Arrow would import it, for 0.4 s, only to ask whether a value is one of its objects
    # The collector has been off since start-up. What the imports made is never looked at again.
    gc.freeze()
    gc.enable()


def _lift_pixel_limit(pillow: ModuleType) -> None:
    """Turn off Pillow's own limit on a picture's size, since --max-pixels is the limit."""
    vars(pillow)["MAX_IMAGE_PIXELS"] = None
