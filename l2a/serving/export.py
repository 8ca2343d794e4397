"""`l2a export`: a student as ONNX, kept only if it answers as the student does."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
from torch import Tensor

from l2a.data.records import paired
from l2a.errors import L2AError, needs_extra
from l2a.files import atomic
from l2a.models import ragged
from l2a.models.predictor import Predictor, check_new_folder
from l2a.models.student import Student
from l2a.options import StrPath
from l2a.progress import bar, shown
from l2a.serving.opening import load

_BATCH_SIZES = (1, 3, 8, 32)
_PROBES, _OWN_TEXTS = 44, 256
_ODD_TEXTS = ("", "Café 😀 [MASK] <mask> </s>")
_LEAST_AGREEMENT = 0.9
# The most of a text's probability that may move: on average, and for any one text.
_TOLERANCES = {"float32": (0.005, 0.02), "int8": (0.05, 0.5)}


def export(
    student: Student | StrPath, output: StrPath, *, int8: bool = False, progress: bool = False
) -> dict[str, float]:
    """Write the student of a run, or a live one, into a new folder. Return what its check found.

    That is the number of `texts` compared with torch, the share of labels that both give
    (`agreement`), and the `mean_difference` and `largest_difference` of their probabilities.
    """
    check_new_folder(folder := Path(output).expanduser().absolute())
    with needs_extra("onnx", "An export"):
        import onnxscript  # noqa: F401

        from l2a.serving import exported, graph
    source = student if isinstance(student, Predictor) else load(student, "cpu")
    if not isinstance(source, Student):
        raise L2AError(f"{student} is an export already. Give the run that it came from.")
    own = [] if source is student else _own_texts(Path(str(student)))
    precision = "int8" if int8 else "float32"
    with atomic(folder) as partial, shown(progress), bar("Exporting"):
        partial.mkdir()
        graph.write_tokenizer(source.network, partial / exported.TOKENIZER)
        graph.write_model(source, partial / exported.MODEL, int8=int8)
        source.describe_in(
            partial, labels=source.labels, export=precision, reads=source.network.reads
        )
        return _check(source, load(partial), own, precision)


def _check(student: Student, copy: Predictor, own: list[str], precision: str) -> dict[str, float]:
    """Compare on batch sizes and lengths that the exporter did not trace."""
    texts, parts, start = own + _probes(student), list[Tensor](), 0
    while batch := texts[start : start + _BATCH_SIZES[len(parts) % len(_BATCH_SIZES)]]:
        parts.append(torch.from_numpy(copy.logits(batch)))
        start += len(batch)
    released = student.network.clone()
    student.task.release_head(released.head)
    ours, theirs = ragged.join(parts).numpy(), released.final_logits(texts).cpu().numpy()
    moved, same = copy.task.difference(ours, theirs), copy.task.alike(ours, theirs)
    on_average, at_most = _TOLERANCES[precision]
    # Random tokens leave labels nearly tied, so only the run's own texts must keep theirs.
    kept = same[: len(own)].sum() >= _LEAST_AGREEMENT * len(own)
    if not (kept and moved.mean() <= on_average and moved.max() <= at_most):
        raise L2AError(
            f"The {precision} export was not kept, as its outputs differ from the student's"
            f" by {moved.mean():.3f} on average and by up to {moved.max():.3f}, and"
            f" {1 - same.mean():.0%} of its labels differ."
            + " Try it without --int8."
            * (precision == "int8")
        )
    return {
        "texts": len(texts),
        "agreement": float(same.mean()),
        "mean_difference": float(moved.mean()),
        "largest_difference": float(moved.max()),
    }


def _probes(student: Student) -> list[str]:
    """Texts of random tokens, from one token to more than the model reads."""
    tokenizer, rng = student.network.tokenizer, np.random.default_rng(0)
    lengths = rng.permutation(np.geomspace(1, 1.2 * student.network.window, _PROBES).astype(int))
    drawn = [rng.integers(len(tokenizer), size=length).tolist() for length in lengths]
    texts = [*tokenizer.batch_decode(drawn, skip_special_tokens=True), *_ODD_TEXTS]
    pairs = map(paired, texts, texts[1:] + texts[:1], strict=True)
    return list(pairs) if student.columns.pair else texts


def _own_texts(run: Path) -> list[str]:
    """Some texts of the student's domain, if the run has its samples."""
    try:
        with pq.ParquetFile(run.expanduser() / "samples.parquet") as file:
            rows = next(file.iter_batches(_OWN_TEXTS)).to_pylist()
    except OSError, pa.ArrowInvalid:
        return []
    return [paired(r["text"], r["text_pair"]) if "text_pair" in r else r["text"] for r in rows]
