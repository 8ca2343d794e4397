"""An exported student, on onnxruntime and tokenizers alone."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from l2a.data.columns import Columns
from l2a.data.records import paired, sides
from l2a.data.words import spaced
from l2a.errors import L2AError
from l2a.models.grouping import length_groups
from l2a.models.predictor import Predictor
from l2a.models.windows import cut_windows
from l2a.tasks import create_answers
from l2a.tasks.answers import Logits

MODEL, TOKENIZER = "model.onnx", "tokenizer.json"
_MOST_TOKENS = 512
_SEGMENTS = "token_type_ids"
Sequences = Sequence[Sequence[int]]


class ExportedStudent(Predictor):
    def __init__(self, folder: Path, manifest: Mapping[str, Any], columns: Columns) -> None:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        # onnxruntime does not read this, by which users limit torch.
        if (threads := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
            options.intra_op_num_threads = int(threads)
        ways = {"text": self._whole, "words": self._words, "apart": self._apart}
        try:
            super().__init__(create_answers(manifest["task"], manifest["labels"]), columns)
            self._read = ways[manifest.get("reads", "text")]
            self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
            self._pad_id = (self._tokenizer.padding or {})["pad_id"]
            self._window = (self._tokenizer.truncation or {})["max_length"]
            self._tokenizer.no_padding()
            if self._read == self._words:
                self._tokenizer.no_truncation()
            self._session = onnxruntime.InferenceSession(
                folder / MODEL, options, providers=["CPUExecutionProvider"]
            )
            probe = paired("a", "b") if columns.pair else "a"
            if (outputs := self.logits([probe]).shape[-1]) != len(self.labels):
                raise ValueError(f"it has {len(self.labels)} labels for {outputs} outputs.")
        # Both libraries raise plain exceptions.
        except Exception as error:
            cause = str(error).partition("\n")[0]
            raise L2AError(f"The export in {folder} is damaged: {cause}") from None

    def logits(self, texts: list[str]) -> Logits:
        return self._read(texts)

    def count_cut(self, texts: list[str]) -> int:
        if self._read == self._apart:
            inputs: list[Any] = [max(sides(text), key=len) for text in texts]
        else:
            inputs = [tuple(sides(text)) for text in texts] if self.columns.pair else texts
        return sum(bool(one.overflowing) for one in self._tokenizer.encode_batch_fast(inputs))

    def run(self, sequences: Sequences, segments: Sequences = (), sides: int = 0) -> Logits:
        """One call to the model, on token ids. With `sides`, so many in a row make one input."""
        lengths = np.array([len(sequence) for sequence in sequences])
        mask = np.arange(lengths.max()) < lengths[:, None]
        inputs = {"attention_mask": mask.astype(np.int64)}
        for name, rows, fill in (("input_ids", sequences, self._pad_id), (_SEGMENTS, segments, 0)):
            if rows:
                inputs[name] = np.full(mask.shape, fill, np.int64)
                inputs[name][mask] = np.concatenate(rows)
        shape = (-1, sides, mask.shape[1]) if sides else mask.shape
        logits: Logits = self._session.run(None, {k: v.reshape(shape) for k, v in inputs.items()})[
            0
        ]
        return logits

    def _whole(self, texts: list[str]) -> Logits:
        inputs = [tuple(sides(text)) for text in texts] if self.columns.pair else texts
        encodings = self._tokenizer.encode_batch_fast(inputs)
        ids = [encoding.ids for encoding in encodings]
        marked, groups = _SEGMENTS in (one.name for one in self._session.get_inputs()), _groups(ids)
        parts = [
            self.run([ids[i] for i in group], [encodings[i].type_ids for i in group if marked])
            for group in groups
        ]
        return _in_order(parts, groups)

    def _apart(self, texts: list[str]) -> Logits:
        ids = self._ids([side for text in texts for side in sides(text)])
        pairs = list(zip(ids[::2], ids[1::2], strict=True))
        groups = length_groups([2 * max(map(len, pair)) for pair in pairs], _MOST_TOKENS)
        parts = [self.run([side for i in group for side in pairs[i]], sides=2) for group in groups]
        return _in_order(parts, groups)

    def _words(self, texts: list[str]) -> Logits:
        texts = [spaced(text) for text in texts]
        windows = cut_windows(texts, self._tokenizer.encode_batch(texts), self._window)
        ids = windows.sequences
        starts, before, parts = np.zeros(len(ids), np.int64), 0, []
        for group in _groups(ids):
            rows, width, tags = (logits := self.run([ids[index] for index in group])).shape
            starts[group], before = before + width * np.arange(rows), before + width * rows
            parts.append(logits.reshape(-1, tags))
        tokens: Logits = np.concatenate([*parts, np.zeros_like(parts[0][:1])])
        return tokens[windows.word_indices(starts, before)]

    def _ids(self, texts: list[str]) -> list[list[int]]:
        return [encoding.ids for encoding in self._tokenizer.encode_batch_fast(texts)]


def _groups(sequences: Sequences) -> list[list[int]]:
    return length_groups([len(sequence) for sequence in sequences], _MOST_TOKENS)


def _in_order(parts: list[Logits], groups: list[list[int]]) -> Logits:
    return np.concatenate(parts)[np.concatenate(groups).argsort()]
