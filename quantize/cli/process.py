"""Settings of the whole process, which only the command may change."""

import gc
import sys

lazy from PIL import Image

from quantize.options import Options


def prepare_for(options: Options) -> None:
    """Ready the process for one kind of work, once the code for that has been imported."""
    if options.kind == "image":
        Image.MAX_IMAGE_PIXELS = None  # --max-pixels is the limit
    elif not options.scheduler:  # Dask needs pandas
        sys.meta_path.insert(0, _WithoutPandas())
    # The collector has been off since start-up. What the imports made is never looked at again.
    gc.freeze()
    gc.enable()


class _WithoutPandas:
    """Hides pandas, which Arrow would import, for 0.4 s, only to ask whether a value is one of its objects."""

    def find_spec(self, name: str, *_arguments: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)
