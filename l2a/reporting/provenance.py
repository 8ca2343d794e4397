"""The settings and versions with which a job can be repeated."""

from importlib.metadata import version
from pathlib import Path

import yaml
from pydantic import BaseModel

from l2a.files import write_text

_LIBRARIES = ("l2a", "torch", "transformers", "gymnasium", "stable-baselines3", "scikit-learn")


def write_config(config: BaseModel, folder: Path) -> None:
    settings = yaml.safe_dump(config.model_dump(mode="json"), sort_keys=False, allow_unicode=True)
    write_text(folder / "config.yaml", settings)


def library_versions() -> dict[str, str]:
    return {name: version(name) for name in _LIBRARIES}
