"""What a stopped run goes on from: a file for each stage, tied to all that the stage depends on."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from l2a.models.manifest import FORMAT_VERSION
from l2a.progress import say
from l2a.resuming.digests import digest
from l2a.resuming.run_folder import CHECKPOINT_ENDING
from l2a.resuming.state_files import DamagedError, read_details, read_state, write_state

_SECONDS_BETWEEN = 30.0
_BUILDS_ON = {"student": ["teacher"], "scoring": ["baseline", "student"], "final": ["scoring"]}


class Checkpoints:
    """`keys` has a digest of the data and settings for each stage that can be kept."""

    def __init__(self, folder: Path, keys: Mapping[str, str]) -> None:
        self._folder, self._keys = folder, keys
        self._checksums: dict[str, str] = {}
        self._last = time.monotonic()
        #: The stages that went on from a file.
        self.resumed: list[str] = []

    @classmethod
    def none(cls) -> Self:
        """For a run with no folder: no stage has a key, so no file is touched."""
        return cls(Path(), {})

    def keeps(self, stage: str) -> bool:
        return stage in self._keys

    @property
    def due(self) -> bool:
        """Whether a stage that is under way should be saved again."""
        return time.monotonic() - self._last >= _SECONDS_BETWEEN

    def load(self, stage: str) -> Any:
        """What this same job saved for the stage, or else None."""
        if not (self.keeps(stage) and (path := self._path(stage)).is_file()):
            return None
        try:
            details = read_details(path)
            if details.get("key") != self._key(stage):
                say(f"The {stage} stage starts over, as its data or settings have changed.")
                return None
            state = read_state(path)
        except DamagedError:
            say(f"The {stage} stage starts over, as its checkpoint {path} is damaged.")
            return None
        say(f"Resuming the {stage} stage from its checkpoint.")
        self._checksums[stage] = details["checksum"]
        self.resumed.append(stage)
        return state

    def save(self, stage: str, state: Any) -> None:
        if self.keeps(stage):
            details = {"format_version": str(FORMAT_VERSION), "key": self._key(stage)}
            self._checksums[stage] = write_state(self._path(stage), state, details)
            self._last = time.monotonic()

    def _path(self, stage: str) -> Path:
        return self._folder / f"{stage}{CHECKPOINT_ENDING}"

    def _key(self, stage: str) -> str:
        """A stage that ran again may have ended otherwise, as on a GPU, and outdates later ones."""
        earlier = [self._checksums.get(name) for name in _BUILDS_ON.get(stage, ())]
        return digest(FORMAT_VERSION, self._keys[stage], earlier)
