"""What a selector must do, and how one is found and played.

A selector has `select(proposal, episode)`, which returns True for each candidate to keep, or is a
plain function of that form. It may also have `prepare(episode)`, to set a gate or a mixer,
`learn(episode)`, to play the rewarded rounds itself, `save(folder)`, and the `rewarded_share` that
it needs.
"""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

from l2a import plugins
from l2a.config import Config
from l2a.environment.episode import Episode
from l2a.environment.rounds import Proposal, Values
from l2a.errors import L2AError
from l2a.models.manifest import read_manifest, write_manifest
from l2a.options import Job
from l2a.randomness import generator_for, seeded
from l2a.selection.learning import PPOSelector
from l2a.selection.policy import MANIFEST

BUILT_IN = {
    "ppo": "l2a.selection.learning:PPOSelector",
    "reinforce": "l2a.selection.learning:ReinforceSelector",
    "all": "l2a.selection.rules:KeepAll",
    "random": "l2a.selection.rules:KeepRandom",
    "confidence": "l2a.selection.rules:confidence",
    "agreement": "l2a.selection.rules:KeepAgreeing",
    "divergence": "l2a.selection.rules:divergence",
    "closeness": "l2a.selection.rules:closeness",
    "real-first": "l2a.selection.rules:real_first",
    "regression": "l2a.selection.rules:KeepPredicted",
    "reward": "l2a.selection.rules:KeepRewarded",
}
_REWARDED_SHARE = 0.3


class CheckedSelector:
    """A named selector of any form, seeded and held to the contract."""

    def __init__(self, name: str, selector: Any) -> None:
        self.name, self.selector, self.built_in = name, selector, name in BUILT_IN
        self._title = f"The selector {name!r}"
        self._select = getattr(selector, "select", selector)
        if not callable(self._select):
            raise L2AError(f"{self._title} must be a function or have a select method.")

    def rewarded_steps(self, config: Config) -> int:
        """For how many steps the validation rows serve the reward."""
        share = config.selection.rewarded_share
        if share is None:
            share = getattr(self.selector, "rewarded_share", _REWARDED_SHARE)
            # One change a round tells a learner far less than a reward for each sample.
            if share and config.selection.reward != "sample":
                share = max(share, _REWARDED_SHARE)
        return int(min(math.ceil(share * config.student.steps), config.student.steps - 1))

    def state(self, episode: Episode) -> Any:
        """What a built-in selector has learnt, once the rewards have stopped."""
        return self.selector.state(episode) if hasattr(self.selector, "state") else None

    def restore(self, state: Any, episode: Episode) -> None:
        if state is not None:
            self.selector.restore(state, episode)

    def play(self, episode: Episode, after_round: Callable[[], None] = lambda: None) -> None:
        """Decide every remaining round. `after_round` follows those that `learn` does not play."""
        with seeded(episode.rng("selector")):
            if episode.step == 0 and hasattr(self.selector, "prepare"):
                with plugins.blamed(self._title):
                    self.selector.prepare(episode)
            if episode.rewarded and hasattr(self.selector, "learn"):
                with plugins.blamed(self._title):
                    self.selector.learn(episode)
            while not episode.done:
                episode.apply(self.select(episode.propose(), episode))
                after_round()

    def select(self, proposal: Proposal, episode: Episode) -> Values:
        """A number above 0 for each candidate to keep."""
        with plugins.blamed(self._title):
            return proposal.one_each(self._select(proposal, episode), self._title)

    def save(self, folder: Path) -> None:
        write_manifest(folder / MANIFEST, {"selector": self.name})
        if hasattr(self.selector, "save"):
            with plugins.blamed(self._title):
                self.selector.save(folder)


def create_selector(job: Job) -> CheckedSelector:
    """Build the job's selector from a name, a saved policy or a ready object."""
    name = job.config.selection.selector
    with seeded(generator_for(job.config.seed, "policy")):
        if name not in BUILT_IN and (folder := _saved_folder(Path(name).expanduser())):
            stored = read_manifest(folder / MANIFEST, "selector")["selector"]
            if stored == "ppo":
                return CheckedSelector(stored, PPOSelector.load(folder, job.config))
            # A stored name must never be resolved as a plug-in, which would import code.
            if stored not in list(BUILT_IN):
                raise L2AError(f"{folder} holds no policy: its run used the selector {stored!r}.")
            name = stored
        elif ":" not in name and len(Path(name).parts) > 1:
            raise L2AError(f"There is no saved policy in {name}. Give a run's selector folder.")
        return CheckedSelector(
            name, plugins.create("selector", job.plugin(name), BUILT_IN, job.config)
        )


def _saved_folder(path: Path) -> Path | None:
    places = [path.parent] if path.is_file() else [path, path / "selector"]
    return next((place for place in places if (place / MANIFEST).is_file()), None)
