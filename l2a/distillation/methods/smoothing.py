"""Text smoothing (Wu et al., 2022): each token becomes a blend of those that could stand there."""

import torch
from torch import Tensor

from l2a.config import Recipe
from l2a.distillation.methods.protocol import Method, Setup, Step
from l2a.errors import L2AError
from l2a.models.batching import Sheet, pad
from l2a.models.interventions import with_words
from l2a.models.loading import load_masked_lm, window_of
from l2a.models.network import Network

# On unmasked text, the other tokens have next to no probability.
_TOKENS = 32
_SHARED_VOCABULARY = 0.95
_MOST_CACHED_TEXTS = 10_000


class Smoothing(Method):
    """The label loss once more, on the batch's labelled rows in their smoothed form."""

    def __init__(self, setup: Setup, network: Network, recipe: Recipe) -> None:
        super().__init__(setup, network, recipe)
        name, device = setup.config.mlm.model, network.device
        self._model, tokenizer = load_masked_lm(name, device)
        self._window, self._pad = window_of(self._model, tokenizer), tokenizer.pad_token_id
        ours, theirs = network.tokenizer.get_vocab(), tokenizer.get_vocab()
        pairs = {ours[token]: theirs[token] for token in ours.keys() & theirs.keys()}
        if len(pairs) < _SHARED_VOCABULARY * max(len(ours), len(theirs)):
            raise L2AError(
                f"The method smoothing needs matching vocabularies, and those of {name} and"
                f" {network.model.name_or_path} differ. Set mlm.model to one that matches."
            )
        # The same token may have another number in each, as for BERT and MPNet.
        self._ours, self._theirs = torch.tensor(sorted(pairs.items()), device=device.torch).T
        self._as_theirs, self._ends = pairs, (tokenizer.cls_token_id, tokenizer.sep_token_id)
        self._unknown = tokenizer.unk_token_id
        self._guesses: dict[tuple[int, ...], tuple[Tensor, Tensor]] = {}

    def loss(self, step: Step) -> Tensor:
        texts, targets = step.labelled()
        logits = self.network(texts, around=with_words(self.network, self.smoothed)).logits
        # A tagger's targets are padded to the batch's longest text, which may have no label.
        loss = self.task.label_loss(logits, targets[:, : logits.shape[1]]).mean()
        return self.setup.config.smoothing.weight * loss

    def smoothed(self, sheet: Sheet, words: Tensor) -> Tensor:
        """All but each text's two special tokens, as far as the masked language model reads."""
        places = [
            (row, start + 1, min(stop - 1, start + self._window - 1))
            for _, row, start, stop in sheet.places
        ]
        keys = [tuple(sheet.ids[row, start:stop].tolist()) for row, start, stop in places]
        self._predict(keys)
        table, expected = self.network.model.get_input_embeddings().weight, words.clone()
        for (row, start, stop), key in zip(places, keys, strict=True):
            chances, tokens = self._guesses[key]
            expected[row, start:stop] = (chances[..., None] * table[tokens]).sum(dim=1)
        return expected.lerp(words, self.setup.config.smoothing.own_share)

    @torch.no_grad()
    def _predict(self, keys: list[tuple[int, ...]]) -> None:
        if len(self._guesses) > _MOST_CACHED_TEXTS:
            self._guesses.clear()
        if not (new := [key for key in dict.fromkeys(keys) if key not in self._guesses]):
            return
        first, last = self._ends
        ids = [[first, *(self._as_theirs.get(t, self._unknown) for t in key), last] for key in new]
        logits = self._model(**pad(ids, self._pad, self._ours.device)).logits
        best = logits[..., self._theirs].topk(min(_TOKENS, len(self._theirs)))
        chances, tokens = best.values.float().softmax(dim=-1), self._ours[best.indices]
        for row, key in enumerate(new):
            self._guesses[key] = chances[row, 1 : len(key) + 1], tokens[row, 1 : len(key) + 1]
