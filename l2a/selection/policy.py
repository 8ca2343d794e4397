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
from torch import Tensor
from torch.nn import functional

from l2a.environment.gym_view import Observation, observation_space
from l2a.errors import L2AError, listing
from l2a.files import atomic
from l2a.models.manifest import read_manifest, write_manifest
from l2a.selection.regression import Regression

MANIFEST = "policy.json"
WEIGHTS = "policy.safetensors"
_MOST_UNITS = 8192
_GATE = "gate"
# The saved gate counts as this many rewards, about as many as two default runs pay.
_GATE_MEMORY = 3000


class Policy:
    """An actor-critic `MlpPolicy` of stable-baselines3, and the regression behind its gate."""

    def __init__(
        self, features: Sequence[str], hidden: Sequence[int], gate_features: Sequence[str] = ()
    ) -> None:
        self.features, self.hidden = list(features), list(hidden)
        space = observation_space(len(features))
        self.network = ActorCriticPolicy(space, spaces.Discrete(2), lambda _: 0.0, self.hidden)
        self.gate = Regression(gate_features) if gate_features else None

    def keep_probabilities(self, observations: Observation) -> NDArray[np.float32]:
        with torch.no_grad():
            distribution = self.network.get_distribution(torch.from_numpy(observations))
            return distribution.log_prob(torch.ones(len(observations))).exp().numpy()

    def widened(self, more: Sequence[str]) -> Self:
        """The same policy with further features, which it ignores until it learns their use."""
        wide = type(self)(list(dict.fromkeys([*self.features, *more])), self.hidden)
        for old, new in zip(self.network.parameters(), wide.network.parameters(), strict=True):
            new.data.copy_(functional.pad(old.data, (0, new.shape[-1] - old.shape[-1])))
        wide.gate = self.gate
        return wide

    def save(self, folder: str | Path) -> None:
        """Write a folder that `--selector` takes."""
        weights = {key: value.contiguous() for key, value in self.network.state_dict().items()}
        described = {"selector": "ppo", "features": self.features, "hidden": self.hidden}
        if self.gate:
            weights[_GATE] = torch.from_numpy(self.gate.weighing_at_most(_GATE_MEMORY))
            described["gate_features"] = self.gate.features
        with atomic(Path(folder)) as partial:
            write_manifest(partial / MANIFEST, described)
            save_file(weights, partial / WEIGHTS)

    @classmethod
    def load(cls, folder: Path, available: Sequence[str]) -> Self:
        """Read a policy whose features are all `available`. Its names are never imported."""
        manifest = read_manifest(folder / MANIFEST, "features", "hidden")
        features, hidden = manifest["features"], manifest["hidden"]
        gated = manifest.get("gate_features", [])
        sized = _is_list_of(int, hidden) and sum(map(abs, hidden)) <= _MOST_UNITS
        if not (features and _is_list_of(str, features) and _is_list_of(str, gated) and sized):
            raise L2AError(f"{folder / MANIFEST} is damaged: its features or layers make no sense.")
        if unknown := [name for name in features + gated if name not in available]:
            raise L2AError(
                f"The policy in {folder} reads the unknown features {listing(unknown)}. If they"
                " are your own, list them in selection.features."
            )
        try:
            policy = cls(features, hidden, gated)
            policy._set_weights(load_file(folder / WEIGHTS))
        except OSError, SafetensorError, RuntimeError, KeyError, ValueError:
            raise L2AError(
                f"{folder / WEIGHTS} is missing, damaged or from another policy."
            ) from None
        return policy

    def _set_weights(self, weights: dict[str, Tensor]) -> None:
        if not all(tensor.isfinite().all() for tensor in weights.values()):
            raise ValueError
        if self.gate:
            self.gate.sums = weights.pop(_GATE).double().numpy().reshape(self.gate.sums.shape)
        self.network.load_state_dict(weights)


def _is_list_of(kind: type, value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, kind) for item in value)
