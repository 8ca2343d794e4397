"""The lines of a text file."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TextIO

from charset_normalizer import from_bytes

from l2a.errors import L2AError

_MOST_IN_A_LINE = 10_000_000
_BLOCK_BYTES = 1 << 22


class TextFile:
    """Each pass reads the file anew."""

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise L2AError(f"{path} is not a file." if path.exists() else f"{path} does not exist.")
        self.path, self._encoding = path, _encoding_of(path)
        guessed = f"{path}: read as Windows-1252. If it is not, save it as UTF-8."
        self.notices = (guessed,) if self._encoding == "cp1252" else ()

    def __iter__(self) -> Iterator[str]:
        with self._opened() as file:
            for index, line in enumerate(iter(partial(file.readline, _MOST_IN_A_LINE), "")):
                if "\0" in line:
                    raise self._binary()
                if len(line) == _MOST_IN_A_LINE:
                    raise L2AError(
                        f"{self.path}, line {index + 1} is over the limit of {_MOST_IN_A_LINE:,}"
                        " characters."
                    )
                yield line if index else line.lstrip("\ufeff")

    def read(self) -> str:
        with self._opened() as file:
            if "\0" in (text := file.read()):
                raise self._binary()
            return text.lstrip("\ufeff")

    def _binary(self) -> L2AError:
        return L2AError(f"{self.path} holds NUL characters. Remove them, and save it as UTF-8.")

    @contextmanager
    def _opened(self) -> Iterator[TextIO]:
        try:
            with self.path.open(encoding=self._encoding, newline="") as file:
                yield file
        except UnicodeError:
            raise L2AError(
                f"{self.path} starts as {self._encoding} and goes on otherwise. Save it as UTF-8."
            ) from None


def _encoding_of(path: Path) -> str:
    with path.open("rb") as file:
        while (block := file.read(_BLOCK_BYTES) + file.readline(_BLOCK_BYTES)) and block.isascii():
            pass
    # A block may end within a UTF-16 character, and there the byte-order mark says all.
    sample = block[:2] if b"\0" in block else block
    # Within a very long line, it may end within any character.
    sample = sample.rstrip(bytes(range(128, 256))) if len(sample) == 2 * _BLOCK_BYTES else sample
    matches = from_bytes(sample, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=0.5)
    # The library's own ranking puts cp1252 above valid UTF-8 for some short files.
    match = min(matches, key=lambda m: m.encoding == "cp1252", default=None)
    if match is None:
        raise L2AError(f"{path} is not UTF-8, UTF-16 or Windows-1252 text. Save it as UTF-8.")
    return match.encoding
