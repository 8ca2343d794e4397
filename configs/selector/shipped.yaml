# Rebuilds l2a/selection/shipped. DATA holds the tuning sets of docs/benchmarks.md:
#   l2a train-selector configs/selector/shipped.yaml --out runs/policy --set data=DATA
rounds: 130
checkpoints: 1
workers: 2
# The reward favours close, confidently labelled texts, but students that are fed those do worse.
# So the policy is not shown `closeness`, `teacher_certainty` or their proxies.
features: [divergence, student_certainty, models_agree, teacher_agrees_with_parent, from_source,
  real_target, teacher_backs_inherited]
gate_features: [student_certainty, from_source, real_target, student_backs_inherited]
settings:
  data: {max_length: 64, long_text: null}
  teacher: {steps: 40, tolerated_loss: 0.005, rank: null, label_names: false}
  student: {model: google/bert_uncased_L-2_H-128_A-2, steps: 160, learning_rate: 4.0e-4}
  generation: {generators: [mlm], pool_size: 3000}
  selection.gate_share: 0.4
  ppo: {learning_rate: 3.0e-3, epochs: 8}

# Workers take the tasks in turn, so this order shares the long texts between two.
tasks:
  - name: electronics
    train: amazon_electronics/train.jsonl
    per_class: 20
    unlabeled_rows: 300
    settings:
      generation: {generators: [mlm, crossover], pool_size: 1500}
  - name: scicite
    train: scicite/train.jsonl
    per_class: 20
    unlabeled_rows: 300
    source: chemprot/train.jsonl
    source_rows: 300
    settings:
      generation: {pool_size: 1800}
  - name: subj
    train: subj/train.jsonl
    per_class: 30
    unlabeled_rows: 500
    source: clinc150/train.jsonl
    source_rows: 900
    settings: &mixed
      generation: {parents: [train], weights: {mlm: 4, source: 2}}
  - name: tweets
    train: tweet_offensive/train.jsonl
    per_class: 40
    unlabeled_rows: 500
    source: subj/train.jsonl
    source_rows: 600
    settings:
      generation: {generators: [mlm, crossover], parents: [train], pool_size: 2400}
  - name: clinc 60
    train: clinc150/train.jsonl
    classes: 60
    per_class: 5
    unlabeled_rows: 500
    source: tweet_offensive/train.jsonl
    source_rows: 900
    settings: *mixed
  - name: subj plain
    train: subj/train.jsonl
    per_class: 30
    settings:
      generation: {generators: [mlm, crossover], pool_size: 2400}
  - name: clinc 12 noisy
    train: clinc150/train.jsonl
    classes: 12
    per_class: 8
    settings: &noisy
      student.inherit_labels: true
      losses: {labels: 1, logits: 0, embedding: 0}
      generation: {pool_size: 2000, label_noise: 0.3}
  - name: clinc 60 plain
    train: clinc150/train.jsonl
    classes: 60
    per_class: 5
    settings:
      generation: {generators: [mlm, crossover]}
  - name: clinc 60 noisy
    train: clinc150/train.jsonl
    classes: 60
    per_class: 5
    settings: *noisy
  - name: chemprot
    held_out: true
    train: chemprot/train.jsonl
    per_class: 10
    unlabeled_rows: 400
    source: clinc150/train.jsonl
    source_rows: 600
    settings:
      generation: {parents: [train], pool_size: 2000}
