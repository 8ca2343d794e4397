"""Messages to an imaginary shop: tickets in six classes, and orders with five types of entity.

They are model-written and model-labelled. They show the commands and are no benchmark.
"""

from pathlib import Path

TRAIN = Path(__file__).with_name("tickets_train.csv")
TEST = Path(__file__).with_name("tickets_test.csv")
#: By task, the rows to train on and those to test on.
EXAMPLES = {
    "classification": (TRAIN, TEST),
    "entities": (TRAIN.with_name("orders_train.jsonl"), TRAIN.with_name("orders_test.jsonl")),
}
