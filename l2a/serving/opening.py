"""Opening a run, a saved student or an export, and importing only what that one needs."""

import os
from pathlib import Path
from typing import Any

from l2a.data.columns import Columns
from l2a.errors import L2AError, needs_extra
from l2a.models.manifest import read_manifest
from l2a.models.predictor import MANIFEST, Predictor
from l2a.tasks import form_of, stored_task


def load(path: str | os.PathLike[str], device: str = "auto") -> Predictor:
    """Load a run folder, a student folder or an export. No code or pickle in it is run."""
    folder, manifest, columns = find_model(path)
    if "export" not in manifest:
        from l2a.models.student import load_saved

        model: Predictor = load_saved(folder, manifest["task"], columns, device)
    elif device in ("auto", "cpu"):
        with needs_extra("onnx", "An export"):
            from l2a.serving.exported import ExportedStudent
        model = ExportedStudent(folder, read_manifest(folder / MANIFEST, "labels"), columns)
    else:
        raise L2AError(f"l2a runs an export on the CPU. For {device!r}, load the run itself.")
    model.provenance = manifest.get("training", {})
    return model


def find_model(path: str | os.PathLike[str]) -> tuple[Path, dict[str, Any], Columns]:
    """The model's own folder, its manifest and the columns that it was trained on."""
    root = Path(path).expanduser()
    folder = next((f for f in (root, root / "student") if (f / MANIFEST).is_file()), None)
    if folder is None:
        problem = "holds no finished run or saved student" if root.exists() else "does not exist"
        raise L2AError(f"{path} {problem}. Give a folder that `l2a train` or `l2a export` wrote.")
    manifest = read_manifest(folder / MANIFEST, "task", "text_columns", "label_column")
    form = form_of(stored_task(manifest["task"], folder))
    return folder, manifest, Columns.from_stored(manifest, form)
