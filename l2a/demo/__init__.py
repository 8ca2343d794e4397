"""Support tickets for an imaginary shop, in six classes: 120 to train on and 120 to test on.

They are model-written and model-labelled. They show the commands and are no benchmark.
"""

from pathlib import Path

TRAIN = Path(__file__).with_name("tickets_train.csv")
TEST = Path(__file__).with_name("tickets_test.csv")
