"""Collecting what happens in a run, and writing its folder if it has one."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pyarrow.parquet
import yaml
from pydantic import BaseModel

from l2a import progress
from l2a.config import Config
from l2a.environment.episode import Episode
from l2a.environment.rounds import Outcome
from l2a.models.manifest import write_manifest
from l2a.models.storage import save_network
from l2a.models.student import Student
from l2a.reporting import run_folder
from l2a.reporting.curves import Curves
from l2a.reporting.samples import samples_table
from l2a.selection.protocol import CheckedSelector

_LIBRARIES = ("l2a", "torch", "transformers", "gymnasium", "stable-baselines3", "scikit-learn")


class Recorder:
    """Keeps the outcomes of the rounds, and passes them on to the curves."""

    def __init__(self, folder: Path | None = None, curves: Curves | None = None) -> None:
        self.folder, self._curves = folder, curves
        self.outcomes: list[Outcome] = []

    def add_losses(self, model: str, losses: Sequence[Mapping[str, float]]) -> None:
        if self._curves:
            self._curves.add_losses(model, losses)

    @contextmanager
    def following(self, episode: Episode, description: str, steps: int) -> Iterator[None]:
        """Record the episode's rounds under a progress bar."""
        with progress.bar(description, steps) as advance:

            def record(outcome: Outcome) -> None:
                self.outcomes.append(outcome)
                advance(len(outcome.losses))
                if self._curves:
                    self._curves.add_round(outcome, episode)

            episode.listeners.append(record)
            yield
            episode.listeners.remove(record)

    def counts(self) -> dict[str, int]:
        kept = sum(int(outcome.kept.sum()) for outcome in self.outcomes)
        return {"kept": kept, "dropped": sum(len(o.kept) for o in self.outcomes) - kept}

    def save_models(self, student: Student, episode: Episode, selector: CheckedSelector) -> None:
        if self.folder:
            student.save(self.folder / "student")
            save_network(episode.teacher.network, episode.task, self.folder / "teacher")
            selector.save(self.folder / "selector")
            pyarrow.parquet.write_table(
                samples_table(self.outcomes, episode.task.paired), self.folder / "samples.parquet"
            )

    def save_metrics(self, metrics: Mapping[str, Any]) -> None:
        """Write the file that marks the run as finished."""
        if self.folder:
            write_manifest(self.folder / run_folder.METRICS, metrics)


@contextmanager
def recording(folder: Path | None, config: Config) -> Iterator[Recorder]:
    """A recorder that holds `folder`, or writes nothing if there is none."""
    if folder is None:
        yield Recorder()
        return
    with run_folder.claimed(folder), closing(Curves(folder / "tensorboard")) as curves:
        write_config(config, folder)
        yield Recorder(folder, curves)


def write_config(config: BaseModel, folder: Path) -> None:
    settings = yaml.safe_dump(config.model_dump(mode="json"), sort_keys=False, allow_unicode=True)
    (folder / "config.yaml").write_text(settings, encoding="utf-8")


def library_versions() -> dict[str, str]:
    return {name: version(name) for name in _LIBRARIES}
