# What each task changes from the defaults in config.py, unless the user has set it.
# For pairs, `pairs` and then `TASK of pairs` follow the task's own entry.
train:
  entities:
    teacher:
      model: FacebookAI/roberta-base
      steps: 100
      batch_size: 16
      learning_rate: 1.5e-4
      head_learning_rate: 1.0e-2
      pairwise: 0
      tolerated_loss: 0
    baseline:
      steps: 200
      batch_size: 16
      learning_rate: 3.0e-4
      head_learning_rate: 3.0e-3
      pairwise: 0
      tolerated_loss: 0
    student: {batch_size: 6, learning_rate: 3.0e-4, head_learning_rate: 3.0e-3}
    losses: {pairwise: 0, embedding: 0}
    generation: {generators: [mlm-entity, mention-replace, mlm]}
    mlm: {model: distilbert/distilbert-base-cased}

  regression:
    teacher: &scores {steps: 50, batch_size: 16, learning_rate: 1.0e-4, pairwise: 0, tolerated_loss: 0}
    baseline: *scores
    losses: {pairwise: 0}

  multi-label:
    teacher: {steps: 30}
    baseline: {steps: 30}
    student: {label_names: true}

  pairs:
    student: {pairs: apart}
    teacher: *scores
    baseline: *scores
    losses: {pairwise: 0}
    generation: {generators: [mlm, recombine]}

  classification of pairs:
    teacher: {model: cross-encoder/nli-MiniLM2-L6-H768, retrain: true}

  regression of pairs:
    teacher: &apart {pairs: apart}
    baseline: *apart
    student: *apart

gentle:
  entities:
    generation: {generators: [mention-replace, mlm]}
    mlm: {model: distilbert/distilbert-base-cased}
