# Each preset lists what it changes from the defaults in config.py.
default: {}

quick:
  teacher: {model: sentence-transformers/all-MiniLM-L12-v2, steps: 30, learning_rate: 2.4e-4}
  baseline: {steps: 40}
  student: {steps: 40, learning_rate: 2.0e-4}
  generation: {pool_size: 600}

# The default models, briefly.
demo:
  teacher: {steps: 40}
  baseline: {steps: 60}
  student: {steps: 100}
  generation: {pool_size: 1500}

# Under 15M parameters, with the layer that averages.
compact:
  student: {layers: 5, embedding_width: 128}

thorough:
  teacher: {steps: 120}
  baseline: {steps: 200}
  student: {steps: 1200}
  generation: {generators: [mlm, crossover, lm], pool_size: 20000, per_parent: 400}
  selection: {rewarded_share: 0.05}

paper:
  data: {long_text: null}
  teacher:
    model: google-bert/bert-base-uncased
    steps: 100
    tolerated_loss: 0.005
    rank: null
    label_names: false
    pairs: together
  student:
    {model: google/bert_uncased_L-2_H-128_A-2, pooling: first, pairs: together, refit_share: 0, steps: 400}
  mlm: {model: google-bert/bert-base-uncased, edit_rate: [0.1, 0.5], temperature: 1, top_k: 20}
  losses: {labels: 0, logits: 1, pairwise: 0, embedding: 0, hidden: 1, attention: 1}
  generation: {generators: [mlm]}
  selection:
    {selector: reinforce, pretrained: false, reward: metric, rewarded_share: 0.7, gate_share: 1}

# What `augment` starts from. With no teacher to relabel them, variants must stay close.
gentle:
  generation: {generators: [mlm]}
  mlm: {edit_rate: [0.05, 0.25], temperature: 1, top_k: 10}

# Plain training on skewed classes, as a control.
unweighted:
  teacher: &plain {sampling: natural, class_weights: 0}
  baseline: *plain
  student: *plain
  generation: {even_classes: false}

# Text in another language gets the models of these two, in place of any that the user left unset.
multilingual: &multilingual
  teacher: {model: sentence-transformers/paraphrase-multilingual-mpnet-base-v2}
  student: {model: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2, layers: 9}
  retrieval: &small {model: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2}
  synonym: *small
  mlm: {model: distilbert/distilbert-base-multilingual-cased}
  lm: {model: Qwen/Qwen2.5-0.5B-Instruct}

chinese:
  <<: *multilingual
  mlm: {model: google-bert/bert-base-chinese}
