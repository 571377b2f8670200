"""The palette of a run that was given one, by `map`."""

from quantize.errors import QuantizeError
from quantize.image.constants import MAX_COLORS
from quantize.image.frames import pack
from quantize.image.palette.histogram import Histogram
from quantize.image.palette.palette import Palette
from quantize.image.palette.points import ColorPoints
from quantize.image.palette.settings import PaletteSettings
lazy from quantize.image.palette.catalog import choose_entries


def supplied_palette(histogram: Histogram | None, *, has_transparency: bool, settings: PaletteSettings) -> Palette:
    """Return the palette of `map`, with one more entry if the picture has transparent pixels and it has none for them.

    Its `error` is measured only if a histogram is given. A catalog needs one, to have its entries chosen.
    """
    assert settings.map is not None
    if settings.has_catalog:
        assert histogram is not None
        return choose_entries(histogram, settings)

    palette = Palette(settings.map, names=settings.names)
    if has_transparency and not palette.has_transparent_entry:
        index = len(palette.colors)
        if index == MAX_COLORS:
            raise QuantizeError("has transparent pixels, and the palette has no transparent entry, and no room for one")
        notice = f"the palette has no transparent entry, so one was added as index {index}; --background avoids it"
        palette = palette.with_transparent_entry()._replace(notices=(notice,))
    error = 0.0
    if histogram is not None and not histogram.is_empty:
        error = ColorPoints(histogram, settings).mean_error(pack(palette.colors))
    return palette._replace(n_supplied=len(palette.colors), error=error)
