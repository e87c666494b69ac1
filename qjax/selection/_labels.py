"""Reading a target as classes or as numbers."""

import numpy as np
import pandas as pd
from sklearn.utils.multiclass import type_of_target

from qjax._checks import check_choice
from qjax.kernels import encode_labels

_MOST_GUESSED_CLASSES = 30


def holds_classes(y: np.ndarray, target_kind: str) -> bool:
    """With "auto": text, two values, or a few whole numbers for this many rows."""
    check_choice("target_kind", target_kind, ("auto", "classes", "numbers"))
    if target_kind != "auto":
        return target_kind == "classes"
    if y.dtype.kind not in "iuf":
        return type_of_target(y, raise_unknown=True) != "continuous"
    n_values, most = len(np.unique(y)), min(max(10, len(y) ** 0.5), _MOST_GUESSED_CLASSES)
    return n_values <= 2 or (n_values <= most and bool((y == y.round()).all()))


def class_codes(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Codes and classes in order of first appearance, so that renaming classes changes nothing."""
    codes, classes = pd.factorize(y)
    if len(classes) < 2:
        raise ValueError("`y` has one class only; there is nothing to tell apart.")
    return codes, classes


def strata_of(y: np.ndarray, classes: bool) -> np.ndarray:
    """What folds keep in proportion: the classes, or nothing."""
    return class_codes(y)[0] if classes else np.zeros(len(y), int)


def targets_of(y: np.ndarray, classes: bool) -> np.ndarray:
    """What a kernel is aligned with."""
    return encode_labels(class_codes(y)[0]) if classes else y.astype(float)
