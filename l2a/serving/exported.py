"""An exported student, on onnxruntime and tokenizers alone."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from l2a.data.rows import Columns
from l2a.errors import L2AError
from l2a.models.grouping import length_groups
from l2a.models.predictor import Logits, Predictor
from l2a.tasks import create_answers

MODEL, TOKENIZER = "model.onnx", "tokenizer.json"
_MOST_TOKENS = 512


class ExportedStudent(Predictor):
    def __init__(self, folder: Path, kind: str, labels: Sequence[str], columns: Columns) -> None:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        # onnxruntime does not read this, by which users limit torch.
        if (threads := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
            options.intra_op_num_threads = int(threads)
        try:
            super().__init__(create_answers(kind, labels), columns)
            self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
            self._pad_id = (self._tokenizer.padding or {})["pad_id"]
            self._tokenizer.no_padding()
            self._session = onnxruntime.InferenceSession(
                folder / MODEL, options, providers=["CPUExecutionProvider"]
            )
            if (outputs := self.logits([""]).shape[1]) != len(labels):
                raise ValueError(f"it has {len(labels)} labels for {outputs} outputs.")
        # Both libraries raise plain exceptions.
        except Exception as error:
            cause = str(error).partition("\n")[0]
            raise L2AError(f"The export in {folder} is damaged: {cause}") from None

    def logits(self, texts: list[str]) -> Logits:
        sequences = [encoding.ids for encoding in self._tokenizer.encode_batch_fast(texts)]
        groups = length_groups([len(sequence) for sequence in sequences], _MOST_TOKENS)
        parts = [self.run([sequences[index] for index in group]) for group in groups]
        return np.concatenate(parts)[np.concatenate(groups).argsort()]

    def run(self, sequences: Sequence[Sequence[int]]) -> Logits:
        """One call to the model, on token ids."""
        lengths = np.array([len(sequence) for sequence in sequences])
        mask = np.arange(lengths.max()) < lengths[:, None]
        ids = np.full(mask.shape, self._pad_id, np.int64)
        ids[mask] = np.concatenate(sequences)
        inputs = {"input_ids": ids, "attention_mask": mask.astype(np.int64)}
        logits: Logits = self._session.run(None, inputs)[0]
        return logits
