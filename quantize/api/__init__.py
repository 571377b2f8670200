"""The library's public functions. docs/library.md describes them."""
