"""Running one method in a process of its own, so that time and memory are what a user would see."""

import argparse
import hashlib
import importlib
import json
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from splits import Split, draw

# A child's peak memory starts from its parent's, so a small process stands between.
_LAUNCHER = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=sys.stderr, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


@dataclass(frozen=True)
class Case:
    """A method, named as `module:function`, on one split. It is called with the case itself."""

    method: str
    data: str
    per_class: int
    seed: int = 0
    unlabeled: int = 0
    halved: bool = False
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        described = json.dumps(asdict(self), sort_keys=True).encode()
        digest = hashlib.sha256(described).hexdigest()[:8]
        return f"{Path(self.data).name}-{self.method.replace(':', '.')}-{self.seed}-{digest}"

    def split(self) -> Split:
        """Its `rest` is the unlabelled text that the method may use."""
        labelled, rest, test = draw(Path(self.data), self.per_class, self.seed)
        return Split(labelled[:: 1 + self.halved], rest[: self.unlabeled], test)


def measure(case: Case, out: Path) -> dict[str, Any]:
    """What the method returns, with `seconds` and `peak GB`. A finished case is not run again."""
    folder = out / case.name
    if not (saved := folder / "result.json").exists():
        folder.mkdir(parents=True, exist_ok=True)
        print(f"Running {case.name}", file=sys.stderr)
        costs = timed([sys.executable, Path(__file__).absolute(), json.dumps(asdict(case))], folder)
        saved.write_text(json.dumps(json.loads((folder / "found.json").read_text()) | costs))
    return dict(json.loads(saved.read_text()))


def timed(command: Sequence[Any], folder: Path) -> dict[str, Any]:
    with (folder / "log.txt").open("w") as log:
        start = time.perf_counter()
        launched = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
        done = subprocess.run(launched, cwd=folder, stdout=subprocess.PIPE, stderr=log)
    if done.returncode:
        sys.exit(f"A run failed. See {log.name}.")
    return {
        "seconds": time.perf_counter() - start,
        "peak GB": int(done.stdout) / (1e9 if sys.platform == "darwin" else 1e6),
        "threads": os.environ.get("OMP_NUM_THREADS"),
    }


def parser_for(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=lambda path: Path(path).resolve())
    parser.add_argument("--out", type=lambda path: Path(path).resolve(), required=True)
    return parser


def print_row(*cells: Any) -> None:
    print(f"| {' | '.join(map(str, cells))} |")


if __name__ == "__main__":
    asked = Case(**json.loads(sys.argv[1]))
    module, function = asked.method.split(":")
    found = getattr(importlib.import_module(module), function)(asked)
    Path("found.json").write_text(json.dumps(found))
