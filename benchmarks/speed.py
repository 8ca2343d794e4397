"""Time and memory, against the peers and against size. Run nothing else beside it.

    python benchmarks/speed.py DATA PART... --out runs/benchmarks

DATA has a folder for each set. Finished runs are not repeated, so empty --out after a change.
"""

import json
import sys
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from statistics import mean, median
from typing import Any

from accuracy import case_of
from measuring import Case, measure, parser_for, print_row, timed
from splits import HEADLINE, draw

import l2a

L2A = sys.executable, "-m", "l2a"


class Benchmark:
    """Each public method is a part, which prints its rows."""

    def __init__(self, data: Path, out: Path, sets: list[str]) -> None:
        self._data, self._out, self._sets = data, out, sets

    def generation(self) -> None:
        for name, per_class in (("sst2", 24), ("banking77", 1)):
            options = {"options": {"edit_rate": 0.3}}
            cases = (
                Case(f"{side}:variants", str(self._data / name), per_class, **options)
                for side in ("ours", "nlpaug_script")
            )
            ours, theirs = (measure(case, self._out)["variants a second"] for case in cases)
            print_row(name, f"{ours:.0f}", f"{theirs:.1f}", f"{ours / theirs:.0f} times")

    def whole_run(self) -> None:
        config, case = l2a.Config(), case_of("default", self._data, "trec")
        same = {
            "variants": config.generation.pool_size,
            "edit_rate": mean(config.mlm.edit_rate),
            "teacher": [config.teacher.steps, config.teacher.batch_size],
            "student": [config.student.steps, config.student.batch_size + config.student.samples],
        }
        self._compare(
            script=replace(case, method="nlpaug_script:distill", options=same),
            l2a=replace(case, options={"generator": "mlm"}),
        )

    def quick(self) -> None:
        for name in self._sets:
            self._compare(
                **{f"{name}, {m}": case_of(m, self._data, name) for m in ("setfit", "quick")}
            )

    def long_texts(self) -> None:
        short = case_of("default", self._data, "sst2")
        options = short.options | {"settings": {"data.max_length": 256}}
        reviews = str(self._data / "amazon_kitchen")
        long = replace(short, data=reviews, per_class=100, options=options)
        self._compare(sst2=short, reviews=long)

    def serving(self) -> None:
        for name in self._sets:
            case = case_of("default", self._data, name)
            peer = self._folder(case_of("setfit", self._data, name)) / "setfit"
            models = {"setfit": peer, "torch": self._folder(case) / "run"}
            for precision in ("float32", "int8"):
                models[precision] = self._exported(case, precision)
            for model, folder in models.items():
                method = "serving:setfit" if model == "setfit" else "serving:student"
                found = measure(
                    replace(case, method=method, options={"folder": str(folder)}), self._out
                )
                speeds = f"{found['texts a second']:,.0f}", f"{found['ms a text']:.1f}"
                print_row(name, model, *speeds, f"{found['accuracy']:.1%}")

    def start(self) -> None:
        small = self._written(self._out / "small.jsonl", 100)
        for arguments in (["--help"], ["inspect", small]):
            seconds = median(timed([*L2A, *arguments], self._out)["seconds"] for _ in range(5))
            print_row(arguments[0], f"{seconds:.2f} s")

    def scaling(self) -> None:
        case = case_of("quick", self._data, "snips")
        self._compare(**{f"{7 * n} labels": replace(case, per_class=n) for n in (100, 1000)})
        self._compare(**{f"{n} unlabelled": replace(case, unlabeled=n) for n in (1200, 12_000)})
        model = self._exported(case, "int8")
        for count in (10_000, 100_000):
            source = self._written(self._out / "many.jsonl", count)
            costs = timed(
                [*L2A, "predict", model, "--input", source, "--output=out.csv"], self._out
            )
            print_row(f"predict, {count:,} rows", *_costs(costs))

    def _compare(self, **cases: Case) -> None:
        for name, case in cases.items():
            found = measure(case, self._out)
            print_row(name, *_costs(found), f"{found['accuracy']:.1%}", found.get("stages", ""))

    def _folder(self, case: Case) -> Path:
        measure(case, self._out)
        return self._out / case.name

    def _exported(self, case: Case, precision: str) -> Path:
        if not (folder := self._folder(case) / precision).exists():
            l2a.export(folder.parent / "run", folder, int8=precision == "int8")
        return folder

    def _written(self, path: Path, count: int) -> Path:
        rows = islice(cycle(draw(self._data / "snips", 0, 0).rest), count)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
        return path


def _costs(found: dict[str, Any]) -> tuple[str, str]:
    if found["threads"]:
        sys.exit("This was run with OMP_NUM_THREADS set. Unset it, and choose another --out.")
    return f"{found['seconds']:.0f} s", f"{found['peak GB']:.2f} GB"


def main() -> None:
    parser = parser_for(__doc__)
    parts = [name.replace("_", "-") for name in vars(Benchmark) if not name.startswith("_")]
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument(
        "--sets", nargs="+", choices=HEADLINE, default=list(HEADLINE), help="Of quick and serving."
    )
    asked = parser.parse_args()
    for part in asked.parts:
        print(f"\n{part}\n")
        getattr(Benchmark(asked.data, asked.out, asked.sets), part.replace("-", "_"))()


if __name__ == "__main__":
    main()
