"""Shrinking a PNG or a GIF where it is. The rule is: where in doubt, keep.

A file is taken apart into its picture and its metadata. The picture goes through the usual pipeline, with or without
loss, and the metadata is put back around the result.
"""
