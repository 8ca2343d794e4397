"""Pretrained encoders as trainable networks with a new head."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import nn
from transformers import (
    AutoModel,
    AutoModelForSequenceClassification,
    AutoModelForTokenClassification,
)

from l2a.config import Config, Pooling, Recipe
from l2a.errors import L2AError, listing
from l2a.models.device import Device
from l2a.models.factoring import check_factorable, factored
from l2a.models.folding import can_fold
from l2a.models.loading import load_config, load_model, load_tokenizer
from l2a.models.network import MeanPooled, Network, StockClassifier
from l2a.models.pairs import PairNetwork
from l2a.models.tagger import Tagger
from l2a.tasks.task import Task

#: For each shape of network, its transformers model and its class.
_SHAPES: dict[str, tuple[Any, Any]] = {
    "mean": (AutoModel, MeanPooled),
    "first": (AutoModelForSequenceClassification, StockClassifier),
    "words": (AutoModelForTokenClassification, Tagger),
    "apart": (AutoModel, PairNetwork),
}


def shape_for(task: Task, recipe: Recipe, pooling: Pooling = "mean") -> str:
    if task.by_word:
        return "words"
    return "apart" if task.paired and recipe.pairs == "apart" else pooling


def load_encoder(
    name: str, outputs: int, config: Config, layers: int | None = None, shape: str = "mean"
) -> Network:
    """The named encoder under a head with this many outputs."""
    architecture, tokenizer = load_config(name, layers), load_tokenizer(name)
    if architecture.is_encoder_decoder:
        raise L2AError(f"{name} is an encoder-decoder model. Choose an encoder, such as a BERT.")
    architecture.num_labels, architecture.problem_type = outputs, None
    auto_class = _SHAPES[shape][0]
    bare = auto_class is AutoModel
    model, missing = load_model(auto_class, name, architecture, ignore_mismatched_sizes=not bare)
    prefix = "" if bare else model.base_model_prefix
    if untrained := [key for key in missing if key.startswith(prefix) and "pooler" not in key]:
        raise L2AError(f"The files of {name} lack the weights {listing(sorted(untrained), 3)}.")
    return _network(model, tokenizer, outputs, config, shape)


def load_small(config: Config, outputs: int, texts: Sequence[str], shape: str) -> Network:
    """The student's encoder, cut and factored as its settings ask. `texts` guide the factoring."""
    settings = config.student
    if (width := settings.embedding_width) is None:
        return load_encoder(settings.model, outputs, config, settings.layers, shape)
    check_factorable(load_config(settings.model), width, settings.model)
    wide = load_encoder(settings.model, outputs, config, settings.layers)
    sequences = wide.tokenize(texts)["input_ids"]
    model = factored(wide.model, width, sequences, outputs, _SHAPES[shape][0])
    return _network(model, wide.tokenizer, outputs, config, shape)


def load_student(config: Config, task: Task, texts: Sequence[str]) -> Network:
    """The untrained student, mean-pooled only if it can be saved that way."""
    outputs, settings = len(task.labels), config.student
    network = load_small(config, outputs, texts, shape_for(task, settings, settings.pooling))
    network = network if can_fold(network) else load_small(config, outputs, texts, "first")
    network.model.get_input_embeddings().requires_grad_(settings.train_words)
    return network


def _network(model: Any, tokenizer: Any, outputs: int, config: Config, shape: str) -> Network:
    # Few labels touch few words, and the table would take most of the optimiser's time.
    model.get_input_embeddings().requires_grad_(False)
    kind, heads = _SHAPES[shape][1], []
    if not issubclass(kind, StockClassifier):
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            heads = [nn.Linear(kind.head_width(model.config.hidden_size), outputs)]
    network: Network = kind(
        model, tokenizer, *heads, Device.from_config(config), config.data.max_length
    )
    return network
