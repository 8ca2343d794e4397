"""Changing what happens inside a network for one pass: shifted, mixed or noisy states."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from l2a.errors import L2AError
from l2a.models.batching import Sheet, padded_sheet
from l2a.models.network import Around, Network

_SAMPLED_WORDS = 2000


def with_words(network: Network, change: Callable[[Sheet, Tensor], Tensor]) -> Around:
    """A pass in which `change` replaces the word embeddings of each sheet."""
    table = network.model.get_input_embeddings()
    return lambda sheet: table.register_forward_hook(lambda _m, _i, out: change(sheet, out))


def with_dropout(network: Network, enabled: bool = True) -> Around:
    """A pass with or without dropout, whatever the recipe says."""

    @contextmanager
    def around(_: Sheet) -> Iterator[None]:
        before = network.model.training
        network.model.train(enabled)
        try:
            yield
        finally:
            network.model.train(before)

    return around


class Shift:
    """An offset to the word embeddings of one list of texts. It starts at 0, or at random."""

    def __init__(self, network: Network, random_length: float = 0.0) -> None:
        table = network.model.get_input_embeddings().weight.detach()
        self._unit = table[:: max(1, len(table) // _SAMPLED_WORDS)].norm(dim=1).mean()
        self._random_length = random_length
        self._offsets: dict[int, tuple[Sheet, Tensor]] = {}
        self.around, self._calm = with_words(network, self._add), with_dropout(network, False)

    @contextmanager
    def without_dropout(self, sheet: Sheet) -> Iterator[None]:
        with self.around(sheet), self._calm(sheet):
            yield

    @property
    def offsets(self) -> list[Tensor]:
        return [offset for _, offset in self._offsets.values()]

    def turn(self, directions: Sequence[Tensor], length: float) -> None:
        """Give each text's offset this direction, and this length in mean word lengths."""
        for (key, (sheet, _)), direction in zip(self._offsets.items(), directions, strict=True):
            self._offsets[key] = sheet, self._scaled(sheet, direction, length)

    def _add(self, sheet: Sheet, words: Tensor) -> Tensor:
        if (key := sheet.places[0].sequence) not in self._offsets:
            start = torch.zeros_like(words)
            if self._random_length:
                start = self._scaled(sheet, torch.randn_like(words), self._random_length)
            self._offsets[key] = sheet, start.requires_grad_()
        return words + self._offsets[key][1]

    def _scaled(self, sheet: Sheet, direction: Tensor, length: float) -> Tensor:
        norms = sheet.sums(direction.square()).sum(dim=1).sqrt().clamp(min=1e-20)
        factors = torch.cat([length * self._unit / norms, norms.new_zeros(1)])
        return direction * factors[sheet.owners.to(factors.device), None]


def layers_of(network: Network) -> nn.ModuleList:
    depth = network.model.config.num_hidden_layers
    for module in network.model.modules():
        if isinstance(module, nn.ModuleList) and len(module) == depth:
            return module
    raise L2AError(
        f"{network.model.name_or_path} has no separate layers at which to mix texts. Choose"
        " sentence-mixup, or another model."
    )


def mixed_logits(
    network: Network, texts: Sequence[str], partners: Tensor, share: float, layer: int
) -> Tensor:
    """Logits where, after `layer` layers, each text is `share` its own and else its partner's."""
    if layer == network.model.config.num_hidden_layers:
        return network.classify(blend(network(texts).embeddings, partners, share))
    sheet = padded_sheet(network.tokenize(texts)["input_ids"], network.tokenizer.pad_token_id)
    layers = layers_of(network)

    def widen(value: Any) -> Any:
        """From the mixing on, a row attends as far as the longer of its two texts reaches."""
        is_mask = isinstance(value, Tensor) and value.dim() == 4 and len(value) == len(texts)
        return torch.maximum(value, value[partners]) if is_mask else value

    def hook(module: nn.Module, args: Any, named: dict[str, Any]) -> Any:
        args, named = list(map(widen, args)), {key: widen(value) for key, value in named.items()}
        if module is layers[layer]:
            args[0] = blend(args[0], partners, share)
        return tuple(args), named

    handles = [one.register_forward_pre_hook(hook, with_kwargs=True) for one in layers[layer:]]
    try:
        with network.device.autocast():
            output = network.model(**sheet.inputs(network.device.torch, torch.float32))
    finally:
        for handle in handles:
            handle.remove()
    real = sheet.owners < len(texts)
    owners = torch.where(real | real[partners.cpu()], torch.arange(len(texts))[:, None], len(texts))
    return network.classify(network.embed(output, replace(sheet, owners=owners)).float())


def blend(values: Tensor, partners: Tensor, share: float) -> Tensor:
    return share * values + (1 - share) * values[partners]


@contextmanager
def swapped(weights: Sequence[Tensor], values: Sequence[Tensor]) -> Iterator[None]:
    """Inside the block, the weights have these values. Afterwards they are exactly as before."""
    originals = [weight.data for weight in weights]
    for weight, value in zip(weights, values, strict=True):
        weight.data = value
    try:
        yield
    finally:
        for weight, original in zip(weights, originals, strict=True):
            weight.data = original
