"""A fitted estimator together with the coding of its table."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from qjax import estimators
from qjax.estimators._internal import load_bare
from qjax.tables import Coding, find_column

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

Notify = Callable[[str], object]


@dataclass(frozen=True, eq=False)
class TableModel:
    """A model that reads a table's own columns, by name.

    Attributes:
        estimator: a fitted classifier, regressor or `CoresetKMeans`.
        coding: what turns a table into the estimator's input. None if the estimator was fitted on
            a DataFrame of numbers, whose column names it knows.
        target: the name of the column that it predicts.
    """

    estimator: BaseEstimator
    coding: Coding | None
    target: str | None = None

    def predict(self, table: pd.DataFrame, *, notify: Notify | None = None) -> pd.DataFrame:
        """Predict every row of a table.

        Args:
            table: rows that have the model's columns, in any order, beside any others.
            notify: is called with each note on cells that were filled or new; `print` will do.

        Returns:
            A row for each of the table's, with the same index: the `prediction` and the
            probability of each class, or the `cluster`.
        """
        x, notes = self.coding.apply(table) if self.coding else (self._named_columns(table), [])
        if notify:
            for note in notes:
                notify(note)
        if not hasattr(self.estimator, "predict_proba"):
            heading = "cluster" if hasattr(self.estimator, "cluster_centers_") else "prediction"
            return pd.DataFrame({heading: self.estimator.predict(x)}, table.index)
        classes, probabilities = self.estimator.classes_, self.estimator.predict_proba(x)
        names = [f"probability of {label}" for label in classes]
        predictions = pd.DataFrame(probabilities, table.index, names)
        predictions.insert(0, "prediction", classes[probabilities.argmax(axis=1)])
        return predictions

    def _named_columns(self, table: pd.DataFrame) -> pd.DataFrame:
        names = list(self.estimator.feature_names_in_)
        found = [find_column(table.columns, name, positions=False) for name in names]
        return table[found].set_axis(names, axis=1)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to `path`, as a file that `qjax predict` and `TableModel.load` read."""
        coding = {"coding": self.coding.to_json()} if self.coding else {}
        estimators.save(self.estimator, path, metadata=coding | {"target": self.target})

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, only_to_predict: bool = False) -> TableModel:
        """Open a saved model.

        Args:
            path: a file from `save`, from a command's `--out`, or from `qjax.save` on a predictor
                that was fitted on a DataFrame.
            only_to_predict: whether the model need serve only its `predict`. That can spare the
                import of scikit-learn, and then `estimator` is not the real one.

        Returns:
            The model.
        """
        metadata = estimators.load_metadata(path)
        coded = isinstance(metadata, dict) and "coding" in metadata
        estimator = (load_bare if only_to_predict and coded else estimators.load)(path)
        predicts = hasattr(estimator, "predict") or hasattr(estimator, "predict_proba")
        if not predicts or not hasattr(estimator, "n_features_in_"):
            raise ValueError(f"{path} holds a {type(estimator).__name__}, not a fitted predictor.")
        if coded:
            return cls(estimator, Coding.from_json(metadata["coding"]), metadata.get("target"))
        if not hasattr(estimator, "feature_names_in_"):
            raise ValueError(f"{path} was fitted without column names, so none can be matched.")
        return cls(estimator, None)
