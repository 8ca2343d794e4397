"""Log loss and calibration error of a quick student, without and with its temperature.

python benchmarks/calibration.py DATA
"""

import json
import random
import sys
from pathlib import Path

import numpy as np
from scipy.special import log_softmax
from splits import texts

import l2a

LABELLED = {"subj": 120, "scicite": 150, "tweet_offensive": 150, "chemprot": 300, "clinc150": 750}
BINS, SCORED = 10, 800


def described(logits: np.ndarray, labels: np.ndarray) -> str:
    logs = log_softmax(logits, axis=1)
    confidence, right = np.exp(logs.max(axis=1)), logs.argmax(axis=1) == labels
    bins = np.minimum((confidence * BINS).astype(int), BINS - 1)
    error = np.abs(np.bincount(bins, confidence - right)).sum() / len(labels)
    return f"loss {-logs[range(len(labels)), labels].mean():.3f}, error {error:.3f}"


def main(data: str) -> None:
    for name, count in LABELLED.items():
        lines = Path(data, name, "train.jsonl").read_bytes().splitlines()
        random.Random(0).shuffle(rows := [json.loads(line) for line in lines])
        result = l2a.distill(rows[:count], preset="quick")
        student, temperature = result.student, result.metrics["temperature"]
        scored = [row for row in rows[count:] if row["label"] in student.labels][:SCORED]
        logits = student.logits(texts(scored))
        labels = np.array([student.labels.index(row["label"]) for row in scored])
        before, after = (described(one, labels) for one in (logits * temperature, logits))
        print(f"{name}: temperature {temperature}; before: {before}; after: {after}")


if __name__ == "__main__":
    main(*sys.argv[1:])
