"""A causal language model continues a list of rows that share a label."""

import inspect
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from l2a.config import Config
from l2a.data.records import Row
from l2a.errors import L2AError
from l2a.generators.protocol import Request, Variant
from l2a.models.batching import pad
from l2a.models.device import Device
from l2a.models.loading import load_causal_lm, use_attention, window_of
from l2a.randomness import seeded
from l2a.settings.generators import LanguageModelSettings
from l2a.sharing import Shared

# A batch's cache holds the tokens of this many calls: on a CPU, 0.4 GB for the default model.
_CACHED_CALLS = 8
_HEADING_TOKENS = 24
# Taking finished lines out of a batch copies its cache, so it waits for this share to be left.
_LEAST_GOING = 0.85


class LanguageModelGenerator:
    """Reads each prompt once, and samples all of that row's texts from the same cache."""

    cost = 6.0
    writes_anew = True

    def __init__(
        self, model: Any, tokenizer: Any, settings: LanguageModelSettings, device: Device
    ) -> None:
        self.model, self.tokenizer, self.settings, self.device = model, tokenizer, settings, device
        # Later releases of transformers renamed this argument.
        arguments = inspect.signature(model.forward).parameters
        self._cache_name = "cache" if "cache" in arguments else "past_key_values"
        needed = (settings.examples + 1) * settings.most_tokens + _HEADING_TOKENS + 2
        if needed > (window := window_of(model, tokenizer)):
            raise L2AError(
                f"{settings.model} reads {window} tokens, and a prompt with its new text may take"
                f" {needed}. Lower lm.examples or lm.most_tokens."
            )
        pieces = tokenizer.batch_decode([[token] for token in range(len(tokenizer))])
        ends = [token for token, piece in enumerate(pieces) if "\n" in piece]
        self._ends = torch.tensor([*ends, *tokenizer.all_special_ids], device=device.torch)
        self._shared = Shared(self._sample_seeded)

    @classmethod
    def from_config(cls, config: Config) -> Self:
        device = Device.from_config(config)
        return cls(*load_causal_lm(config.lm.model, device), config.lm, device)

    def generate(self, request: Request) -> list[list[Variant]]:
        peers = [request.draw_peers(row, self.settings.examples - 1) for row in request.rows]
        prompts = [self._prompt([*p, row]) for row, p in zip(request.rows, peers, strict=True)]
        written = zip(self._write(prompts, request.per_row, request.rng), peers, strict=True)
        return [[Variant(text, tuple(others)) for text in texts] for texts, others in written]

    def _write(
        self, prompts: list[list[int]], count: int, rng: np.random.Generator
    ) -> list[list[str]]:
        """`count` lines that continue each prompt."""
        tokens = max(map(len, prompts)) + self.settings.most_tokens
        sequences = max(1, _CACHED_CALLS * self.device.most_tokens(self.model.config) // tokens)
        owners = [index for index in range(len(prompts)) for _ in range(count)]
        owners.sort(key=lambda index: len(prompts[index]))
        written: list[list[str]] = [[] for _ in prompts]
        batches = [owners[start : start + sequences] for start in range(0, len(owners), sequences)]
        seeds = rng.spawn(len(batches))
        lines = self._shared.map([(prompts, *pair) for pair in zip(batches, seeds, strict=True)])
        for batch, texts in zip(batches, lines, strict=True):
            for index, text in zip(batch, texts, strict=True):
                written[index].append(text)
        return written

    def _prompt(self, rows: Sequence[Row]) -> list[int]:
        label = rows[-1].group
        ids = self._encode(f'Texts labelled "{label}":' if label else "Texts:")[:_HEADING_TOKENS]
        for row in rows:
            ids += self._encode(f"\n- {' '.join(row.text.split())}")[: self.settings.most_tokens]
        return ids + self._encode("\n-")

    def _encode(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def _sample_seeded(
        self, batch: tuple[list[list[int]], list[int], np.random.Generator]
    ) -> list[str]:
        prompts, owners, rng = batch
        # For one new token a line, the fused attention is the faster one on every device.
        use_attention(self.model, "sdpa")
        with seeded(rng):
            return self._sample(prompts, owners)

    @torch.inference_mode()
    def _sample(self, prompts: Sequence[list[int]], owners: list[int]) -> list[str]:
        """One line for each entry of `owners`, which is the index of its prompt."""
        distinct, rows = torch.tensor(owners, device=self.device.torch).unique(return_inverse=True)
        # Padded on the left, so that every prompt ends where sampling starts.
        inputs = pad([prompts[index][::-1] for index in distinct], 0, self.device.torch)
        ids, mask = inputs["input_ids"].flip(1), inputs["attention_mask"].flip(1)
        live = torch.arange(len(owners), device=ids.device)
        written: list[list[int]] = [[] for _ in owners]
        logits, cache = self._next(ids, mask, None)
        cache.batch_select_indices(rows)
        logits, mask, going = logits[rows], mask[rows], torch.ones_like(live, dtype=torch.bool)
        for left in reversed(range(self.settings.most_tokens)):
            tokens = self._draw(logits)
            for line, token in zip(live[going].tolist(), tokens[going].tolist(), strict=True):
                written[line].append(token)
            going &= ~torch.isin(tokens, self._ends)
            if not (left and going.any()):
                break
            if going.sum() < _LEAST_GOING * len(going):
                cache.batch_select_indices(kept := going.nonzero()[:, 0])
                live, tokens, mask, going = live[kept], tokens[kept], mask[kept], going[kept]
            mask = torch.nn.functional.pad(mask, (0, 1), value=1)
            logits, cache = self._next(tokens[:, None], mask, cache)
        texts = self.tokenizer.batch_decode(written, skip_special_tokens=True)
        # A line that was cut off may end within a character.
        return [text.partition("\n")[0].rstrip("\ufffd").strip() for text in texts]

    def _next(self, ids: Tensor, mask: Tensor, cache: Any) -> tuple[Tensor, Any]:
        positions = (mask.cumsum(dim=1) - 1).clamp(min=0)[:, -ids.shape[1] :]
        output = self.model(
            input_ids=ids,
            attention_mask=mask,
            position_ids=positions,
            use_cache=True,
            logits_to_keep=1,
            **{self._cache_name: cache},
        )
        return output.logits[:, -1], output[self._cache_name]

    def _draw(self, logits: Tensor) -> Tensor:
        best = logits.topk(min(self.settings.top_k, logits.shape[1]))
        chances = (best.values.float() / self.settings.temperature).softmax(dim=1)
        return best.indices.gather(1, torch.multinomial(chances.cpu(), 1).to(logits.device))[:, 0]
