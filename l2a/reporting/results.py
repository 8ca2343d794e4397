"""Writing a finished run into its folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow.parquet

from l2a.files import atomic, write_text
from l2a.models.manifest import write_manifest
from l2a.models.storage import save_network
from l2a.progress import Stopwatch
from l2a.reporting.account import Account
from l2a.reporting.report import render_report
from l2a.reporting.samples import samples_table
from l2a.resuming.run_folder import METRICS, REPORT


def write_results(
    folder: Path, account: Account, stopwatch: Stopwatch, resumed: Sequence[str]
) -> dict[str, Any]:
    """Return the content of `metrics.json`, which is written last."""
    episode = account.episode
    with stopwatch.stage("saving"):
        account.student.save(folder / "student")
        with atomic(folder / "teacher") as partial:
            save_network(episode.teacher.network, episode.task, partial)
        with atomic(folder / "selector") as partial:
            account.selector.save(partial)
        with atomic(folder / "samples.parquet") as partial:
            samples = samples_table(account.recorder.outcomes, episode.task.paired)
            pyarrow.parquet.write_table(samples, partial)
    metrics = account.metrics(stopwatch, resumed)
    write_text(folder / REPORT, render_report(account, metrics, folder.resolve().name))
    write_manifest(folder / METRICS, metrics)
    return metrics
