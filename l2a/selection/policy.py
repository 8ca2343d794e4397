"""A policy network with the names of the features it reads, stored without pickle."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from gymnasium import spaces
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from stable_baselines3.common.policies import ActorCriticPolicy

from l2a.environment.features import observe
from l2a.environment.gym_view import observation_space
from l2a.environment.rounds import Proposal
from l2a.errors import L2AError, listing
from l2a.models.storage import read_manifest, write_manifest

MANIFEST = "policy.json"
WEIGHTS = "policy.safetensors"
_MOST_UNITS = 8192


class Policy:
    """An actor-critic `MlpPolicy` of stable-baselines3."""

    def __init__(self, features: Sequence[str], hidden: Sequence[int]) -> None:
        self.features, self.hidden = list(features), list(hidden)
        space = observation_space(len(features))
        self.network = ActorCriticPolicy(space, spaces.Discrete(2), lambda _: 0.0, self.hidden)

    def keep_probabilities(self, proposal: Proposal) -> NDArray[np.float32]:
        observations = torch.from_numpy(observe(proposal.features, self.features))
        with torch.no_grad():
            distribution = self.network.get_distribution(observations)
            return distribution.log_prob(torch.ones(len(observations))).exp().numpy()

    def save(self, folder: str | Path) -> None:
        """Write a folder that `--selector` takes."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        weights = {key: value.contiguous() for key, value in self.network.state_dict().items()}
        save_file(weights, Path(folder) / WEIGHTS)
        described = {"selector": "ppo", "features": self.features, "hidden": self.hidden}
        write_manifest(Path(folder) / MANIFEST, described)

    @classmethod
    def load(cls, folder: Path, available: Sequence[str]) -> Self:
        """Read a policy whose features are all `available`. Its names are never imported."""
        manifest = read_manifest(folder / MANIFEST, "features", "hidden")
        features, hidden = manifest["features"], manifest["hidden"]
        sized = _is_list_of(int, hidden) and sum(map(abs, hidden)) <= _MOST_UNITS
        if not (features and _is_list_of(str, features) and sized):
            raise L2AError(f"{folder / MANIFEST} is damaged: its features or layers make no sense.")
        if unknown := [name for name in features if name not in available]:
            raise L2AError(
                f"The policy in {folder} reads the unknown features {listing(unknown)}. If they"
                " are your own, list them in selection.features."
            )
        try:
            policy, weights = cls(features, hidden), load_file(folder / WEIGHTS)
            policy.network.load_state_dict(weights)
        except (OSError, SafetensorError, RuntimeError):
            weights = {}
        if not weights or not all(tensor.isfinite().all() for tensor in weights.values()):
            raise L2AError(f"{folder / WEIGHTS} is missing, damaged or from another policy.")
        return policy


def _is_list_of(kind: type, value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, kind) for item in value)
