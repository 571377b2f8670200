"""The search for the number of colors and the loss that meet a goal: a quality, a size or an error.

Each goal is a limit on a cost. `base.Search` makes the tries and keeps the best one, and a subclass says what a try
costs and where to look.
"""
