"""The teacher: a trained network behind a cache, so that it sees each text once."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from l2a.config import Config
from l2a.data.records import label_key
from l2a.errors import L2AError, listing
from l2a.models import ragged
from l2a.models.device import Device
from l2a.models.grouping import chunks
from l2a.models.network import Finished, Network, Outputs
from l2a.models.storage import CRF_FILE, load_classifier
from l2a.progress import Stopwatch
from l2a.tasks import task_of_model
from l2a.tasks.task import Task


class Teacher:
    """Gives logits and pooled embeddings, and counts the texts that it had to run."""

    def __init__(self, network: Network | None, stopwatch: Stopwatch) -> None:
        self._network = network
        self.calls = 0
        self._stopwatch = stopwatch
        self._cache: dict[str, tuple[Tensor, Tensor]] = {}

    @cached_property
    def network(self) -> Network:
        assert self._network
        return self._network

    @property
    def width(self) -> int:
        return self.network.width

    def expect(self, texts: Sequence[str]) -> None:
        """Label texts that are needed soon: many at once run faster, and can be shared out."""
        self._fill(texts)

    def label(self, texts: Sequence[str]) -> Outputs:
        """Logits and embeddings, from the cache where it has them."""
        self._fill(texts)
        logits, embeddings = zip(*(self._cache[text] for text in texts), strict=True)
        return Outputs(ragged.stack(logits), torch.stack(embeddings))

    def state_dict(self) -> dict[str, Any]:
        """An output's last digits depend on its batch, so the cache cannot be made again."""
        logits, embeddings = zip(*self._cache.values(), strict=True)
        outputs = {"logits": logits, "embeddings": torch.stack(embeddings)}
        return {"calls": self.calls, "texts": list(self._cache), **outputs}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        device, self.calls = self.network.device.torch, state["calls"]
        logits = (one.to(device) for one in state["logits"])
        pairs = zip(logits, state["embeddings"].to(device), strict=True)
        self._cache = dict(zip(state["texts"], pairs, strict=True))

    def _fill(self, texts: Sequence[str]) -> None:
        for new in chunks([text for text in dict.fromkeys(texts) if text not in self._cache], len):
            outputs = self.look(new)
            pairs = zip(ragged.unstack(outputs.logits), outputs.embeddings, strict=True)
            self._cache.update(zip(new, pairs, strict=True))

    def look(
        self, texts: Sequence[str], *, states: bool = False, attentions: bool = False
    ) -> Outputs:
        """Run the texts past the cache, as token states and attention maps are too large for it."""
        self.calls += len(texts)
        with self._stopwatch.stage("labelling"), torch.no_grad():
            return self._run(texts, states=states, attentions=attentions)

    @cached_property
    def _finished(self) -> Finished:
        return Finished(self.network)

    def _run(self, texts: Sequence[str], **extras: bool) -> Outputs:
        if not any(extras.values()):
            return self._finished.infer(texts)
        outputs: Outputs = self.network(texts, **extras)
        return outputs


def load_tuned(config: Config, task: Task) -> Network:
    """The user's tuned model, with its outputs cut and ordered to match the task's by name."""
    name = config.teacher.model
    network, own = load_classifier(name, Device.from_config(config), config.data.max_length)
    if (kind := task_of_model(network.model.config)) != task.name:
        raise L2AError(
            f"The teacher {name} was tuned for {kind}, and the task is {task.name}. To train it on"
            " your labels, pass --set teacher.retrain=true."
        )
    check_reads_pairs(network, task.paired)
    if (own == task.labels and not config.teacher.label_map) or len(own) == 1:
        return network
    if task.by_word and (
        (Path(name) / CRF_FILE).is_file() or any(tag[:2] in ("S-", "E-", "U-", "L-") for tag in own)
    ):
        raise L2AError(
            f"The tags of the teacher {name} cannot be cut to yours: it has a CRF, or another"
            " scheme than IOB. To train it on your labels, pass --set teacher.retrain=true."
        )
    rows = _match_labels(name, task.labels, own, config.teacher.label_map)
    for key, parameter in list(network.head.named_parameters()):
        setattr(network.head, key, nn.Parameter(parameter[rows].detach()))
    network.head.out_features = len(rows)
    return network


def check_reads_pairs(network: Network, paired: bool) -> None:
    """Only a model that l2a saved says which it was tuned on."""
    reads = getattr(network.model.config, "l2a_reads", None)
    if reads and (reads in ("together", "apart")) != paired:
        name, kinds = network.model.name_or_path, ["single texts", "pairs of texts"]
        raise L2AError(
            f"The teacher {name} reads {kinds[not paired]}, and these are {kinds[paired]}."
        )


def _match_labels(
    name: str, labels: Sequence[str], own: Sequence[str], label_map: Mapping[str, str]
) -> list[int]:
    row_of = {label_key(label): row for row, label in enumerate(own)}
    # A classifier saved without names calls class 0 LABEL_0.
    row_of = {key.removeprefix("label_"): row for key, row in row_of.items()} | row_of
    wanted = [label_key(label_map.get(label, label)) for label in labels]
    if unknown := [label for label, key in zip(labels, wanted, strict=True) if key not in row_of]:
        raise L2AError(
            f"The tuned teacher {name} has the labels {listing(own)}, but not {listing(unknown)}."
            f' Match them with --set \'teacher.label_map={{"{unknown[0]}": "{own[0]}", ...}}\','
            " or train it on your labels with --set teacher.retrain=true."
        )
    rows = [row_of[key] for key in wanted]
    if len(set(rows)) < len(rows):
        raise L2AError("teacher.label_map gives two of your labels the same teacher label.")
    return rows
