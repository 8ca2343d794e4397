"""Turn a few labelled texts into a small, accurate model."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import gymnasium

from l2a.errors import L2AError

if TYPE_CHECKING:
    from l2a.augmentation import augment
    from l2a.cleaning import clean
    from l2a.config import Config
    from l2a.estimator import Classifier
    from l2a.experiments.comparison import compare
    from l2a.experiments.policy_training import train_selector
    from l2a.experiments.pools import record
    from l2a.generators.adapters import from_nlpaug, from_textattack
    from l2a.pipeline import distill
    from l2a.serving.export import export
    from l2a.serving.opening import load
    from l2a.sharing import cluster

__all__ = [
    "Classifier",
    "Config",
    "L2AError",
    "augment",
    "clean",
    "cluster",
    "compare",
    "distill",
    "export",
    "from_nlpaug",
    "from_textattack",
    "load",
    "record",
    "train_selector",
]

# Imported on first use, so that `l2a --help` does not wait for torch.
_HOMES = {
    "Classifier": "l2a.estimator",
    "Config": "l2a.config",
    "augment": "l2a.augmentation",
    "clean": "l2a.cleaning",
    "cluster": "l2a.sharing",
    "compare": "l2a.experiments.comparison",
    "distill": "l2a.pipeline",
    "export": "l2a.serving.export",
    "from_nlpaug": "l2a.generators.adapters",
    "from_textattack": "l2a.generators.adapters",
    "load": "l2a.serving.opening",
    "record": "l2a.experiments.pools",
    "train_selector": "l2a.experiments.policy_training",
}

gymnasium.register("l2a/Select-v0", entry_point="l2a.environment.gym_view:SelectEnv")


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'l2a' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
