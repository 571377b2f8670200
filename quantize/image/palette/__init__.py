"""From colors to a palette, and palettes as files.

A palette is made in this order:

    edges        for a table only, gives soft edges the colors of their sides
    histogram    counts the colors, and `flat_colors` those of flat areas and thin lines
    points       turns the histogram into weighted points
    fit          reserves some entries, and has the engine cluster the points for the others
    refine       makes entries of the centers: accents, opaque entries, exact flat colors, the grid of `bits`
    mixes        moves a small palette's entries to where dithering gets the most from them

`pixel_art` tells the pictures whose pixels are seen one by one, and `swaps` starts the fit of a small palette that is
not mixed. Under `map` the palette comes from `supplied`, and `catalog` chooses from one that has more than k entries.

The result is a `palette.Palette`. Once pixels have been remapped, `usage` holds how much each entry was used. `read`
and `write` are for palette files.
"""
