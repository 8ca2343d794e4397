"""Nested state in one safetensors file: the arrays as they are, and all else as JSON."""

import json
import zlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from l2a.data.records import Row
from l2a.environment.candidates import Candidate, Kind
from l2a.environment.episode import Position
from l2a.environment.mixing import Yields
from l2a.environment.rounds import Outcome
from l2a.files import atomic

# A file can name these and nothing else, so reading one runs no code of its choosing.
_RECORDS: dict[str, Any] = {k.__name__: k for k in (Row, Candidate, Position, Yields, Outcome)}
_GROUPS: dict[str, Any] = {k.__name__: k for k in (list, tuple, set, frozenset)}
_GROUPS |= {
    "Kind": Kind._make,
    "dict": dict,
    "OrderedDict": dict,
    "Counter": lambda pairs: Counter(dict(pairs)),
}
_TREE = "tree"


class DamagedError(Exception):
    """The file is not as it was written."""


def write_state(path: Path, state: Any, details: Mapping[str, str]) -> str:
    """Write the file whole or not at all, and return its checksum."""
    tensors, records, places = dict[str, Tensor](), list[Any](), dict[int, int]()

    def packed(value: Any) -> Any:
        kind = type(value).__name__
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, Tensor | np.ndarray):
            copy = value.detach() if isinstance(value, Tensor) else torch.tensor(value)
            name = str(len(tensors))
            tensors[name] = copy.to("cpu", copy=True, memory_format=torch.contiguous_format)
            return ["tensor" if isinstance(value, Tensor) else "array", name]
        if kind in _RECORDS:
            # A row is the parent of many candidates, and each of those is offered many times.
            if id(value) not in places:
                records.append([kind, [packed(getattr(value, f.name)) for f in fields(value)]])
                places[id(value)] = len(records) - 1
            return ["record", places[id(value)]]
        assert kind in _GROUPS, kind
        return [kind, [*map(packed, value.items() if isinstance(value, dict) else value)]]

    tree = json.dumps([packed(state), records]).encode()
    tensors[_TREE] = torch.frombuffer(bytearray(tree), dtype=torch.uint8)
    checksum = _checksum(tensors)
    with atomic(path) as partial:
        save_file(tensors, partial, {**details, "checksum": checksum})
    return checksum


def read_details(path: Path) -> dict[str, str]:
    """The details that the file was written with, and its `checksum`."""
    try:
        with safe_open(path, "pt") as file:
            return dict(file.metadata() or {})
    except SafetensorError:
        raise DamagedError from None


def read_state(path: Path) -> Any:
    with safe_open(path, "pt") as file:
        # Copied, so that nothing stays mapped to a file that is soon replaced.
        tensors = {name: file.get_tensor(name).clone() for name in list(file.keys())}
    if _checksum(tensors) != read_details(path).get("checksum"):
        raise DamagedError
    tree, stored = json.loads(tensors[_TREE].numpy().tobytes())
    records = list[Any]()

    def unpacked(value: Any) -> Any:
        if not isinstance(value, list):
            return value
        kind, content = value
        if kind in ("tensor", "array"):
            return tensors[content] if kind == "tensor" else tensors[content].numpy()
        return records[content] if kind == "record" else _GROUPS[kind](map(unpacked, content))

    for kind, values in stored:
        records.append(_RECORDS[kind](*map(unpacked, values)))
    return unpacked(tree)


def _checksum(tensors: Mapping[str, Tensor]) -> str:
    total = 0
    for name, tensor in sorted(tensors.items()):
        total = zlib.crc32(f"{name} {tensor.dtype} {tuple(tensor.shape)}".encode(), total)
        total = zlib.crc32(tensor.reshape(-1).view(torch.uint8).numpy().data, total)
    return f"{total:08x}"
