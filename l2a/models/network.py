"""A model that turns texts into embeddings and logits, whatever its architecture."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from l2a.models.batching import Sheet, lay_out
from l2a.models.device import Device
from l2a.models.loading import place, quiet, window_of

_TEXTS_AT_ONCE = 4096


@dataclass
class Outputs:
    """A row for each text. `states` and `attentions` hold a tensor for each, where asked for."""

    logits: Tensor
    embeddings: Tensor
    #: Layers by tokens by width, starting with the embedding layer.
    states: list[Tensor] = field(default_factory=list)
    #: Layers by tokens by tokens, averaged over the heads.
    attentions: list[Tensor] = field(default_factory=list)


class Network(nn.Module, ABC):
    """A transformer, its tokenizer and a linear head."""

    #: Whether it can pool texts that share a row.
    packs = False

    def __init__(
        self, model: Any, tokenizer: Any, head: nn.Linear, device: Device, max_length: int | None
    ) -> None:
        super().__init__()
        self.model, self.tokenizer, self.head, self.device = model, tokenizer, head, device
        self.window = window_of(model, tokenizer)
        self._most_tokens = device.most_tokens(model.config)
        self.max_length = min(max_length or self.window, self.window)
        place(model, device)
        self.to(device.torch).eval()

    @property
    def size(self) -> int:
        return sum(parameter.numel() for parameter in self.parameters())

    @property
    def body_weights(self) -> list[nn.Parameter]:
        """The weights below the head that training changes."""
        return [weight for weight in self.model.parameters() if weight.requires_grad]

    def clone(self) -> Self:
        """A copy with its own weights."""
        return copy.deepcopy(self, {id(self.tokenizer): self.tokenizer})

    def tokenize(self, texts: Sequence[str], **options: Any) -> Any:
        options = {"truncation": True, "max_length": self.max_length, **options}
        return self.tokenizer(list(texts), return_attention_mask=False, **options)

    def expose_attention(self) -> None:
        """Switch to the attention that returns its maps."""
        with quiet():
            self.model.set_attn_implementation("eager")

    def forward(
        self,
        texts: Sequence[str],
        *,
        states: bool = False,
        attentions: bool = False,
        exact: bool = False,
        max_length: int | None = None,
    ) -> Outputs:
        """Run the texts in as few calls as fit. `exact` turns mixed precision off."""
        ids = self.tokenize(texts, max_length=max_length or self.max_length)["input_ids"]
        sheets = lay_out(ids, self.model, self.tokenizer.pad_token_id, self.device, pack=self.packs)
        run = self._run
        if torch.is_grad_enabled() and sum(map(len, ids)) > self._most_tokens:
            # So large a batch recomputes its activations instead of holding them all.
            run = partial(checkpoint, self._run, use_reentrant=False)
        pooled, all_states, all_maps = [], {}, {}
        with self.device.autocast(exact=exact):
            for sheet in sheets:
                embeddings, layers, maps = run(sheet, states, attentions)
                pooled.append(embeddings)
                for index, row, start, stop in sheet.places:
                    if layers is not None:
                        all_states[index] = layers[row, :, start:stop]
                    if maps is not None:
                        all_maps[index] = maps[row, :, start:stop, start:stop]
        order = torch.tensor([p.sequence for sheet in sheets for p in sheet.places]).argsort()
        embeddings = torch.cat(pooled)[order].to(self.head.weight.dtype)
        return Outputs(
            self.head(embeddings),
            embeddings,
            [all_states[i] for i in sorted(all_states)],
            [all_maps[i] for i in sorted(all_maps)],
        )

    def infer(self, texts: Sequence[str], **options: Any) -> Outputs:
        """Logits and embeddings for any number of texts, with no gradients."""
        with torch.inference_mode():
            parts = [
                self(texts[start : start + _TEXTS_AT_ONCE], **options)
                for start in range(0, len(texts), _TEXTS_AT_ONCE)
            ]
        # Joined outside the block, so that the results can enter a loss.
        return Outputs(
            torch.cat([p.logits for p in parts]), torch.cat([p.embeddings for p in parts])
        )

    def final_logits(self, texts: Sequence[str]) -> Tensor:
        """Logits as a saved model gives them: in float32, from as much text as the model reads."""
        return self.infer(texts, exact=True, max_length=self.window).logits

    def _run(
        self, sheet: Sheet, states: bool, attentions: bool
    ) -> tuple[Tensor, Tensor | None, Tensor | None]:
        inputs = sheet.inputs(self.device.torch, torch.float32)
        output = self.model(**inputs, output_hidden_states=states, output_attentions=attentions)
        layers, maps = output.get("hidden_states"), output.get("attentions")
        return (
            self._embed(output, sheet),
            torch.stack(layers, dim=1).float() if layers else None,
            torch.stack([m.float().mean(dim=1) for m in maps], dim=1) if maps else None,
        )

    @abstractmethod
    def _embed(self, output: Any, sheet: Sheet) -> Tensor:
        """The head's input for each text."""


class MeanPooled(Network):
    """A bare encoder whose token states are averaged, centred and brought to length 1."""

    packs = True

    def _embed(self, output: Any, sheet: Sheet) -> Tensor:
        total = sheet.sums(output.last_hidden_state)
        return functional.normalize(total - total.mean(dim=-1, keepdim=True), dim=-1)


class StockClassifier(Network):
    """A transformers sequence classifier, whose last linear layer serves as the head."""

    def __init__(self, model: Any, tokenizer: Any, device: Device, max_length: int | None) -> None:
        name, head = [(n, m) for n, m in model.named_modules() if isinstance(m, nn.Linear)][-1]
        model.set_submodule(name, nn.Identity())
        super().__init__(model, tokenizer, head, device, max_length)
        self.head_name: str = name

    def _embed(self, output: Any, sheet: Sheet) -> Tensor:
        embeddings: Tensor = output.logits
        return embeddings
