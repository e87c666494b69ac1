"""Choosing a table's columns and fitting a model on them, on whichever rows it is given."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from qjax.estimators import LightConeClassifier, LightConeRegressor, LightConeSelector
from qjax.tables import Coding

from ._model import TableModel
from ._study import Study

HowMany = Literal["auto", "all"] | int


@dataclass(frozen=True, eq=False)
class Recipe:
    select: HowMany
    selector_options: dict[str, Any]
    model_options: dict[str, Any]

    def choose(
        self, study: Study, coding: Coding, x: np.ndarray
    ) -> tuple[LightConeSelector, pd.DataFrame]:
        """The fitted selector, and a row for each of the table's own columns, best first."""
        # Some rows may leave fewer columns than all do, where one is constant in them.
        select = self.select if isinstance(self.select, str) else min(self.select, x.shape[1])
        selector = LightConeSelector(
            n_features_to_select=select, target_kind=study.target.kind, **self.selector_options
        ).fit(x, study.target.values, groups=study.groups)
        outputs = pd.DataFrame(
            {
                "importance": selector.feature_importances_,
                "p_value": np.nan if selector.p_values_ is None else selector.p_values_,
                "relevant": selector.relevant_,
                "selected": selector.get_support(),
            },
            index=pd.Index(coding.sources, name="column"),
        )
        ranking = (
            outputs.iloc[np.argsort(selector.ranking_)]
            .groupby("column", sort=False)
            .agg({"importance": "sum", "p_value": "min", "relevant": "any", "selected": "any"})
        )
        if not isinstance(select, str):  # a text column counts once, whatever its outputs
            ranking["selected"] = np.arange(len(ranking)) < select
        order = ["selected", "relevant", "importance"]
        return selector, ranking.sort_values(order, ascending=False)

    def fit(
        self, study: Study, coding: Coding, ranking: pd.DataFrame, earlier: TableModel | None = None
    ) -> TableModel:
        """A model on the selected columns, or on all if none is.

        An `earlier` model on the same columns is refitted, which saves its training and search.
        """
        if ranking.selected.any():
            coding = coding.restrict(ranking.index[ranking.selected])
        x, y = coding.apply(study.features)[0], study.target.values
        if earlier and earlier.coding and earlier.coding.names == coding.names:
            return TableModel(earlier.estimator.refit(x, y), coding, study.target.name)
        # The units were judged from all columns; a few columns alone could pass for copies.
        groups = np.arange(len(y)) if study.groups is None else study.groups
        estimator = LightConeClassifier if study.has_classes else LightConeRegressor
        fitted = estimator(**self.model_options).fit(x, y, groups=groups)
        return TableModel(fitted, coding, study.target.name)
