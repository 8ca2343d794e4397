"""A network as the two files of an export."""

import json
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import onnx
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from l2a.errors import L2AError
from l2a.models.batching import pad
from l2a.models.folding import unfold
from l2a.models.loading import quiet
from l2a.models.network import MeanPooled, Network
from l2a.models.pairs import PairNetwork
from l2a.models.student import Student
from l2a.serving.int8 import quantise

# The first with Gelu as one operator.
_OPSET = 20


class _Logits(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(
        self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor | None = None
    ) -> Tensor:
        network, mask = self.network, attention_mask.flatten(0, -2)
        marks = {} if token_type_ids is None else {"token_type_ids": token_type_ids}
        found = network.model(input_ids=input_ids.flatten(0, -2), attention_mask=mask, **marks)[0]
        if isinstance(network, MeanPooled | PairNetwork):
            found = network.from_sums((found * mask[..., None]).sum(dim=1)).view(-1, network.width)
        logits: Tensor = network.head(network.head_inputs(found))
        return logits


def write_model(student: Student, path: Path, *, int8: bool) -> None:
    """The graph takes the mean itself, so it drops the layer that does that for transformers."""
    network = unfold(student.network.clone())
    student.task.release_head(network.head)
    network.expose_attention()
    module = _Logits(network).cpu().eval()
    ids = network.tokenize(["a short text", "and one that is a little longer"] * 3)["input_ids"]
    example = list(pad(ids, network.tokenizer.pad_token_id, torch.device("cpu")).values())
    if network.reads == "apart":
        example = [one.unflatten(0, (-1, 2)) for one in example]
    elif student.columns.pair and network.marks_sides:
        example.append(torch.zeros_like(example[0]))
    try:
        with _silenced():
            program = torch.onnx.export(
                module,
                tuple(example),
                dynamic_shapes=[{0: "batch", one.dim() - 1: "tokens"} for one in example],
                output_names=["logits"],
                opset_version=_OPSET,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).partition("\n")[0]
        raise L2AError(f"torch cannot export this student's architecture: {cause}") from None
    assert program
    model = program.model_proto
    # These are stack traces, with the paths of this machine.
    for node in model.graph.node:
        node.ClearField("metadata_props")
    if int8:
        quantise(model.graph)
    onnx.save(model, path)


def write_tokenizer(network: Network, path: Path) -> None:
    """A file that pads and cuts by itself, and reads a `[MASK]` in a text as text."""
    tokenizer = network.tokenizer
    if not tokenizer.is_fast:
        raise L2AError("This student's tokenizer has no form that runs without transformers.")
    content = json.loads(tokenizer.backend_tokenizer.to_str())
    content["added_tokens"] = [token for token in content["added_tokens"] if not token["special"]]
    alone = Tokenizer.from_str(json.dumps(content))
    alone.enable_truncation(network.window, direction=tokenizer.truncation_side)
    alone.enable_padding(pad_id=tokenizer.pad_token_id, pad_token=tokenizer.pad_token)
    alone.save(str(path))


@contextmanager
def _silenced() -> Iterator[None]:
    """The exporter's remarks are about itself, and the export is checked afterwards."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"), quiet():
            yield
    finally:
        logger.setLevel(level)
