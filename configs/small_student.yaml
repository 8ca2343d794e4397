# Half the layers and no pooling layer: less accurate, and about twice as fast to serve.
student:
  layers: 3
  pooling: first
  steps: 600
