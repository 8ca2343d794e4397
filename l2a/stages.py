"""The stages of a run. Each leaves a checkpoint, and goes on from one that fits."""

from collections.abc import Sequence
from typing import Any

from l2a.data.records import Row
from l2a.distillation.supervised import train_on_labels
from l2a.environment.assembly import Assembly, teacher_is_tuned
from l2a.environment.episode import Episode
from l2a.environment.method_setup import method_setup
from l2a.models.encoders import load_small, shape_for
from l2a.models.folding import can_fold, fold
from l2a.models.network import Network
from l2a.options import Job
from l2a.progress import bar
from l2a.randomness import generator_for
from l2a.reporting.recorder import Recorder
from l2a.reporting.scores import Scoreboard
from l2a.resuming.checkpoints import Checkpoints
from l2a.selection.protocol import CheckedSelector


class Stages:
    def __init__(
        self,
        job: Job,
        assembly: Assembly,
        selector: CheckedSelector,
        recorder: Recorder,
        checkpoints: Checkpoints,
    ) -> None:
        self._job, self._assembly, self._selector = job, assembly, selector
        self._recorder, self._checkpoints = recorder, checkpoints

    def teacher(self) -> None:
        materials = self._assembly.materials
        if teacher_is_tuned(self._job.config):
            materials.train_teacher(self._job)
            return
        if saved := self._checkpoints.load("teacher"):
            materials.restore_teacher(self._job, saved["weights"])
        else:
            losses = materials.train_teacher(self._job)
            saved = {"losses": losses, "weights": materials.teacher.network.state_dict()}
            self._checkpoints.save("teacher", saved)
        self._recorder.add_losses("teacher", saved["losses"])

    def baseline(self, rows: Sequence[Row], stage: str = "baseline") -> Network:
        """The student's encoder, mean-pooled and trained on these rows' labels alone."""
        config, task, corpus = self._assembly.config, self._assembly.task, self._assembly.corpus
        shape = shape_for(task, config.baseline)
        network = load_small(config, len(task.labels), corpus.own_texts, shape)
        if rows:
            if saved := self._checkpoints.load(stage):
                network.load_state_dict(saved["weights"])
            else:
                # Generators of its own, or skipping this stage would change the student's.
                setup = method_setup(self._job, corpus, task)
                rng = generator_for(config.seed, "baseline")
                losses = train_on_labels("baseline", network, setup, config.baseline, rows, rng)
                saved = {"losses": losses, "weights": network.state_dict()}
                self._checkpoints.save(stage, saved)
            if stage == "baseline":
                self._recorder.add_losses(stage, saved["losses"])
        return fold(network) if can_fold(network) else network

    def play(self, episode: Episode, stage: str, description: str) -> None:
        """Let the selector decide the episode's remaining rounds."""
        checkpoints, selector = self._checkpoints, self._selector
        parts: dict[str, Any] = {
            "episode": episode,
            "teacher": episode.teacher,
            "recorder": self._recorder,
        }
        if saved := checkpoints.load(stage):
            selector.restore(saved["selector"], episode)
            for name, part in parts.items():
                part.load_state_dict(saved[name])

        def save() -> None:
            # While rewards are paid, an agent holds state that is not saved.
            due = episode.done or (checkpoints.due and not episode.rewarded)
            if due and checkpoints.keeps(stage):
                state = {name: part.state_dict() for name, part in parts.items()}
                checkpoints.save(stage, state | {"selector": selector.state(episode)})

        with self._recorder.following(episode, description):
            selector.play(episode, after_round=save)

    def score(self, board: Scoreboard, **networks: Network) -> None:
        if saved := self._checkpoints.load("scoring"):
            board.entries, board.details = saved
            return
        with bar("Scoring"):
            for name, network in networks.items():
                board.add(name, network, exact=name != "teacher")
        self._checkpoints.save("scoring", (board.entries, board.details))
