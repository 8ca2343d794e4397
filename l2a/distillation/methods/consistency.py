"""UDA and its relatives: a perturbed text must get the label that was guessed for it.

They differ in who guesses, how the guess is shaped, and what perturbs the text.
"""

from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor

from l2a.config import Recipe
from l2a.data.sampling import at_most
from l2a.distillation.methods import guesses
from l2a.distillation.methods.mixup import Mixer
from l2a.distillation.methods.protocol import Method, Setup, Step
from l2a.errors import L2AError
from l2a.models.interventions import Shift, swapped, with_dropout
from l2a.models.network import Network
from l2a.randomness import generator_for

# A running mean of predictions needs each text to come round about this often.
_VISITS = 5
_USUAL_DECAY = 0.9


class Consistency(Method):
    def __init__(self, setup: Setup, network: Network, recipe: Recipe, relative: str) -> None:
        super().__init__(setup, network, recipe)
        settings: Any = setup.config.consistency.of(relative)
        self.settings, self._rows = settings, setup.unlabeled
        self._distance = guesses.kl if settings.distance == "kl" else guesses.squared
        varied = settings.perturbation == "generator"
        self._strong = setup.generator(settings.generator) if varied else None
        self._weak = setup.generator(settings.weak_generator) if settings.views else None
        mixes = settings.mixing != "none"
        self._mixer = Mixer(setup.config.mixup, network, settings.mixing) if mixes else None
        if mixes and (not varied or settings.target == "predictions"):
            raise L2AError(
                f"{relative} cannot mix texts with these consistency settings: mixing needs the"
                " perturbation `generator`, and another target than `predictions`."
            )
        if settings.target == "predictions":
            count = round(recipe.steps * recipe.batch_size * settings.ratio / _VISITS)
            self._rows = at_most(self._rows, count, generator_for(setup.config.seed, "ensemble"))
        self._shares = setup.class_shares().to(network.device.torch)

    def label_weights(self, step: Step) -> Tensor | None:
        """Training signal annealing: the mean is over the rows that are not yet learnt."""
        if self.settings.tsa == "none":
            return None
        batch, right = step.batch, self.task.soften(step.outputs.logits.detach())
        threshold = guesses.tsa_threshold(self.settings.tsa, step.progress, right.shape[1])
        kept = batch.labelled & ((right * batch.targets).sum(dim=1) <= threshold)
        return kept * batch.labelled.sum() / kept.sum().clamp(min=1)

    def loss(self, step: Step) -> Tensor:
        settings, texts = self.settings, step.unlabeled(self._rows, self.settings.ratio)
        with torch.no_grad():
            guess = self._guess(texts, step)
            counted, targets = self.shape(guess)
        strong = self._strong(texts, step.rng) if self._strong else texts
        weight: float = settings.weight * min(
            1, step.progress / settings.ramp if settings.ramp else 1
        )
        if self._mixer:
            own, labels = step.labelled()
            logits, mixed = self._mixer.mix(own + strong, torch.cat([labels, targets]), step.rng)
            known = self.task.label_loss(logits[: len(own)], mixed[: len(own)]).mean()
            unknown = self._distance(logits[len(own) :], mixed[len(own) :])
            return self.setup.config.mixup.weight * known + weight * (counted * unknown).mean()
        logits = self._perturbed(strong, guess)
        if settings.target == "predictions":
            self._remember(texts, self.task.soften(logits.detach()))
        # Rows that do not count stay in the mean, so that few confident guesses weigh little.
        return weight * (counted * self._distance(logits, targets)).mean()

    def shape(self, guess: Tensor) -> tuple[Tensor, Tensor]:
        """Which guesses count, and the targets that are made of them."""
        settings = self.settings
        if settings.align:
            usual = self.state.get("usual", guess.mean(dim=0))
            usual = self.state["usual"] = guess.mean(dim=0).lerp(usual, _USUAL_DECAY)
            guess = guesses.aligned(guess, self._shares, usual)
        sharp = guesses.sharpened(guess, settings.temperature)
        return guess.amax(dim=1) > settings.threshold, guesses.hardened(
            guess
        ) if settings.hard else sharp

    def _guess(self, texts: list[str], step: Step) -> Tensor:
        settings = self.settings
        if settings.target == "predictions":
            return self._remembered(texts)
        views = (
            [self._weak(texts, step.rng) for _ in range(settings.views)] if self._weak else [texts]
        )
        # MixText trusts the text itself as much as all its variants together.
        views += [texts] * len(views) if settings.target == "both" else []
        distinct = list(dict.fromkeys(text for view in views for text in view))
        position = {text: index for index, text in enumerate(distinct)}
        averaged = settings.target == "weights"
        with swapped(step.learner.weights, self._averaged(step)) if averaged else nullcontext():
            around = with_dropout(self.network, settings.target == "noisy")
            found = self.task.soften(self.network(distinct, around=around).logits)
        return torch.stack([found[[position[text] for text in view]] for view in views]).mean(dim=0)

    def _perturbed(self, texts: list[str], guess: Tensor) -> Tensor:
        settings, network = self.settings, self.network
        if settings.perturbation != "adversarial":
            around = with_dropout(network, settings.perturbation == "dropout" or network.training)
        else:
            shift = Shift(network, random_length=settings.epsilon)
            around = shift.without_dropout
            change = guesses.kl(network(texts, around=around).logits, guess).sum()
            shift.turn(torch.autograd.grad(change, shift.offsets), settings.epsilon)
        logits: Tensor = network(texts, around=around).logits
        return logits

    def _averaged(self, step: Step) -> list[Tensor]:
        now = [weight.detach() for weight in step.learner.weights]
        if "weights" not in self.state:
            self.state["weights"] = [weight.clone() for weight in now]
        means: list[Tensor] = self.state["weights"]
        for mean, weight in zip(means, now, strict=True):
            mean.lerp_(weight, 1 - self.settings.decay)
        return means

    def _remembered(self, texts: list[str]) -> Tensor:
        """Scaling to a sum of 1 undoes the start at 0. A text that is new keeps its zeros."""
        sums, zeros = self.state.setdefault("sums", {}), torch.zeros_like(self._shares)
        return torch.nn.functional.normalize(torch.stack([sums.get(t, zeros) for t in texts]), p=1)

    def _remember(self, texts: list[str], predictions: Tensor) -> None:
        sums, decay = self.state.setdefault("sums", {}), self.settings.decay
        for text, prediction in dict(zip(texts, predictions, strict=True)).items():
            sums[text] = decay * sums.get(text, 0) + (1 - decay) * prediction
