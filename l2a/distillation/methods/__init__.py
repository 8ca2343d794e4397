"""Training methods: small parts around `Learner.update`, which any recipe may switch on."""

from collections.abc import Callable
from functools import partial

from l2a.config import Recipe
from l2a.data.sampling import sampling_for
from l2a.distillation.methods.adversarial import FGM
from l2a.distillation.methods.calibration import Calibration
from l2a.distillation.methods.consistency import Consistency
from l2a.distillation.methods.mixup import Mixup
from l2a.distillation.methods.protocol import Method, Setup
from l2a.distillation.methods.self_training import Entropy, SelfTraining
from l2a.distillation.methods.smoothing import Smoothing
from l2a.distillation.methods.weighting import ClassWeights, Focal
from l2a.errors import L2AError, listing
from l2a.models.network import Network
from l2a.settings.methods import RELATIVES

_MAKERS: dict[str, Callable[[Setup, Network, Recipe], Method]] = {
    **{name: partial(Consistency, relative=name) for name in RELATIVES},
    "tmix": partial(Mixup, where="layers"),
    "word-mixup": partial(Mixup, where="words"),
    "sentence-mixup": partial(Mixup, where="sentences"),
    "smoothing": Smoothing,
    "calibration": Calibration,
    "fgm": FGM,
    "self-training": SelfTraining,
    "entropy": Entropy,
    "focal": Focal,
}
_FOR_ANY_TASK = ("fgm", "smoothing")


def create_methods(setup: Setup, network: Network, recipe: Recipe) -> dict[str, Method]:
    """The recipe's methods by name. One that cannot serve this network or data is an error."""
    task = setup.task
    unfit = [name for name in recipe.methods if name not in _FOR_ANY_TASK]
    if unfit and (task.paired or not task.form.classes):
        raise L2AError(
            f"The method {unfit[0]} needs single texts with one class each. For this task there"
            f" are {listing(_FOR_ANY_TASK)}."
        )
    methods: dict[str, Method] = {
        name: _MAKERS[name](setup, network, recipe) for name in recipe.methods
    }
    natural = sampling_for(setup.labelled, recipe.sampling) == "natural"
    if natural and recipe.class_weights and task.form.classes:
        methods["class-weights"] = ClassWeights(setup, network, recipe)
    return methods
