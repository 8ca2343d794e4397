"""The fast gradient method (Miyato et al., 2017)."""

from torch import Tensor

from l2a.distillation.methods.protocol import Method, Step


class FGM(Method):
    """The batch's loss again, with each text's embeddings shifted the way that raises it most."""

    probes = True

    def second_loss(self, step: Step) -> Tensor:
        assert step.probe
        gradients = [offset.grad for offset in step.probe.offsets if offset.grad is not None]
        step.probe.turn(gradients, self.setup.config.fgm.epsilon)
        outputs = step.learner.outputs(step.batch.texts, around=step.probe.around)
        return step.learner.terms(outputs, step)["total"].mean()
