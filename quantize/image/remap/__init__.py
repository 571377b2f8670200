"""From pixels and a palette to indices."""

from quantize.image.codecs import Codec
from quantize.image.options import ImageOptions
from quantize.image.palette.fit import Palette
from quantize.image.remap.remapper import Backdrop, Remapper
lazy from quantize.image.remap.device import DeviceRemapper

__all__ = ["Backdrop", "Remapper", "remapper_for"]


def remapper_for(palette: Palette, options: ImageOptions, codec: Codec, lossy: float) -> Remapper:
    if options.device is None:
        return Remapper(palette, options, codec, lossy)
    return DeviceRemapper(palette, options, codec, lossy)
