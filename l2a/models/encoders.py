"""Pretrained encoders as trainable networks with a new head."""

from collections.abc import Sequence

import torch
from torch import nn
from transformers import AutoModel, AutoModelForSequenceClassification

from l2a.config import Config, Pooling
from l2a.errors import L2AError, listing
from l2a.models.device import Device
from l2a.models.factoring import check_factorable, factored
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


def load_small(config: Config, outputs: int, texts: Sequence[str], pooling: Pooling) -> Network:
    """The student's encoder, cut and factored as its settings ask. `texts` guide the factoring."""
    settings = config.student
    if (width := settings.embedding_width) is None:
        return load_encoder(settings.model, outputs, config, settings.layers, pooling)
    check_factorable(load_config(settings.model), width, settings.model)
    wide = load_encoder(settings.model, outputs, config, settings.layers)
    model = factored(wide.model, width, wide.tokenize(texts)["input_ids"], outputs)
    model.get_input_embeddings().requires_grad_(False)
    if pooling == "first":
        return StockClassifier(model, wide.tokenizer, wide.device, wide.max_length)
    return MeanPooled(model.base_model, wide.tokenizer, wide.head, wide.device, wide.max_length)


def load_student(config: Config, outputs: int, texts: Sequence[str]) -> Network:
    """The untrained student, mean-pooled only if it can be saved that way."""
    network = load_small(config, outputs, texts, config.student.pooling)
    network = network if can_fold(network) else load_small(config, outputs, texts, "first")
    network.model.get_input_embeddings().requires_grad_(config.student.train_words)
    return network
