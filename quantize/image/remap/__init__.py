"""From frames and a palette to indices."""

from __future__ import annotations

from collections.abc import Iterator

from quantize import parallel
from quantize.arrays import Uint8s
from quantize.image.frames import IndexedFrame, Packed
from quantize.image.options import ImageOptions
from quantize.image.palette.fit import Palette
from quantize.image.prepared import PreparedFrame, PreparedImage
from quantize.image.remap.diffusion import Diffuser
from quantize.image.remap.gamut import Gamut
from quantize.image.remap.lookup import PaletteLookup, renumber
from quantize.image.remap.ordered import ordered_dither


def remap(
    image: PreparedImage, palette: Palette, options: ImageOptions, lossy: float
) -> Iterator[tuple[PreparedFrame, IndexedFrame]]:
    """Each frame, with its indices into the palette."""
    dither = "none" if palette.exact or options.dither_strength == 0 else options.dither
    lookup = PaletteLookup(palette, options, dithered=dither != "none", lossy=lossy > 0)
    gamut = Gamut(lookup.entries) if lookup.mixes_inks else None

    def targets(frame: PreparedFrame) -> Packed:
        """The colors to aim for: within the inks' reach and, for ordered dithering, already in its pattern."""
        pixels = gamut.clip(frame.pixels) if gamut else frame.pixels
        return lookup.entries[ordered_dither(pixels, lookup, options)] if dither == "ordered" else pixels

    def independent(frame: PreparedFrame) -> Uint8s:
        if dither == "none":
            return lookup.nearest(frame.pixels.reshape(-1)).reshape(frame.pixels.shape)
        return ordered_dither(gamut.clip(frame.pixels) if gamut else frame.pixels, lookup, options)

    diffuser = None
    if lossy or dither == "diffusion":
        costs = image.codec.costs(len(palette.colors))
        diffuser = Diffuser(lookup, palette.error, costs, options, lossy, diffuses=dither == "diffusion")
    for batch in image.batches():
        if diffuser is None:
            numbers = parallel.run(independent, batch)
        else:
            numbers = [diffuser.next_frame(frame.pixels, targets(frame), frame.texture) for frame in batch]
        for frame, entries in zip(batch, numbers, strict=True):
            yield frame, IndexedFrame(renumber(entries, lookup.indices), palette.colors, frame.source.duration)
