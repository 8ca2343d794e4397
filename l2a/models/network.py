"""A model that turns texts into embeddings and logits, whatever its architecture."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from l2a.data.records import BETWEEN_SIDES, sides
from l2a.models import ragged
from l2a.models.batching import Sheet, lay_out, with_segments
from l2a.models.device import Device
from l2a.models.grouping import chunks
from l2a.models.loading import place, use_attention, window_of
from l2a.models.products import fast_products
from l2a.models.windows import Windows
from l2a.sharing import Shared
from l2a.tasks.answers import Answers

#: Entered around each call to the model, also when the backward pass repeats one.
Around = Callable[[Sheet], AbstractContextManager[Any]]


@dataclass
class Outputs:
    """A row for each text. `states` and `attentions` hold a tensor for each, where asked for."""

    logits: Tensor
    embeddings: Tensor
    #: Layers by tokens by width, starting with the embedding layer.
    states: list[Tensor] = field(default_factory=list)
    #: Layers by tokens by tokens, averaged over the heads.
    attentions: list[Tensor] = field(default_factory=list)


class SheetResult(NamedTuple):
    """Embeddings by place, and the rest by row of the sheet."""

    embeddings: Tensor
    states: Tensor | None
    attentions: Tensor | None
    token_logits: Tensor | None


class Plan(NamedTuple):
    """The calls that some texts take, and for a tagger where its words lie in them."""

    sheets: list[Sheet]
    windows: Windows | None = None


class Network(nn.Module, ABC):
    """A transformer, its tokenizer and a linear head."""

    #: Whether it can pool texts that share a row.
    packs = False
    #: A `text` or pair as a whole, its `words`, or the sides of a pair `apart`.
    reads = "text"

    def __init__(
        self, model: Any, tokenizer: Any, head: nn.Linear, device: Device, max_length: int | None
    ) -> None:
        super().__init__()
        self.model, self.tokenizer, self.head, self.device = model, tokenizer, head, device
        self.window = window_of(model, tokenizer)
        self.max_length = min(max_length or self.window, self.window)
        place(model, device)
        self.to(device.torch).eval()

    @property
    def size(self) -> int:
        return sum(parameter.numel() for parameter in self.parameters())

    @property
    def width(self) -> int:
        """Of an embedding."""
        return self.head.in_features

    @property
    def body_weights(self) -> list[nn.Parameter]:
        """The weights below the head that training changes."""
        return [weight for weight in self.model.parameters() if weight.requires_grad]

    def clone(self) -> Self:
        """A copy with its own weights."""
        return copy.deepcopy(self, {id(self.tokenizer): self.tokenizer})

    def tokenize(self, texts: Sequence[str], **options: Any) -> Any:
        options = {"truncation": True, "max_length": self.max_length, **options}
        inputs = [tuple(sides(text)) for text in texts] if _are_pairs(texts) else list(texts)
        return self.tokenizer(inputs, return_attention_mask=False, **options)

    def count_cut(self, texts: Sequence[str], window: int) -> int:
        """How many of the texts it does not read to their end in a window of this size."""
        encoded = self.tokenize(texts, max_length=window + 1)
        return sum(len(ids) > window for ids in encoded["input_ids"])

    def divide_logits(self, temperature: float) -> None:
        for parameter in self.head.parameters():
            parameter.data /= temperature

    def expose_attention(self) -> None:
        """Switch to the attention that returns its maps."""
        use_attention(self.model, "eager")

    def forward(
        self,
        texts: Sequence[str],
        *,
        states: bool = False,
        attentions: bool = False,
        exact: bool = False,
        max_length: int | None = None,
        around: Around = nullcontext,
    ) -> Outputs:
        """Run the texts in as few calls as fit. `exact` turns mixed precision off."""
        plan, run = self.plan(texts, max_length), self.run
        sheets = plan.sheets
        tokens = sum(p.stop - p.start for sheet in sheets for p in sheet.places)
        if torch.is_grad_enabled() and tokens > self.device.most_held(self.model.config):
            # So large a batch recomputes its activations instead of holding them all.
            run = partial(checkpoint, self.run, use_reentrant=False)
        with self.device.autocast(exact=exact):
            return self.gather(plan, [run(sheet, states, attentions, around) for sheet in sheets])

    def plan(self, texts: Sequence[str], max_length: int | None = None) -> Plan:
        encoded = self.tokenize(texts, max_length=max_length or self.max_length)
        sheets = self.lay_out(encoded["input_ids"])
        if self.marks_sides and _are_pairs(texts):
            sheets = [with_segments(sheet, encoded["token_type_ids"]) for sheet in sheets]
        return Plan(sheets)

    def lay_out(self, ids: Sequence[Sequence[int]]) -> list[Sheet]:
        return lay_out(ids, self.model, self.tokenizer.pad_token_id, self.device, pack=self.packs)

    def gather(self, plan: Plan, results: Sequence[SheetResult]) -> Outputs:
        """What `run` gave for each sheet, in the order of the texts."""
        sheets, states, maps = plan.sheets, {}, {}
        for sheet, result in zip(sheets, results, strict=True):
            for index, row, start, stop in sheet.places:
                if result.states is not None:
                    states[index] = result.states[row, :, start:stop]
                if result.attentions is not None:
                    maps[index] = result.attentions[row, :, start:stop, start:stop]
        order = torch.tensor([p.sequence for sheet in sheets for p in sheet.places]).argsort()
        embeddings = torch.cat([result.embeddings for result in results])[order].float()
        # Sides that were read apart follow each other, and make one embedding.
        embeddings = embeddings.view(-1, self.width)
        in_order = ([found[index] for index in sorted(found)] for found in (states, maps))
        return Outputs(self.classify(embeddings), embeddings, *in_order)

    def classify(self, embeddings: Tensor) -> Tensor:
        with self.device.autocast(exact=True):
            logits: Tensor = self.head(self.head_inputs(embeddings))
        return logits

    def head_inputs(self, embeddings: Tensor) -> Tensor:
        return embeddings

    def infer(self, texts: Sequence[str], **options: Any) -> Outputs:
        """Logits and embeddings for any number of texts, with no gradients."""
        return _in_parts(partial(self, **options), texts)

    def labels(self, texts: Sequence[str], task: Answers) -> list[str]:
        """What it predicts for any number of texts."""
        parts = (task.decode(self.infer(part).logits) for part in chunks(texts, len))
        return [label for part in parts for label in part]

    def final_logits(self, texts: Sequence[str]) -> Tensor:
        """Logits as a saved model gives them: in float32, from as much text as the model reads."""
        return self.infer(texts, exact=True, max_length=self.window).logits

    def run(
        self,
        sheet: Sheet,
        states: bool = False,
        attentions: bool = False,
        around: Around = nullcontext,
    ) -> SheetResult:
        """One call to the model."""
        inputs = sheet.inputs(self.device.torch, torch.float32)
        if sheet.segments is not None:
            inputs["token_type_ids"] = sheet.segments.to(self.device.torch)
        with around(sheet), fast_products(inputs["input_ids"]):
            output = self.model(**inputs, output_hidden_states=states, output_attentions=attentions)
        layers, maps = output.get("hidden_states"), output.get("attentions")
        return SheetResult(
            self.embed(output, sheet),
            torch.stack(layers, dim=1).float() if layers else None,
            torch.stack([m.float().mean(dim=1) for m in maps], dim=1) if maps else None,
            self.token_logits(output),
        )

    @property
    def marks_sides(self) -> bool:
        """Whether the model is told which text of a pair a token belongs to, as in pipelines."""
        given = "token_type_ids" in self.tokenizer.model_input_names
        return given and getattr(self.model.config, "type_vocab_size", 0) > 1

    def token_logits(self, output: Any) -> Tensor | None:
        return None

    @abstractmethod
    def embed(self, output: Any, sheet: Sheet) -> Tensor:
        """The embedding of each sequence."""


class MeanPooled(Network):
    """A bare encoder whose token states are averaged, centred and brought to length 1."""

    packs = True

    @staticmethod
    def head_width(hidden_size: int) -> int:
        return hidden_size

    def embed(self, output: Any, sheet: Sheet) -> Tensor:
        return self.from_sums(sheet.sums(output.last_hidden_state))

    @staticmethod
    def from_sums(total: Tensor) -> Tensor:
        return functional.normalize(total - total.mean(dim=-1, keepdim=True), dim=-1)


class StockClassifier(Network):
    """A transformers sequence classifier, whose last linear layer serves as the head."""

    def __init__(self, model: Any, tokenizer: Any, device: Device, max_length: int | None) -> None:
        name, head = dense_layers(model)[-1]
        model.set_submodule(name, nn.Identity())
        super().__init__(model, tokenizer, head, device, max_length)
        self.head_name: str = name

    def embed(self, output: Any, sheet: Sheet) -> Tensor:
        embeddings: Tensor = output.logits
        return embeddings


def dense_layers(classifier: Any) -> list[tuple[str, Any]]:
    """Named, in the order in which they run. Some classes declare their head before their body."""
    found = [(name, m) for name, m in classifier.named_modules() if isinstance(m, nn.Linear)]
    return sorted(found, key=lambda pair: pair[0].split(".")[0] != classifier.base_model_prefix)


class Finished:
    """A network that will not change again, so that all processes can share its work."""

    def __init__(self, network: Network) -> None:
        self._network, self._run = network, Shared(partial(_run_finished, network))

    def infer(self, texts: Sequence[str]) -> Outputs:
        return _in_parts(self._part, texts)

    def _part(self, texts: Sequence[str]) -> Outputs:
        plan = self._network.plan(texts)
        return self._network.gather(plan, self._run.map(plan.sheets))


def _run_finished(network: Network, sheet: Sheet) -> SheetResult:
    with torch.no_grad(), network.device.autocast():
        return network.run(sheet)


def _in_parts(run: Callable[[Sequence[str]], Outputs], texts: Sequence[str]) -> Outputs:
    with torch.no_grad():
        parts = [run(chunk) for chunk in chunks(texts, len)]
    logits = ragged.join([part.logits for part in parts])
    return Outputs(logits, torch.cat([part.embeddings for part in parts]))


def _are_pairs(texts: Sequence[str]) -> bool:
    return all(BETWEEN_SIDES in text for text in texts)
