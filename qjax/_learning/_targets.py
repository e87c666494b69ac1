"""Reading a target as classes or as numbers. `qjax.tables` uses it, so it loads without JAX."""

import re

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

_CLASS_WORDS = {"class", "category", "type", "group", "cluster", "species", "digit"}
_MOST_UNNAMED_CODES = 10  # a longer run of whole numbers is more often a count


def holds_classes(y: ArrayLike, target_kind: str = "auto", name: object = None) -> bool:
    """Whether `y` holds classes. `name` is its column's name, by default `y.name`.

    With "auto", these are classes: text, a categorical column, two values, whole numbers under a
    name such as "class", and a few codes that count from about zero. A scale such as 3 to 8 has an
    order worth keeping, so it is numbers.
    """
    if target_kind in ("classes", "numbers"):
        return target_kind == "classes"
    if target_kind != "auto":
        raise ValueError(
            f"`target_kind` must be one of 'auto', 'classes', 'numbers', got {target_kind!r}."
        )
    if isinstance(getattr(y, "dtype", None), pd.CategoricalDtype):
        return True
    values = pd.Series(np.asarray(y).ravel()).infer_objects().to_numpy()
    if values.dtype.kind not in "iuf":
        return True
    levels = np.unique(values)
    if len(levels) <= 2:
        return True
    if (levels != levels.round()).any() or 2 * len(levels) > len(values):
        return False
    first, span = float(levels[0]), float(levels[-1]) - float(levels[0]) + 1
    heading = str(getattr(y, "name", "") if name is None else name)
    words = {word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+", heading)}
    if words & _CLASS_WORDS or ("label" in words and span == len(levels)):
        return True
    return abs(first) <= 1 and span <= _MOST_UNNAMED_CODES


def class_codes(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Codes and classes in order of first appearance, so that renaming classes changes nothing."""
    codes, classes = pd.factorize(y)
    if (codes < 0).any():
        raise ValueError(f"`y` has no class in row {np.argmax(codes < 0)}.")
    if len(classes) < 2:
        raise ValueError("`y` has one class only; there is nothing to tell apart.")
    return codes, classes


def strata_of(y: np.ndarray, classes: bool) -> np.ndarray:
    """What folds keep in proportion: the classes, or nothing."""
    return class_codes(y)[0] if classes else np.zeros(len(y), int)


def targets_of(y: np.ndarray, classes: bool) -> np.ndarray:
    """What a kernel is aligned with: ±1 for two classes, one-hot columns for more, or numbers."""
    from qjax.kernels import encode_labels

    return encode_labels(class_codes(y)[0]) if classes else y.astype(float)
