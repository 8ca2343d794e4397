"""One policy over several splits of a task. Run: python agents/train_policy.py [CONFIG]

The shipped policy comes from the same call, on configs/selector/shipped.yaml.
"""

import sys

import l2a
from l2a import demo
from l2a.options import read_settings


def main(config: str | None = None) -> None:
    small = {"student.model": "google/bert_uncased_L-2_H-128_A-2", "teacher.steps": 30}
    tickets = {"train": str(demo.TRAIN), "validation": str(demo.TEST), "per_class": 8}
    plan = {
        "rounds": 30,
        "checkpoints": 1,
        "settings": small | dict(read_settings(config or {})),
        "tasks": [
            tickets | {"name": "tickets", "splits": 2},
            tickets | {"name": "three queues", "classes": 3, "held_out": True},
        ],
    }
    trained = l2a.train_selector(plan, out="runs/tickets-policy", progress=True)
    print(trained.metrics["held_out"])
    print(f"Use the policy with: --selector {trained.folder}")


if __name__ == "__main__":
    main(*sys.argv[1:])
