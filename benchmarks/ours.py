"""l2a's side of each benchmark. A method runs in its case's folder."""

import shutil
import time
from pathlib import Path
from typing import Any

from measuring import Case
from splits import texts

import l2a
from l2a.options import make_job


def distill(case: Case) -> dict[str, Any]:
    """A whole run, as `l2a train --test` does it."""
    metrics = _run(case, test=case.split().test).metrics
    return {
        **{model: metrics[model]["accuracy"] for model in ("teacher", "baseline")},
        **{key: metrics["student"][key] for key in ("accuracy", "parameters")},
        "stages": metrics["seconds"],
    }


def student(case: Case) -> dict[str, Any]:
    """The student that `distill` would give, without scoring the other two models."""
    default = Case("ours:distill", case.data, case.per_class, case.seed, halved=case.halved)
    trained = Path("..", default.name, "run", "teacher")
    same = l2a.Config().teacher == make_job(None, **case.options).config.teacher
    reused = {"teacher": str(trained)} if same and trained.is_dir() else {}
    result = _run(case, settings={"data.held_out_share": 0}, **reused)
    return {
        "accuracy": result.student.evaluate(case.split().test)["accuracy"],
        "parameters": result.metrics["student"]["parameters"],
    }


def variants(case: Case) -> dict[str, Any]:
    from l2a import augment

    rows, rate = texts(case.split().labelled), case.options["edit_rate"]
    start = time.perf_counter()
    made = augment(rows, per_row=8, settings={"mlm.edit_rate": [rate, rate], "mlm.top_k": 100})
    return {"variants a second": len(made) / (time.perf_counter() - start)}


def _run(case: Case, **options: Any) -> Any:
    labelled, rest, _ = case.split()
    shutil.rmtree("run", ignore_errors=True)
    options |= {"unlabeled": texts(rest) or None, "seed": case.seed, **case.options}
    return l2a.distill(labelled, out="run", **options)
