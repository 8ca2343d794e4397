"""Matching the teacher's layers and tokens to the student's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from l2a.data.rows import MAX_CHARACTERS
from l2a.errors import L2AError
from l2a.models.network import Network

Offsets = Sequence[tuple[int, int]]


def map_layers(student_depth: int, teacher_depth: int, chosen: Sequence[int] | None) -> list[int]:
    """The teacher layer, from 1, for each student layer: evenly spaced, and last to last."""
    if not chosen:
        return [-(-layer * teacher_depth // student_depth) for layer in range(1, student_depth + 1)]
    if len(chosen) != student_depth or max(chosen) > teacher_depth:
        raise L2AError(
            f"losses.teacher_layers needs {student_depth} numbers from 1 to {teacher_depth}, one"
            f" for each student layer; found {list(chosen)}."
        )
    return list(chosen)


@dataclass(frozen=True)
class Units:
    """One tokenizer's view of the stretches of a text on which two tokenizers agree."""

    #: Units by tokens, 1 where the token lies in the unit.
    members: Tensor

    def average(self, values: Tensor) -> Tensor:
        """Average the second-last dimension, from tokens to units."""
        members = self.members.to(values)
        return members / members.sum(dim=1, keepdim=True) @ values

    def attention(self, maps: Tensor) -> Tensor:
        """Attention between units: averaged over a unit's queries and summed over its keys."""
        return self.average(maps) @ self.members.to(maps).T


def align(texts: Sequence[str], student: Network, teacher: Network) -> list[tuple[Units, Units]]:
    """The student's and the teacher's units for each text."""
    ours, theirs = (network.tokenize(texts).encodings for network in (student, teacher))
    return [shared_units(*map(_offsets, both)) for both in zip(ours, theirs, strict=True)]


def _offsets(encoding: Any) -> Offsets:
    """A pair's second text counts its characters from 0 again, and is moved past the first."""
    tokens = zip(encoding.offsets, encoding.sequence_ids, strict=True)
    return [(a + MAX_CHARACTERS, b + MAX_CHARACTERS) if own else (a, b) for (a, b), own in tokens]


def shared_units(ours: Offsets, theirs: Offsets) -> tuple[Units, Units]:
    """Join tokens whose characters overlap. The special tokens at the ends are two more units."""
    spans = sorted(
        (start, end, side, token)
        for side, offsets in enumerate((ours, theirs))
        for token, (start, end) in enumerate(offsets)
        if end > start
    )
    groups: list[tuple[list[int], list[int]]] = []
    reach = 0
    for start, end, side, token in spans:
        if start >= reach:
            groups.append(([], []))
        groups[-1][side].append(token)
        reach = max(reach, end)
    for ends in ((0, 0), (len(ours) - 1, len(theirs) - 1)):
        if ours[ends[0]][1] == theirs[ends[1]][1] == 0:
            groups.append(([ends[0]], [ends[1]]))
    # What only one side read, such as text past its window, has nothing to be compared with.
    groups = [group for group in groups if all(group)]
    return _units([g[0] for g in groups], len(ours)), _units([g[1] for g in groups], len(theirs))


def _units(groups: list[list[int]], tokens: int) -> Units:
    members = torch.zeros(len(groups), tokens)
    rows = [row for row, group in enumerate(groups) for _ in group]
    members[rows, [token for group in groups for token in group]] = 1
    return Units(members)
