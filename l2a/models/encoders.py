"""Pretrained encoders as trainable networks with a new head."""

import torch
from torch import nn
from transformers import AutoModel, AutoModelForSequenceClassification

from l2a.config import Config, Pooling
from l2a.errors import L2AError, listing
from l2a.models.device import Device
from l2a.models.folding import can_fold
from l2a.models.loading import load_config, load_model, load_tokenizer
from l2a.models.network import MeanPooled, Network, StockClassifier


def load_encoder(
    name: str, outputs: int, config: Config, layers: int | None = None, pooling: Pooling = "mean"
) -> Network:
    """The named encoder under a head with this many outputs."""
    architecture, tokenizer = load_config(name, layers), load_tokenizer(name)
    if architecture.is_encoder_decoder:
        raise L2AError(f"{name} is an encoder-decoder model. Choose an encoder, such as a BERT.")
    architecture.num_labels = outputs
    device, max_length = Device.from_config(config), config.data.max_length
    auto_class = AutoModel if pooling == "mean" else AutoModelForSequenceClassification
    model, missing = load_model(
        auto_class, name, architecture, ignore_mismatched_sizes=pooling == "first"
    )
    prefix = "" if pooling == "mean" else model.base_model_prefix
    if untrained := [key for key in missing if key.startswith(prefix) and "pooler" not in key]:
        raise L2AError(f"The files of {name} lack the weights {listing(sorted(untrained), 3)}.")
    # Few labels touch few words, and the table would take most of the optimiser's time.
    model.get_input_embeddings().requires_grad_(False)
    if pooling == "first":
        return StockClassifier(model, tokenizer, device, max_length)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        head = nn.Linear(architecture.hidden_size, outputs)
    return MeanPooled(model, tokenizer, head, device, max_length)


def load_student(config: Config, outputs: int) -> Network:
    """The untrained student, mean-pooled only if it can be saved that way."""
    settings = config.student
    network = load_encoder(settings.model, outputs, config, settings.layers, settings.pooling)
    if can_fold(network):
        return network
    return load_encoder(settings.model, outputs, config, settings.layers, "first")
