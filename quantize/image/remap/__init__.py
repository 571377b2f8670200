"""The remap stage: it gives each pixel an entry of a palette. Begin with choice.py, which picks the way to do that."""
