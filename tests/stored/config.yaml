seed: 0
task: null
device: auto
precision: auto
data:
  train: null
  validation: null
  test: null
  unlabeled: null
  source: null
  text_columns: []
  label_column: null
  validation_share: 0.2
  held_out_share: 0.2
  max_length: 256
teacher:
  steps: 100
  batch_size: 32
  learning_rate: 0.00012
  dropout: true
  tolerated_loss: 0.005
  model: sentence-transformers/all-mpnet-base-v2
  retrain: false
  label_map: {}
baseline:
  steps: 100
  batch_size: 32
  learning_rate: 0.00012
  dropout: true
  tolerated_loss: 0.005
student:
  steps: 300
  batch_size: 12
  learning_rate: 0.0001
  dropout: false
  model: sentence-transformers/all-MiniLM-L6-v2
  layers: null
  pooling: mean
  samples: 24
  refit_share: 0.5
losses:
  labels: 0.3
  logits: 1.0
  pairwise: 1.0
  embedding: 10.0
  hidden: 0.0
  attention: 0.0
  temperature: 2.0
  teacher_layers: null
generation:
  generators:
  - mlm
  pool_size: 4000
  per_row: 8
mlm:
  model: distilbert/distilbert-base-uncased
  edit_rate:
  - 0.2
  - 0.9
  temperature: 2.5
  top_k: 100
  passes: 4
selection:
  selector: ppo
  reward: sample
  metric: accuracy
  features: []
  offered: 96
  rewarded_share: 0.3
  random_keep_rate: 0.5
ppo:
  learning_rate: 0.003
  epochs: 4
  entropy: 0.01
  hidden:
  - 32
