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
        marks = {"token_type_ids": token_type_ids} if network.marks_sides else {}
        found = network.model(input_ids=input_ids.flatten(0, -2), attention_mask=mask, **marks)[0]
        if isinstance(network, MeanPooled):
            found = network.from_sums(_sums(found, mask))
        elif isinstance(network, PairNetwork) and token_type_ids is not None:
            found = network.from_sums(
                _sums(found, mask - token_type_ids), _sums(found, token_type_ids)
            )
        elif isinstance(network, PairNetwork):
            found = network.from_sums(*_sums(found, mask).unflatten(0, (-1, 2)).unbind(dim=1))
        logits: Tensor = network.head(network.head_inputs(found))
        return logits


def _sums(states: Tensor, mask: Tensor) -> Tensor:
    return (states * mask[..., None]).sum(dim=1)


def write_model(student: Student, path: Path, *, int8: bool) -> str:
    """Write the graph, and return how it reads a text.

    It takes the mean itself, so it drops the layer that does that for transformers.
    """
    network = unfold(student.network.clone())
    student.task.release_head(network.head)
    network.expose_attention()
    module, reads = _Logits(network).cpu().eval(), network.reads
    reads = "together" if student.columns.pair and reads == "text" else reads
    ids = network.tokenize(["a short text", "and one that is a little longer"] * 3)["input_ids"]
    example = list(pad(ids, network.tokenizer.pad_token_id, torch.device("cpu")).values())
    if reads == "apart":
        example = [one.unflatten(0, (-1, 2)) for one in example]
    if reads == "together":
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
    return reads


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
