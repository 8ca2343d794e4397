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
from l2a.models.network import MeanPooled, StockClassifier

# Large enough to drown the layer's residual input, small enough for float16.
_MEAN_GAIN = 2000.0
# Scales and shifts that pass the head's activation unbent: tanh near 0, ReLU and GELU far above it.
_LINEAR_RANGES = ((0.01, 0.0), (1.0, 32.0))
_PROBES = ("a short text", "and this one is a much longer text, so that the other gets padded")


def fold(network: MeanPooled) -> StockClassifier | None:
    """A stock classifier with the same logits, or None if the architecture allows none."""
    config = copy.deepcopy(network.model.config)
    config.num_hidden_layers += 1
    config.num_labels = network.head.out_features
    if getattr(config, "layer_types", None):
        return None
    with quiet(), torch.random.fork_rng(devices=[]):
        model = AutoModelForSequenceClassification.from_config(config)
    model.base_model.load_state_dict(network.model.state_dict(), strict=False)
    stacks = [module for module in model.modules() if isinstance(module, nn.ModuleList)]
    if not stacks or len(stacks[0]) != config.num_hidden_layers:
        return None
    stock = StockClassifier(model, network.tokenizer, network.device, network.max_length)
    linears = _all(stacks[0][-1], nn.Linear)
    dense, width = _all(model, nn.Linear)[-1], network.head.in_features
    if len(linears) != 6 or dense in linears or dense.weight.shape != (width, width):
        return None
    with torch.no_grad():
        _make_averaging(stacks[0][-1])
        expected = network.final_logits(_PROBES)
        for scale, shift in _LINEAR_RANGES:
            dense.weight.copy_(torch.eye(width) * scale)
            dense.bias.fill_(shift)
            # Layer normalisation gives length sqrt(width), where the network's embeddings have 1.
            stock.head.weight.copy_(network.head.weight / (scale * width**0.5))
            stock.head.bias.copy_(network.head.bias - shift * stock.head.weight.sum(dim=1))
            error = (stock.final_logits(_PROBES) - expected).abs().max()
            if error < 0.002 * network.head.weight.norm(dim=1).max():
                return stock
    return None


def _make_averaging(layer: nn.Module) -> None:
    _query, _key, value, output, *_feed_forward = _all(layer, nn.Linear)
    for parameter in layer.parameters():
        parameter.zero_()
    value.weight.fill_diagonal_(1.0)
    output.weight.fill_diagonal_(_MEAN_GAIN)
    for norm in _all(layer, nn.LayerNorm):
        norm.weight.fill_(1.0)


def _all(module: nn.Module, kind: type[nn.Module]) -> list[Any]:
    return [child for child in module.modules() if isinstance(child, kind)]
