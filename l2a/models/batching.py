"""Batches with next to no padding: sorted by length, and packed where the lengths differ."""

from bisect import bisect_left, insort
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from l2a.models.device import Device
from l2a.models.grouping import MOST_PADDING, length_groups
from l2a.models.loading import first_position
from l2a.sharing import processes

# The widths of a row that are tried, in lengths of the longest sequence.
_WIDTHS = [1.12**step for step in range(8)]
# These take a mask for each pair of tokens, and positions that start again within a row.
_PACKABLE = {"albert", "bert", "distilbert", "electra", "mpnet", "roberta", "xlm-roberta"}
_UNSEEN = -1e9


class Place(NamedTuple):
    """Where the sequence with this index lies in a sheet."""

    sequence: int
    row: int
    start: int
    stop: int


@dataclass(frozen=True)
class Sheet:
    """The sequences of one call to a model. A row may hold several, which do not see each other."""

    places: list[Place]
    ids: Tensor
    #: For each token its index in `places`, and for padding the next number.
    owners: Tensor
    #: None if each row holds one sequence.
    positions: Tensor | None
    #: For pairs that are read together, which text each token belongs to.
    segments: Tensor | None = None

    def inputs(self, device: torch.device, dtype: torch.dtype) -> dict[str, Tensor]:
        ids, owners = self.ids.to(device), self.owners.to(device)
        if self.positions is None:
            return {"input_ids": ids, "attention_mask": (owners < len(self.places)).long()}
        apart = owners[:, None, :, None] != owners[:, None, None, :]
        mask = (apart * _UNSEEN).to(dtype)
        return {"input_ids": ids, "attention_mask": mask, "position_ids": self.positions.to(device)}

    def sums(self, states: Tensor) -> Tensor:
        """The sum of each sequence's token states."""
        totals = states.new_zeros(len(self.places) + 1, states.shape[-1], dtype=torch.float32)
        owners = self.owners.to(states.device).flatten()
        return totals.index_add(0, owners, states.flatten(0, 1).float())[:-1]


def lay_out(
    sequences: Sequence[Sequence[int]], model: Any, pad_id: int, device: Device, *, pack: bool
) -> list[Sheet]:
    """Sheets for all the sequences. `pack` allows several in a row, if the model can take that."""
    lengths, most = [len(sequence) for sequence in sequences], device.most_tokens(model.config)
    if device.torch.type != "cpu" and not torch.is_grad_enabled():
        # An accelerator's sheet could take all the work from the other processes.
        most = min(most, sum(lengths) // processes() + max(lengths, default=0))
    pack = pack and model.config.model_type in _PACKABLE
    sheets = []
    for group in length_groups(lengths, most, packed=pack):
        padding = len(group) * lengths[group[0]] - sum(lengths[index] for index in group)
        uneven = padding > MOST_PADDING * len(group) * lengths[group[0]]
        if pack and uneven:
            places = _packed(group, lengths, model.config.hidden_size)
        else:
            places = _one_a_row(group, lengths)
        sheets.append(_sheet(places, sequences, pad_id, first_position(model)))
    return sheets


def with_segments(sheet: Sheet, of_sequences: Sequence[Sequence[int]]) -> Sheet:
    segments = np.zeros(sheet.ids.shape, np.int64)
    for index, row, start, stop in sheet.places:
        segments[row, start:stop] = of_sequences[index]
    return replace(sheet, segments=torch.from_numpy(segments))


def _one_a_row(group: list[int], lengths: Sequence[int]) -> list[Place]:
    return [Place(index, row, 0, lengths[index]) for row, index in enumerate(group)]


def _packed(group: list[int], lengths: Sequence[int], hidden_size: int) -> list[Place]:
    """Of several widths the cheapest: wider rows fill more evenly, and cost more attention."""

    def cost(places: list[Place]) -> int:
        rows, width = _shape(places)
        return rows * width * (hidden_size + width)

    return min((_best_fit(group, lengths, round(lengths[group[0]] * w)) for w in _WIDTHS), key=cost)


def _best_fit(group: list[int], lengths: Sequence[int], width: int) -> list[Place]:
    """Each sequence, longest first, joins the fullest row that has room for it."""
    places, rooms = [], list[tuple[int, int]]()
    for index in group:
        at = bisect_left(rooms, (lengths[index], 0))
        room, row = rooms.pop(at) if at < len(rooms) else (width, at)
        insort(rooms, (room - lengths[index], row))
        places.append(Place(index, row, width - room, width - room + lengths[index]))
    return places


def _shape(places: list[Place]) -> tuple[int, int]:
    return max(place.row for place in places) + 1, max(place.stop for place in places)


def _sheet(
    places: list[Place], sequences: Sequence[Sequence[int]], pad_id: int, first: int
) -> Sheet:
    shape = _shape(places)
    ids, owners, positions = (np.full(shape, fill) for fill in (pad_id, len(places), first))
    for owner, (index, row, start, stop) in enumerate(places):
        ids[row, start:stop], owners[row, start:stop] = sequences[index], owner
        positions[row, start:stop] += np.arange(stop - start)
    shared = torch.from_numpy(positions) if shape[0] < len(places) else None
    return Sheet(places, torch.from_numpy(ids), torch.from_numpy(owners), shared)


def padded_sheet(sequences: Sequence[Sequence[int]], pad_id: int) -> Sheet:
    """One row for each sequence, in their order and padded on the right."""
    places = _one_a_row(list(range(len(sequences))), [len(sequence) for sequence in sequences])
    return _sheet(places, sequences, pad_id, 0)


def pad(sequences: Sequence[Sequence[int]], pad_id: int, device: torch.device) -> dict[str, Tensor]:
    """The same as a model's inputs."""
    return padded_sheet(sequences, pad_id).inputs(device, torch.float32)
