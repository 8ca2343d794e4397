"""Teacher, baseline and student on few-label splits of one data set, with time and peak memory.

    python benchmarks/few_labels.py DATA/trec --per-class 20 --out runs/trec -- --preset quick

The data folder holds train.jsonl and test.jsonl, with `text` and `label`. Flags after `--` go to
`l2a train`. Seeds that have finished are not run again.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import mean

from splits import draw

from l2a.data.writers import write_records

MODELS = ("teacher", "baseline", "student")


def write_split(data: Path, per_class: int, seed: int, folder: Path) -> None:
    split = draw(data, per_class, seed)
    folder.mkdir(parents=True, exist_ok=True)
    write_records(split.labelled, folder / "train.jsonl")
    write_records(split.test, folder / "test.jsonl")


def run(folder: Path, seed: int, flags: list[str]) -> dict[str, float]:
    """Train in a process of its own, so that time and memory are what a user would see."""
    command = [sys.executable, "-m", "l2a", "train", folder / "train.jsonl", f"--seed={seed}"]
    command += ["--test", folder / "test.jsonl", "--out", folder / "run", *flags]
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=sys.stderr).pid, 0)
    if status:
        sys.exit(f"The run in {folder} failed.")
    metrics = json.loads((folder / "run/metrics.json").read_text())
    return {
        **{model: 100 * metrics[model]["accuracy"] for model in MODELS},
        "seconds": time.perf_counter() - start,
        "peak GB": usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--per-class", type=int, required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=3)
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    arguments, flags = parser.parse_args(sys.argv[1:split]), sys.argv[split + 1 :]
    job = [str(arguments.data.resolve()), arguments.per_class, flags]
    results = {}
    for seed in range(arguments.seeds):
        folder = arguments.out / f"seed-{seed}"
        if not (saved := folder / "result.json").exists():
            write_split(arguments.data, arguments.per_class, seed, folder)
            saved.write_text(json.dumps([job, run(folder, seed, flags)]))
        saved_job, results[f"seed {seed}"] = json.loads(saved.read_text())
        if saved_job != job:
            sys.exit(f"{folder} holds a result for other data or flags. Choose another --out.")
    results["mean"] = {key: mean(r[key] for r in results.values()) for key in results["seed 0"]}
    for name, result in results.items():
        print(f"{name:8}", *(f"{key} {value:.1f}" for key, value in result.items()), sep="  ")


if __name__ == "__main__":
    main()
