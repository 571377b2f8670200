"""Reading delimited text, compressed or not. docs/tables.md states the rules.

source.py ties the steps together. `dialect` detects from the first lines how the table is written. `pieces` cuts the
rest into blocks of whole records, and `parse` turns each block into a batch. JSON Lines and sheets share some of this.

A record is a line or, where a quoted cell holds line breaks, several. A row is a record that holds data.
"""
