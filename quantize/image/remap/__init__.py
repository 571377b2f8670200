"""From pixels and a palette to indices. `choice` picks the remap that suits a picture."""
