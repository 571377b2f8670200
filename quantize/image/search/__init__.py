"""The search for the number of colors and the loss that meet a goal: a quality, a size or an error.

Each goal is a limit on a cost. For a size or an error, `base.Search` makes the tries and keeps the best one, and a
subclass says what a try costs and where to look. For a quality, `candidates` lists the ways of writing the picture,
`dials` makes each of them at any loss, and `quality` turns a dial.
"""
