"""Shrinking a BERT's word embeddings, which are half of a small model, to a narrow table.

The result is a stock ELECTRA: the same layers, behind narrow embeddings and one projection.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import ElectraConfig

from l2a.errors import L2AError
from l2a.models.loading import quiet

_SHARED = (
    "vocab_size hidden_size num_hidden_layers num_attention_heads intermediate_size hidden_act"
    " hidden_dropout_prob attention_probs_dropout_prob max_position_embeddings type_vocab_size"
    " layer_norm_eps pad_token_id"
).split()
# The user's texts weigh as much as the rest of the language, for which the vocabulary stands.
_OWN_SHARE = 0.5


def check_factorable(architecture: Any, width: int, name: str) -> None:
    if architecture.model_type != "bert":
        raise L2AError(f"student.embedding_width needs a BERT, and {name} is none.")
    if width >= architecture.hidden_size:
        raise L2AError(
            f"student.embedding_width must be under the {architecture.hidden_size} of {name}."
        )


@torch.no_grad()
def factored(
    bert: Any, width: int, sequences: Sequence[Sequence[int]], outputs: int, auto_class: Any
) -> Any:
    """A model whose embeddings have this width, and fit best on the tokens of `sequences`."""
    shared = {name: getattr(bert.config, name) for name in _SHARED}
    config = ElectraConfig(embedding_size=width, **shared)
    config.num_labels = outputs
    with quiet(), torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        whole = auto_class.from_config(config).eval()
    model, bert = whole.base_model, bert.cpu()
    model.encoder.load_state_dict(bert.encoder.state_dict())
    wide, narrow = bert.embeddings, model.embeddings
    samples = _samples(wide, sequences)
    normalised = torch.layer_norm(samples, samples.shape[-1:])
    # Layer normalisation removes the mean, so the directions kept go where it leaves them whole.
    directions = torch.linalg.eigh(normalised.T @ normalised).eigenvectors[:, 1 - width :]
    meanless = torch.linalg.eigh(torch.ones(width, width)).eigenvectors[:, :-1]
    down = directions @ meanless.T
    for table in ("word_embeddings", "position_embeddings", "token_type_embeddings"):
        getattr(narrow, table).weight.copy_(getattr(wide, table).weight @ down)
    reduced = narrow.LayerNorm(samples @ down)
    scale = ((normalised @ down) * reduced).sum() / reduced.square().sum()
    model.embeddings_project.weight.copy_(scale * wide.LayerNorm.weight[:, None] * down)
    model.embeddings_project.bias.copy_(wide.LayerNorm.bias)
    return whole


def _samples(embeddings: Any, sequences: Sequence[Sequence[int]]) -> Tensor:
    """The sums that the tables give for the user's tokens, and for every other word."""
    ids = torch.tensor([token for sequence in sequences for token in sequence])
    positions = torch.cat([torch.arange(len(sequence)) for sequence in sequences])
    words = embeddings.word_embeddings.num_embeddings
    own = torch.linspace(0, len(ids) - 1, round(words * _OWN_SHARE / (1 - _OWN_SHARE))).long()
    ids = torch.cat([ids[own], torch.arange(words)])
    positions = torch.cat([positions[own], positions[torch.arange(words) % len(positions)]])
    sums: Tensor = embeddings.word_embeddings(ids) + embeddings.position_embeddings(positions)
    return sums.add(embeddings.token_type_embeddings.weight[0])
