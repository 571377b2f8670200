"""Images: files to pixels, pixels to a palette and indices, and those to files."""
