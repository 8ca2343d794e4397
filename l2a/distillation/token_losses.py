"""Losses on token states and attention maps, for which the teacher runs at every step."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn

from l2a.distillation.alignment import Units, align, map_layers
from l2a.distillation.batch import Anchors, Batch
from l2a.distillation.losses import Loss, ridge
from l2a.errors import L2AError
from l2a.models.network import Network, Outputs
from l2a.models.teacher import Teacher


class TokenView:
    """The teacher's inner workings on the latest batch, which both losses share."""

    def __init__(
        self, student: Network, teacher: Teacher, layers: Sequence[int] | None, attentions: bool
    ) -> None:
        self.student, self.teacher, self.attentions = student, teacher, attentions
        shapes = [_probe(net, attentions) for net in (student, teacher.network)]
        (self.depth, self.student_width), (teacher_depth, self.teacher_width) = shapes
        self.layers = map_layers(self.depth, teacher_depth, layers)
        self._latest: tuple[list[str], Outputs, list[tuple[Units, Units]]] | None = None

    def of(self, texts: list[str]) -> tuple[Outputs, list[tuple[Units, Units]]]:
        if self._latest is None or self._latest[0] != texts:
            outputs = self.teacher.look(texts, states=True, attentions=self.attentions)
            self._latest = (texts, outputs, align(texts, self.student, self.teacher.network))
        return self._latest[1:]


class HiddenLoss(Loss):
    """The squared distance from the teacher's token states, through a projection for each layer."""

    needs_states = True

    def __init__(self, view: TokenView) -> None:
        super().__init__()
        self.view = view
        shape = (view.depth + 1, view.student_width, view.teacher_width)
        self.projections = nn.Parameter(torch.zeros(shape))

    def start(self, outputs: Outputs, batch: Batch) -> None:
        ours, theirs = (
            torch.cat(side, dim=1) for side in zip(*self._pairs(outputs, batch), strict=True)
        )
        self.projections.data.copy_(torch.stack(list(map(ridge, ours, theirs, strict=True))))

    def forward(self, outputs: Outputs, batch: Batch, anchors: Anchors | None) -> Tensor:
        ours, theirs = zip(*self._pairs(outputs, batch), strict=True)
        errors = torch.cat(ours, dim=1) @ self.projections - torch.cat(theirs, dim=1)
        by_text = errors.square().mean(dim=(0, 2)).split([states.shape[1] for states in ours])
        return torch.stack([units.mean() for units in by_text])

    def _pairs(self, outputs: Outputs, batch: Batch) -> Iterator[tuple[Tensor, Tensor]]:
        teacher, units = self.view.of(batch.texts)
        for ours, theirs, (left, right) in zip(outputs.states, teacher.states, units, strict=True):
            yield left.average(ours), right.average(theirs[[0, *self.view.layers]])


class AttentionLoss(Loss):
    """The squared distance from the teacher's attention maps.

    Maps are averaged over the heads, since those of two pretrained models do not correspond.
    """

    needs_attentions = True

    def __init__(self, view: TokenView) -> None:
        super().__init__()
        self.view = view

    def forward(self, outputs: Outputs, batch: Batch, anchors: Anchors | None) -> Tensor:
        teacher, units = self.view.of(batch.texts)
        layers = [layer - 1 for layer in self.view.layers]
        errors = (
            left.attention(ours) - right.attention(theirs[layers])
            for ours, theirs, (left, right) in zip(
                outputs.attentions, teacher.attentions, units, strict=True
            )
        )
        # Summed over the keys, so that the term does not fade as texts grow.
        return torch.stack([error.square().sum(dim=-1).mean() for error in errors])


def _probe(network: Network, attentions: bool) -> tuple[int, int]:
    """A network's depth and width, once it has shown that it gives what the losses need."""
    name, text = network.model.name_or_path, ["a short probe"]
    if not network.tokenizer.is_fast:
        raise L2AError(
            f"The tokenizer of {name} gives no character offsets. Set losses.hidden and"
            " losses.attention to 0."
        )
    if network.reads == "apart":
        raise L2AError(
            "losses.hidden and losses.attention need both models to read a pair together. Set"
            " teacher.pairs and student.pairs to together, or those losses to 0."
        )
    if attentions:
        network.expose_attention()
    tokens = len(network.tokenize(text)["input_ids"][0])
    try:
        with torch.no_grad():
            outputs = network(text, states=True, attentions=attentions)
    except RuntimeError, AttributeError:
        outputs = None
    if not (outputs and outputs.states and outputs.states[0].shape[1] == tokens):
        raise L2AError(
            f"{name} gives no token states of one shape for all layers. Set losses.hidden and"
            " losses.attention to 0."
        )
    layers, _, width = outputs.states[0].shape
    if attentions and [m.shape for m in outputs.attentions] != [(layers - 1, tokens, tokens)]:
        raise L2AError(f"{name} gives no attention maps. Set losses.attention to 0.")
    return layers - 1, width
