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
from l2a.serving.int8 import quantise

# The first with Gelu as one operator.
_OPSET = 20


class _Logits(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        pooled = self.network.model(input_ids=input_ids, attention_mask=attention_mask)[0]
        if isinstance(self.network, MeanPooled):
            pooled = self.network.from_sums((pooled * attention_mask[..., None]).sum(dim=1))
        logits: Tensor = self.network.head(pooled)
        return logits


def write_model(network: Network, path: Path, *, int8: bool) -> None:
    """The graph takes the mean itself, so it drops the layer that does that for transformers."""
    module = _Logits(unfold(network.clone())).cpu().eval()
    module.network.expose_attention()
    ids = network.tokenize(["a short text", "and one that is a little longer"])["input_ids"]
    example = pad(ids, network.tokenizer.pad_token_id, torch.device("cpu"))
    try:
        with _silenced():
            program = torch.onnx.export(
                module,
                tuple(example.values()),
                dynamic_shapes=[{0: "batch", 1: "tokens"}] * 2,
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
