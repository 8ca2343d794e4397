"""What an input's name points to: a file, a folder or a Hub data set, and a part of it."""

import os
import re
from pathlib import Path
from typing import NamedTuple

# A missing file must never be looked for on the Hub, so a name that ends like a file is none.
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*(?<!\.)")
_FILE_ENDING = re.compile(r"\.[A-Za-z][A-Za-z0-9]{1,6}\Z")


class Location(NamedTuple):
    path: Path
    #: What follows `#`: a sheet, a split, or `no-header`.
    part: str = ""

    @property
    def on_hub(self) -> bool:
        name = self.path.as_posix()
        named = _HUB_NAME.fullmatch(name) and not _FILE_ENDING.search(name)
        return bool(named) and not os.path.lexists(self.path.parent)

    def recorded(self) -> str:
        """A name that finds it from any working directory."""
        name = self.path.as_posix() if self.on_hub else str(self.path.absolute())
        return f"{name}#{self.part}" if self.part else name


def locate(given: str | os.PathLike[str]) -> Location:
    """`#` starts a part only where no file has it in its name."""
    name = str(whole := Path(given).expanduser())
    for mark in () if os.path.lexists(whole) else re.finditer("(?<=[^/])#", name):
        parted = Location(Path(name[: mark.start()]), name[mark.end() :])
        if os.path.lexists(parted.path) or parted.on_hub:
            return parted
    return Location(whole)
