"""The curves of a policy's training, and the record of all its decisions."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from l2a.environment.gym_view import Observation
from l2a.experiments.lanes import LanesVecEnv, Played
from l2a.files import atomic
from l2a.reporting.curves import Curves
from l2a.reporting.samples import samples_table


class PolicyLog:
    """Writes by round."""

    def __init__(self, folder: Path, tasks: Sequence[str], env: LanesVecEnv) -> None:
        self._folder, self._tasks, self._env = folder / "decisions", tasks, env
        self._curves, self._tables = Curves(folder / "tensorboard"), list[pa.Table]()

    def add(self, scalars: Mapping[str, float]) -> None:
        self._curves.add_scalars(scalars, self._env.round)

    def add_round(self, observed: list[Observation], rounds: list[Played]) -> None:
        for task, observations, played in zip(self._tasks, observed, rounds, strict=True):
            outcome = played.outcome
            scalars = {"reward": float(outcome.paid.mean()), "keep_rate": outcome.kept.mean()}
            scalars |= {f"validation_{k}": v for k, v in (played.scores or {}).items()}
            self.add({f"{name}/{task}": value for name, value in scalars.items()})
            table = samples_table([outcome]).drop_columns("parent_texts")
            columns = {"task": [task] * len(table), "observation": list(observations)}
            for name, values in columns.items():
                table = table.append_column(name, pa.array(values))
            self._tables.append(table)

    def flush(self) -> None:
        """Write the decisions since the last checkpoint."""
        with atomic(self._folder / f"round-{self._env.round:07d}.parquet") as partial:
            pq.write_table(pa.concat_tables(self._tables), partial)
        self._tables.clear()

    def close(self) -> None:
        self._curves.close()
