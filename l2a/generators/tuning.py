"""Tuning a language model on the labelled rows."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from l2a import progress
from l2a.data.records import Row
from l2a.data.sampling import RowSampler
from l2a.errors import L2AError
from l2a.generators.protocol import Request
from l2a.models.adapters import adapted
from l2a.models.batching import pad
from l2a.models.device import Device
from l2a.models.loading import place

#: The target of a position that is not learnt.
IGNORED = -100
#: A row as token ids, and the token to predict at each position.
Lesson = Callable[[Row, np.random.Generator], tuple[list[int], list[int]]]
_RANK, _ROWS_A_STEP, _LEARNING_RATE = 16, 12, 1e-4


def labelled_examples(request: Request, name: str) -> list[Row]:
    if rows := [row for row in request.examples if row.group]:
        return rows
    raise L2AError(f"The generator {name!r} learns from classes, and no row has one.")


def continuation(prompt: list[int], text: list[int]) -> tuple[list[int], list[int]]:
    """A causal model's lesson: to write the text after the prompt."""
    return prompt + text[:-1], [IGNORED] * (len(prompt) - 1) + text


def tune(
    model: Any,
    device: Device,
    rows: Sequence[Row],
    lesson: Lesson,
    steps: int,
    rng: np.random.Generator,
    extra: Sequence[torch.nn.Parameter] = (),
) -> None:
    """Train low-rank changes and the `extra` weights of a float32 model.

    It ends in the device's fastest precision.
    """
    sampler = RowSampler(rows)
    model.requires_grad_(False)
    model.base_model.requires_grad_(True)
    model.get_input_embeddings().requires_grad_(False)
    with (
        adapted(model.base_model, device, _RANK, 0.25) as factor,
        progress.bar("Tuning a language model", steps) as advance,
        torch.enable_grad(),
    ):
        for weight in extra:
            weight.requires_grad_(True)
        weights = [weight for weight in model.parameters() if weight.requires_grad]
        optimiser = torch.optim.AdamW(weights, factor * _LEARNING_RATE, fused=True)
        for step in range(steps):
            optimiser.param_groups[0]["lr"] = factor * _LEARNING_RATE * (1 - step / steps)
            lessons = [lesson(row, rng) for row in sampler.draw(_ROWS_A_STEP, rng)]
            _loss(model, device, lessons).backward()
            torch.nn.utils.clip_grad_norm_(weights, 1.0)
            optimiser.step()
            optimiser.zero_grad()
            advance(1)
    place(model.requires_grad_(False), device, lowered=True)


def _loss(model: Any, device: Device, lessons: list[tuple[list[int], list[int]]]) -> Any:
    inputs, targets = zip(*lessons, strict=True)
    wanted = pad(targets, IGNORED, device.torch)["input_ids"]
    learnt = wanted != IGNORED

    def keep_learnt(_module: Any, _inputs: Any, output: Any) -> None:
        # The vocabulary head is the costliest layer.
        output["last_hidden_state"] = output["last_hidden_state"][learnt][None]

    with model.base_model.register_forward_hook(keep_learnt), device.autocast():
        logits = model(**pad(inputs, 0, device.torch)).logits[0]
    total = functional.cross_entropy(logits.float(), wanted[learnt], reduction="sum")
    return total / learnt.sum().clamp(min=1)
