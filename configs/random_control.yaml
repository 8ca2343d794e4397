# The control for a selector: the same steps on a random half of the candidates.
selection:
  selector: random
  random_keep_rate: 0.5
