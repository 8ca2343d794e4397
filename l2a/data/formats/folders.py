"""A file for each text, in a folder for each class."""

import mimetypes
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from l2a.data.formats.arrow import choose_split
from l2a.data.formats.text import TextFile
from l2a.data.records import Record
from l2a.data.rows import MAX_CHARACTERS
from l2a.data.tables import Repeatable, Scan
from l2a.errors import L2AError, listing

_SYSTEM_FILES = {"thumbs.db", "desktop.ini", "__macosx"}
_NO_CLASS = {"unsup", "unlabeled", "unlabelled"}
_TABLE_ENDINGS = {".arrow", ".csv", ".jsonl", ".parquet", ".tsv", ".xlsx"}
_MOST_BYTES_A_CHARACTER = 4


def scan_folder(folder: Path, part: str, split: str) -> Scan:
    """A folder with no folders in it holds unlabelled texts, and it may hold splits."""
    classes, notices = [entry for entry in _entries(folder) if entry.is_dir()], list[str]()
    names = [entry.name for entry in classes]
    if part or _are_splits(classes):
        chosen, noted = choose_split(names, str(folder), part, split)
        scan = scan_folder(folder / chosen, "", split)
        return Scan(scan.name, scan.records, (*noted, *scan.notices))
    # Searched one by one, since a class's folder may be a link.
    found = sorted([*folder.iterdir(), *(file for one in classes for file in one.rglob("*"))])
    found = [file for file in found if file.is_file() and _is_visible(file.relative_to(folder))]
    files = [f for f in found if _is_text(f) and (f.parent != folder or not classes)]
    if skipped := sorted({*found} - {*files}):
        shown = listing((file.relative_to(folder) for file in skipped), 3)
        if not files:
            raise L2AError(f"{folder} holds no text files, but {shown}. Name one file of rows.")
        notices.append(f"{folder}: files skipped as no texts of a class: {shown}.")
    return Scan(str(folder), Repeatable(partial(_records, folder, files)), tuple(notices))


def _are_splits(folders: list[Path]) -> bool:
    """Whether one is for training and has folders, or all have the same ones and no files."""
    inner = [{entry.name: entry.is_dir() for entry in _entries(one)} for one in folders]
    training = ("train" in one.name.casefold() for one in folders)
    if any(named and any(own.values()) for named, own in zip(training, inner, strict=True)):
        return True
    alike = all(own == inner[0] and all(own.values()) for own in inner)
    return len(inner) > 1 and len(inner[0]) > 1 and alike


def _records(folder: Path, files: list[Path]) -> Iterator[Record]:
    for file in files:
        if file.stat().st_size > _MOST_BYTES_A_CHARACTER * MAX_CHARACTERS:
            raise L2AError(
                f"{file} is over the limit of {MAX_CHARACTERS:,} characters. In a folder, each file"
                " is one text."
            )
        place, text = file.relative_to(folder), TextFile(file).read().replace("\r\n", "\n")
        record: Record = {"text": text.strip(), "file": place.as_posix()}
        if len(place.parts) > 1:
            record["label"] = None if place.parts[0].lower() in _NO_CLASS else place.parts[0]
        yield record


def _entries(folder: Path) -> list[Path]:
    return sorted(entry for entry in folder.iterdir() if _is_visible(Path(entry.name)))


def _is_visible(path: Path) -> bool:
    return not any(part[0] == "." or part.lower() in _SYSTEM_FILES for part in path.parts)


def _is_text(file: Path) -> bool:
    """Collections of mail also have names such as 0001.7c53336b, with no true ending."""
    kind = mimetypes.types_map.get(suffix := file.suffix.lower(), "text/")
    return kind.startswith(("text/", "message/")) and suffix not in _TABLE_ENDINGS
