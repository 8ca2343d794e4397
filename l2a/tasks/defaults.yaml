# What each task changes from the defaults in config.py, unless the user has set it.
# For pairs, `pairs` and then `TASK of pairs` follow the task's own entry.
# docs/benchmarks.md has the measurements behind these.
train:
  entities:
    teacher:
      model: FacebookAI/roberta-base
      steps: 110
      batch_size: 16
      # At twice this rate, RoBERTa's training breaks down on some splits.
      learning_rate: 1.5e-4
      head_learning_rate: 5.0e-3
      pairwise: 0
      tolerated_loss: 0
    baseline:
      steps: 220
      batch_size: 16
      learning_rate: 2.5e-4
      head_learning_rate: 7.0e-4
      pairwise: 0
      tolerated_loss: 0
    student: {steps: 250, batch_size: 6, learning_rate: 1.8e-4, head_learning_rate: 2.5e-3, dropout: true}
    losses: {pairwise: 0, embedding: 0, temperature: 1}
    generation:
      generators: [mlm-entity, mention-replace, mlm, lm]
      pool_size: 3000
      # Whole new sentences teach more than their cost and their reward suggest.
      weights: {lm: 12, real: 12}
    # The teacher tags whatever is written, so new names matter more than good sense.
    lm: {examples: 3, temperature: 1.2, top_k: 200}
    mlm: {model: distilbert/distilbert-base-cased}

  regression:
    teacher: &plain {batch_size: 16, learning_rate: 1.0e-4, pairwise: 0, tolerated_loss: 0}
    baseline: *plain
    losses: {pairwise: 0}

  multi-label:
    teacher: {steps: 30}
    baseline: {steps: 30}
    student: {steps: 120, label_names: true}
    # The divergence is a sum over all labels.
    losses: {pairwise: 0, logits: 0.1}
    generation: {pool_size: 2000}

  pairs:
    teacher: *plain
    baseline: {<<: *plain, steps: 60, learning_rate: 5.0e-5}
    student: {steps: 120, learning_rate: 5.0e-5}
    losses: {pairwise: 0}
    generation: {generators: [mlm, recombine], pool_size: 2500}
    mlm: {edit_rate: [0.05, 0.5], temperature: 1.5, top_k: 30}

  classification of pairs:
    teacher: {model: cross-encoder/nli-MiniLM2-L6-H768, retrain: true, pairs: together, steps: 30}
    # On few pairs, a head on the nearly untouched encoder beats every longer training.
    baseline: {steps: 1}
    student: {learning_rate: 2.0e-5, head_learning_rate: 5.0e-3, refit_share: 0}
    losses: {labels: 1, embedding: 0, temperature: 1}

  regression of pairs:
    teacher: {learning_rate: 7.0e-5}

# In place of the teacher of the presets `multilingual` and `chinese`.
multilingual:
  entities:
    teacher: {model: google-bert/bert-base-multilingual-cased}
  classification of pairs:
    # It has not learnt entailment, so it is trained as the baseline is.
    teacher: {retrain: false, pairs: apart, steps: 1}

# For `augment`, where variants inherit their labels.
gentle:
  entities:
    generation: {generators: [mention-replace, mlm]}
    mlm: {model: distilbert/distilbert-base-cased}
