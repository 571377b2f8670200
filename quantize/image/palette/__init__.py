"""From colors to a palette, and palettes as files."""
