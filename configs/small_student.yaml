# Three saved layers in place of seven, for when serving speed matters more than accuracy.
student:
  layers: 3
  pooling: first
  steps: 600
