"""Mixing two texts' states and labels: after the embeddings, within the layers, or once pooled."""

import numpy as np
import torch
from torch import Tensor

from l2a.config import Recipe
from l2a.distillation.methods.protocol import Method, Setup, Step
from l2a.models.interventions import blend, layers_of, mixed_logits
from l2a.models.network import Network
from l2a.settings.methods import Mixing, MixupSettings


class Mixer:
    """Draws one share and one layer for a batch."""

    def __init__(self, settings: MixupSettings, network: Network, where: Mixing) -> None:
        self._alpha, self._network = settings.alpha, network
        self._depth = network.model.config.num_hidden_layers
        depths = {"words": [0.0], "layers": settings.depths, "sentences": [1.0]}[where]
        self.layers = [round(share * self._depth) for share in depths]
        if min(self.layers) < self._depth:
            layers_of(network)

    def mix(
        self,
        texts: list[str],
        targets: Tensor,
        rng: np.random.Generator,
        pooled: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        """Mixed logits and targets. The texts' `pooled` embeddings may save a pass."""
        drawn, layer = rng.beta(self._alpha, self._alpha), int(rng.choice(self.layers))
        # Each row stays mostly itself.
        share = max(drawn, 1 - drawn)
        partners = torch.tensor(rng.permutation(len(texts)), device=targets.device)
        if layer == self._depth and pooled is not None:
            logits = self._network.classify(blend(pooled, partners, share))
        else:
            logits = mixed_logits(self._network, texts, partners, share, layer)
        return logits, blend(targets, partners, share)


class Mixup(Method):
    def __init__(self, setup: Setup, network: Network, recipe: Recipe, where: Mixing) -> None:
        super().__init__(setup, network, recipe)
        self._mixer = Mixer(setup.config.mixup, network, where)

    def loss(self, step: Step) -> Tensor:
        batch = step.batch
        mixed = self._mixer.mix(batch.texts, batch.targets, step.rng, step.outputs.embeddings)
        return self.setup.config.mixup.weight * self.task.label_loss(*mixed).mean()
