"""quantize beside its peers. See docs/benchmarks.md.

Each module here is a section of the report. Its `run(folder)` is called in an empty working folder, with the folder
of test data, and prints Markdown tables. `common` has what the sections share, and `peers` has scripts that are
timed as commands.
"""
