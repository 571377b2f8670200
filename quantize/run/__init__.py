"""One run over some inputs, for the command and for the library alike.

    plan (inputs -> targets) -> work -> write

`plan` resolves the options and gives each input its target. `execute` does the work, by `images` and `tables`. Only
`writer` writes, and a `Listener` hears what came of each input.
"""
