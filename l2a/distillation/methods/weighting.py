"""For skewed classes: weights on each row's label loss."""

from torch import Tensor

from l2a.config import Recipe
from l2a.distillation.methods.protocol import Method, Setup, Step
from l2a.models.network import Network


class Focal(Method):
    """The focal loss (Lin et al., 2017). Its factor is part of the loss, and so has a gradient."""

    def label_weights(self, step: Step) -> Tensor:
        right = (self.task.soften(step.outputs.logits) * step.batch.targets).sum(dim=1)
        # Under a power of 1, the gradient at 0 would be infinite.
        return (1 - right).clamp(min=1e-6) ** self.setup.config.focal.gamma


class ClassWeights(Method):
    """The inverse of each class's share, to a power, and scaled to a mean of 1 over the rows."""

    def __init__(self, setup: Setup, network: Network, recipe: Recipe) -> None:
        super().__init__(setup, network, recipe)
        shares = setup.class_shares().to(network.device.torch)
        weights = shares**-recipe.class_weights
        self._weights = weights / (weights * shares).sum()

    def label_weights(self, step: Step) -> Tensor:
        return step.batch.targets @ self._weights
