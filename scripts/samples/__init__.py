"""Make the generated files in samples/. Each module's `write` takes that folder."""
