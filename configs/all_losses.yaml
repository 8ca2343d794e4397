# The default losses, with token states and attention maps added. The teacher runs at every step.
losses:
  hidden: 1.0
  attention: 1.0
