- id: quantize
  name: quantize
  description: Replace each PNG and GIF with a smaller one. This is lossy (quality 85) unless you give --quality 100.
  entry: quantize --in-place
  language: python
  language_version: python3.15
  types_or: [png, gif]
  require_serial: true # quantize uses every core itself
