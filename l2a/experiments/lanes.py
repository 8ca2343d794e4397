"""Independent episodes side by side as one `VecEnv`, in this process or shared among workers."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from loky import ProcessPoolExecutor
from numpy.typing import NDArray
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from l2a.config import Config
from l2a.environment.features import observe
from l2a.environment.gym_view import Observation
from l2a.environment.recording import Recording
from l2a.environment.rounds import Outcome, Values
from l2a.environment.stream import open_gate
from l2a.environment.vec_view import SlotVecEnv
from l2a.options import Job
from l2a.randomness import generator_for
from l2a.selection.gate import LearnedGate
from l2a.selection.regression import Regression


@dataclass(frozen=True)
class Played:
    """One round of one lane."""

    outcome: Outcome
    #: What the gate can learn from the round.
    evidence: tuple[NDArray[Any], Values] | None
    #: The student's validation scores, if the round ended its episode.
    scores: dict[str, float] | None
    next_observations: Observation


class Lane:
    """Plays one episode after another on a recorded pool."""

    def __init__(self, pool: Path, config: Config, features: Sequence[str]) -> None:
        self._episode, self._features = Recording(pool).episode(Job(config, {}, {})), features

    def begin(self, gate: Regression | None, number: int) -> Observation:
        episode = self._episode
        self._gate = LearnedGate(episode, gate) if gate else None
        episode.stream.gate = self._gate or open_gate
        episode.reset(int(generator_for(episode.config.seed, f"lane {number}").integers(2**32)))
        return self._observe()

    def play(
        self, gate: Regression | None, number: int, actions: Any, probabilities: Any
    ) -> Played:
        episode = self._episode
        if self._gate and gate:
            self._gate.regression = gate
        episode.propose().keep_probabilities = probabilities
        outcome = episode.apply(actions)
        evidence = self._gate.evidence(outcome) if self._gate else None
        if not episode.done:
            return Played(outcome, evidence, None, self._observe())
        return Played(outcome, evidence, episode.validation_scores(), self.begin(gate, number))

    def _observe(self) -> Observation:
        return observe(self._episode.propose().features, self._features)


_lanes_of_worker: dict[int, Lane] = {}


def _call(lanes: dict[int, Lane] | None, index: int, method: str, *arguments: Any) -> Any:
    lanes = _lanes_of_worker if lanes is None else lanes
    if method == "open":
        lanes[index] = Lane(*arguments)
        return None
    return getattr(lanes[index], method)(*arguments)


class LanesVecEnv(SlotVecEnv):
    """A slot for each candidate of each lane's round. It also fits the gate that they share."""

    def __init__(
        self,
        lanes: Sequence[tuple[Path, Config]],
        features: Sequence[str],
        gate: Regression | None,
        workers: int = 1,
    ) -> None:
        self._gate, self._lanes = gate, dict[int, Lane]()
        self._bounds = np.cumsum([config.selection.offered for _, config in lanes])
        super().__init__(int(self._bounds[-1]), features)
        #: The number of rounds that each lane has played.
        self.round = 0
        #: Each is called after every round with each lane's observations and what came of them.
        self.listeners: list[Callable[[list[Observation], list[Played]], object]] = []
        workers = min(workers, len(lanes))
        threads = max(1, torch.get_num_threads() // workers)
        self._workers = [
            ProcessPoolExecutor(1, initializer=torch.set_num_threads, initargs=(threads,))
            for _ in range(workers if workers > 1 else 0)
        ]
        self._opening = [(*lane, features) for lane in lanes]

    def reset(self) -> Observation:
        self._each("open", self._opening)
        self._observed = self._each("begin", [(self._gate, self.round)] * len(self._bounds))
        return np.concatenate(self._observed)

    def step_wait(self) -> VecEnvStepReturn:
        self.round += 1
        actions = np.split(self._actions, self._bounds[:-1])
        chances = self.keep_probabilities
        rounds: list[Played] = self._each(
            "play",
            [
                (self._gate, self.round, chosen, chances and chances(observations))
                for chosen, observations in zip(actions, self._observed, strict=True)
            ],
        )
        for played in rounds:
            if self._gate and played.evidence:
                self._gate.add(*played.evidence)
        for listener in self.listeners:
            listener(self._observed, rounds)
        self._observed = [played.next_observations for played in rounds]
        rewards = np.concatenate([played.outcome.paid for played in rounds]).astype(np.float32)
        dones = np.concatenate([[p.scores is not None] * len(p.outcome.kept) for p in rounds])
        return np.concatenate(self._observed), rewards, dones, self._infos(dones)

    def close(self) -> None:
        for worker in self._workers:
            worker.shutdown(kill_workers=True)

    def _each(self, method: str, arguments: Sequence[tuple[Any, ...]]) -> list[Any]:
        if not self._workers:
            return [_call(self._lanes, i, method, *given) for i, given in enumerate(arguments)]
        calls: list[Future[Any]] = [
            self._workers[i % len(self._workers)].submit(_call, None, i, method, *given)
            for i, given in enumerate(arguments)
        ]
        return [call.result() for call in calls]
