# Each preset lists what it changes from the defaults in config.py.
default: {}

quick:
  teacher: {steps: 30}
  student: {steps: 100}
  generation: {pool_size: 1500}

thorough:
  teacher: {steps: 200}
  baseline: {steps: 200}
  student: {steps: 1200}
  generation: {generators: [mlm, crossover, lm], pool_size: 20000, per_parent: 400}
  selection: {rewarded_share: 0.05}

paper:
  teacher: {model: google-bert/bert-base-uncased}
  student: {model: google/bert_uncased_L-2_H-128_A-2, pooling: first, refit_share: 0, steps: 400}
  mlm: {model: google-bert/bert-base-uncased, edit_rate: [0.1, 0.5], temperature: 1, top_k: 20}
  losses: {labels: 0, logits: 1, pairwise: 0, embedding: 0, hidden: 1, attention: 1}
  generation: {generators: [mlm]}
  selection:
    {selector: reinforce, pretrained: false, reward: metric, rewarded_share: 0.7, gate_share: 1}

# What `augment` starts from. With no teacher to relabel them, variants must stay close.
gentle:
  generation: {generators: [mlm]}
  mlm: {edit_rate: [0.05, 0.25], temperature: 1, top_k: 10}
