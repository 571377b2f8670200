- id: quantize
  name: quantize
  description: Replace each PNG and GIF with a smaller one that looks the same.
  entry: quantize --in-place
  language: python
  language_version: python3.15
  types_or: [png, gif]
  require_serial: true # quantize uses every core itself
