"""Rewriting a mean-pooled network as a stock transformers classifier.

Stock classifiers read the first token, which starts far weaker than the mean of all tokens. One
added encoder layer with uniform attention copies that mean into the first token, so the saved
model needs no code of ours.
"""

import copy
from typing import Any

import torch
from torch import nn
from transformers import AutoModelForSequenceClassification

from l2a.models.loading import quiet
from l2a.models.network import MeanPooled, Network, StockClassifier, dense_layers

# The layer's residual input then moves logits by about 0.1%. More would overflow float16.
_MEAN_GAIN = 2000.0
# Scales and shifts that pass the head's activation unbent: tanh near 0, ReLU and GELU far above it.
_LINEAR_RANGES = ((0.01, 0.0), (1.0, 32.0))
_PROBES = ("a short text", "and this one is a much longer text, so that the other gets padded")


def can_fold(network: Network) -> bool:
    """Whether the architecture allows a stock classifier with the same logits."""
    if not isinstance(network, MeanPooled):
        return True
    stock = _deepened(network)
    if stock is None:
        return False
    return _copy_head(stock, network) < 0.005 * float(
        network.head.weight.detach().norm(dim=1).max()
    )


def fold(network: Network) -> Network:
    """The stock form of a network that `can_fold`."""
    if not isinstance(network, MeanPooled):
        return network
    stock = _deepened(network)
    assert stock
    _copy_head(stock, network)
    return stock


@torch.no_grad()
def unfold(network: Network) -> Network:
    """The mean-pooled network that a stock classifier was folded from, or else that classifier."""
    stacks = _all(network.model, nn.ModuleList)
    linears = _all(stacks[0][-1], nn.Linear) if stacks else []
    if len(linears) != 6 or not (linears[3].weight.diagonal() == _MEAN_GAIN).all():
        return network
    dense, head = dense_layers(network.model)[-1][1], copy.deepcopy(network.head)
    head.bias.add_(dense.bias[0] * head.weight.sum(dim=1))
    head.weight.mul_(dense.weight[0, 0] * head.in_features**0.5)
    encoder = copy.deepcopy(network.model.base_model)
    del _all(encoder, nn.ModuleList)[0][-1]
    encoder.config.num_hidden_layers -= 1
    return MeanPooled(encoder, network.tokenizer, head, network.device, network.max_length)


@torch.no_grad()
def _deepened(network: MeanPooled) -> StockClassifier | None:
    """The encoder and an averaging layer, if the layers and the head have the usual parts."""
    config = copy.deepcopy(network.model.config)
    config.num_hidden_layers += 1
    if getattr(config, "layer_types", None):
        return None
    with quiet(), torch.random.fork_rng(devices=[]):
        model = AutoModelForSequenceClassification.from_config(config)
    model.base_model.load_state_dict(network.model.state_dict(), strict=False)
    stock = StockClassifier(model, network.tokenizer, network.device, network.max_length)
    stacks = _all(model, nn.ModuleList)
    if not stacks or len(stacks[0]) != config.num_hidden_layers:
        return None
    layer, dense = stacks[0][-1], dense_layers(model)[-1][1]
    linears, width = _all(layer, nn.Linear), network.head.in_features
    if len(linears) != 6 or dense in linears or dense.weight.shape != (width, width):
        return None
    for parameter in layer.parameters():
        parameter.zero_()
    _query, _key, value, output, *_feed_forward = linears
    value.weight.fill_diagonal_(1.0)
    output.weight.fill_diagonal_(_MEAN_GAIN)
    for norm in _all(layer, nn.LayerNorm):
        norm.weight.fill_(1.0)
    return stock


@torch.no_grad()
def _copy_head(stock: StockClassifier, network: MeanPooled) -> float:
    """Set the stock head as close to the network's as it gets, and return the logits' error."""
    dense, width = dense_layers(stock.model)[-1][1], network.head.in_features
    expected = network.final_logits(_PROBES)

    def error_within(linear_range: tuple[float, float]) -> float:
        scale, shift = linear_range
        dense.weight.copy_(torch.eye(width) * scale)
        dense.bias.fill_(shift)
        # Layer normalisation gives length sqrt(width), where the network's embeddings have 1.
        stock.head.weight.copy_(network.head.weight / (scale * width**0.5))
        stock.head.bias.copy_(network.head.bias - shift * stock.head.weight.sum(dim=1))
        return (stock.final_logits(_PROBES) - expected).abs().max().item()

    return error_within(min(_LINEAR_RANGES, key=error_within))


def _all(module: nn.Module, kind: type[nn.Module]) -> list[Any]:
    return [child for child in module.modules() if isinstance(child, kind)]
