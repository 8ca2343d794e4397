"""l2a as a scikit-learn classifier."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from l2a.data.cells import is_missing
from l2a.data.labels import name_in
from l2a.data.records import label_key
from l2a.data.tables import Data
from l2a.errors import L2AError
from l2a.options import StrPath, merged
from l2a.pipeline import distill

# A run's config.yaml names its own files and columns, which would stand in for X.
_ONLY_X: dict[str, Any] = {
    "task": "classification",
    "data.text_columns": [],
    **{f"data.{n}": None for n in ("train", "validation", "test", "pair_column", "label_column")},
}


class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Takes the keywords of `distill`. `X` holds texts, or in two columns pairs of texts.

    After `fit`, `student_` is the model, and `metrics_` what `metrics.json` would hold.
    """

    def __init__(
        self,
        preset: str | None = None,
        *,
        teacher: StrPath | None = None,
        student: StrPath | None = None,
        generator: Any = None,
        selector: Any = None,
        unlabeled: Data | None = None,
        source: Data | None = None,
        config: Mapping[str, Any] | StrPath | None = None,
        settings: Mapping[str, Any] | None = None,
        seed: int | None = None,
        progress: bool = False,
    ) -> None:
        self.preset, self.teacher, self.student = preset, teacher, student
        self.generator, self.selector = generator, selector
        self.unlabeled, self.source = unlabeled, source
        self.config, self.settings, self.seed, self.progress = config, settings, seed, progress

    def fit(self, X: Any, y: Any) -> Self:
        texts, y = _texts(X), column_or_1d(y, warn=True)
        check_consistent_length(texts, y)
        if any(map(is_missing, y)):
            raise L2AError("y has missing labels. Pass the texts of those rows as `unlabeled`.")
        check_classification_targets(y)
        classes, indices = np.unique(y, return_inverse=True)
        names = [name_in(label, "y", "label") for label in classes]
        # Names help a model to learn, but l2a would merge `a` with `A`.
        if len(set(map(label_key, names))) < len(names):
            names = list(map(str, range(len(names))))
        rows = [
            dict(zip(("text", "text_pair"), sides, strict=False)) | {"label": names[index]}
            for sides, index in zip(texts, indices, strict=True)
        ]
        options = self.get_params(deep=False) | {"settings": merged([self.settings or {}, _ONLY_X])}
        result = distill(rows, **options)
        self.classes_, self.student_, self.metrics_ = classes, result.student, result.metrics
        self._columns = [names.index(label) for label in result.student.labels]
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """A row for each text, in the order of `classes_`."""
        check_is_fitted(self)
        texts: Any = [sides if len(sides) > 1 else sides[0] for sides in _texts(X)]
        probabilities = np.zeros((len(texts), len(self.classes_)))
        probabilities[:, self._columns] = self.student_.predict_proba(texts)
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        return probabilities

    def predict(self, X: Any) -> Any:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        return tags


def _texts(X: Any) -> list[list[str]]:
    table = np.asarray(X, dtype=object)
    table = table[:, None] if table.ndim == 1 else table
    if table.ndim != 2 or table.shape[1] not in (1, 2):
        raise L2AError(f"X must hold one or two columns of texts, and has the shape {table.shape}.")
    for row, sides in enumerate(table):
        if not all(isinstance(side, str) for side in sides):
            raise L2AError(f"Expected text in row {row} of X, found {sides.tolist()!r:.60}.")
    return list(table.tolist())
