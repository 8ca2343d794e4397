seed: 0
task: classification
language: null
device: cpu
precision: float32
data:
  train: null
  validation: null
  test: null
  unlabeled: null
  source: null
  text_columns: []
  pair_column: null
  label_column: null
  validation_share: 0.2
  held_out_share: 0.2
  max_length: 256
  long_text: 48
  most_unlabeled: 200000
teacher:
  steps: 30
  batch_size: 32
  learning_rate: 0.0005
  head_learning_rate: 0.001
  refit_share: 1.0
  label_names: true
  pairs: apart
  dropout: true
  methods: []
  sampling: auto
  class_weights: 1.0
  tolerated_loss: 0.02
  rank: 16
  frozen_share: 0.25
  pairwise: 1.0
  model: small
  retrain: false
  crf: false
  label_map: {}
baseline:
  steps: 10
  batch_size: 32
  learning_rate: 0.00012
  head_learning_rate: 0.001
  refit_share: 1.0
  label_names: true
  pairs: apart
  dropout: true
  methods: []
  sampling: auto
  class_weights: 1.0
  tolerated_loss: 0.005
  rank: null
  frozen_share: 0.25
  pairwise: 1.0
student:
  steps: 20
  batch_size: 12
  learning_rate: 0.0005
  head_learning_rate: 0.001
  refit_share: 0.5
  label_names: false
  pairs: apart
  dropout: false
  methods: []
  sampling: auto
  class_weights: 1.0
  model: small
  layers: 1
  embedding_width: null
  pooling: mean
  samples: 8
  train_words: false
  inherit_labels: false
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
  - crossover
  pool_size: 100
  per_row: 8
  per_parent: 100
  parents:
  - train
  - unlabeled
  - source
  real:
  - unlabeled
  - source
  weights: {}
  uniform_share: 0.25
  protect: []
  protect_patterns: []
  protect_negations: true
  even_classes: true
  label_noise: 0.0
mlm:
  model: wordpiece
  edit_rate:
  - 0.2
  - 0.9
  temperature: 2.5
  top_k: 100
  passes: 4
cbert:
  steps: 60
eda:
  rate: 0.1
aeda:
  rate: 0.3
synonym:
  dictionary: null
  source: auto
  model: sentence-transformers/all-MiniLM-L6-v2
  threshold: 0.7
  most: 6
homophone:
  rate: 0.1
tfidf:
  rate: 0.2
backtranslation:
  model: Helsinki-NLP/opus-mt-{source}-{target}
  back_model: null
  source: null
  pivot: null
  prompt: null
  temperature: 0.8
  top_k: 10
lm:
  model: HuggingFaceTB/SmolLM2-135M-Instruct
  examples: 4
  most_tokens: 48
  temperature: 1.0
  top_k: 50
  steps: 40
  spare: 1.5
  endpoint: null
  key_variable: OPENAI_API_KEY
  requests: 4
  retries: 6
retrieval:
  model: sentence-transformers/all-MiniLM-L6-v2
  neighbours: 10
  threshold: 0.3
  index: null
  most_rows: 2000000
entity_edits:
  rate: 0.3
mlm_entity:
  edit_rate:
  - 0.5
  - 1.0
  context_rate: 0.2
melm:
  steps: 60
  training_rate: 0.7
  mean_rate: 0.5
  top_k: 5
  tagger_steps: 100
code_mix:
  model: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
consistency:
  ratio: 1.0
  target: null
  perturbation: null
  views: null
  temperature: null
  threshold: null
  hard: null
  align: null
  mixing: null
  distance: null
  tsa: null
  weight: null
  ramp: null
  decay: null
  generator: tfidf
  weak_generator: delete
  epsilon: 0.5
mixup:
  weight: 0.3
  alpha: 0.75
  depths:
  - 0.5833333333333334
  - 0.75
  - 1.0
smoothing:
  weight: 0.3
  own_share: 0.1
calibration:
  neighbours: 2
  alpha: 0.2
  samples: 100
fgm:
  epsilon: 0.15
self_training:
  weight: 1.0
  threshold: 0.7
  rounds: 2
  most_rows: 1000
entropy:
  weight: 0.1
focal:
  gamma: 2.0
selection:
  selector: ppo
  pretrained: true
  reward: sample
  real_bonus: 0.3
  metric: null
  features: []
  offered: 16
  rewarded_share: null
  random_keep_rate: 0.5
  rule_keep_rate: 0.25
  gate_share: null
  gate_chance: 0.1
ppo:
  learning_rate: 0.003
  epochs: 4
  entropy: 0.05
  hidden:
  - 32
  discount: 0.9
clean:
  odds: 2.0
