"""A linear-chain CRF over a tagger's logits."""

import torch
from torch import Tensor, nn

#: A row's loss is its words' sum over this, so that a word counts the same in any sentence.
USUAL_WORDS = 16
_BARRED = -1e4
# The head's learning rate would leave the scores near 0 for all of a short training.
_GAIN = 10.0


class CRF(nn.Module):
    """Learns a score for each tag after each other. The last row is for the start of a text."""

    allowed: Tensor

    def __init__(self, allowed: Tensor) -> None:
        super().__init__()
        self.register_buffer("allowed", allowed.clone())
        self.scores = nn.Parameter(torch.zeros(allowed.shape))

    def label_loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        """Each row's negative log-likelihood."""
        real, tags, steps = targets.any(dim=2), targets.argmax(dim=2), self._steps()
        before = nn.functional.pad(tags, (1, 0), value=-1)[:, :-1]
        path = (logits * targets).sum(dim=(1, 2)) + (steps[before, tags] * real).sum(dim=1)
        return (self._reached(logits, real)[:, -1].logsumexp(dim=1) - path) / USUAL_WORDS

    def forward(self, logits: Tensor) -> Tensor:
        """Each word's log-probabilities over all paths, so that a student needs no CRF."""
        if not logits.shape[1]:
            return logits
        real, steps = logits.any(dim=2), self._steps()[:-1]
        after = [torch.zeros_like(logits[:, 0])]
        for word in range(logits.shape[1] - 1, 0, -1):
            onward = (steps + (logits[:, word] + after[-1])[:, None]).logsumexp(dim=2)
            after.append(onward * real[:, word, None])
        both = self._reached(logits, real) + torch.stack(after[::-1], dim=1)
        # An impossible tag would otherwise stay so at any temperature, and swamp a distance.
        return both.log_softmax(dim=2).clamp(min=-30) * real[..., None]

    def _steps(self) -> Tensor:
        return torch.where(self.allowed, _GAIN * self.scores, _BARRED)

    def _reached(self, logits: Tensor, real: Tensor) -> Tensor:
        """The score of all paths to each word and tag. Past a text's end, that of its last."""
        steps = self._steps()
        reached = [steps[-1] + logits[:, 0]]
        for word in range(1, logits.shape[1]):
            onward = (reached[-1][..., None] + steps[:-1]).logsumexp(dim=1) + logits[:, word]
            reached.append(torch.where(real[:, word, None], onward, reached[-1]))
        return torch.stack(reached, dim=1)
