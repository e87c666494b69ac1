"""Find columns that matter together, and seat them inside one light cone."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from qjax._checks import as_real, check_choice
from qjax._learning import find_units, normal_scores
from qjax.kernels._internal import as_targets
from qjax.simulator._internal import check_table

from .relevance import Interaction, Search, Waves, contrasts, seat, z_scores

_FALSE_ALARMS = 0.05  # for each size of interaction
_MAIN_EFFECT_ALARMS = 0.005


@dataclass(frozen=True, eq=False)
class Screening:
    """What `screen` found.

    Attributes:
        interactions: the significant ones, best first. Each has its `columns` and its evidence
            `z`, in standard deviations.
        main_effects: (d,), the evidence that each column matters alone, in standard deviations.
        order: (d,). In `x[:, order]`, a pair shares a first-layer block of `brickwork`, and a
            triple or quadruple a cone of depth 2. The other columns are paired, the strongest
            with the weakest.
    """

    interactions: list[Interaction]
    main_effects: np.ndarray
    order: np.ndarray


def screen(
    x: ArrayLike, y: ArrayLike, *, largest: int = 3, groups: ArrayLike | None = None
) -> Screening:
    """Test sets of columns for a joint effect on `y`. The tests are classical, and run no circuit.

    Args:
        x: (N, d). Only the order of each column's values counts.
        y: (N,) or (N, c) numbers. Pass more than two classes, or text, through `encode_labels`.
        largest: the most columns in a set, from 1 to 4. Each size has a 5% chance of a false alarm.
            Pairs of columns that each matter alone get a second, finer test, with its own 5%.
        groups: (N,) labels of rows that depend on each other. Without them, copies of a row and
            serial rows are detected.

    Returns:
        The interactions, each column's own effect, and an order of the columns for `brickwork`.

    >>> x, y = qjax.datasets.parity(jax.random.key(0), 200, n_features=20, columns=(3, 11, 17))
    >>> qjax.screen(x, y).interactions[0].columns
    (3, 11, 17)
    """
    check_choice("largest", largest, (1, 2, 3, 4))
    table = np.asarray(check_table(x, None), float)
    as_targets(y, len(table), centered=True)  # for its checks: its rounding would tie ranks
    targets = np.asarray(as_real("y", np.asarray(y))).reshape(len(table), -1)
    scores, units = normal_scores(table), find_units(table, targets[:, 0], False, groups)
    levels = dict.fromkeys(("trend", "bend"), _MAIN_EFFECT_ALARMS)
    levels |= dict.fromkeys(("pairs", "triples", "quadruples")[: largest - 1], _FALSE_ALARMS)
    if largest > 1:
        levels["known pairs"] = _FALSE_ALARMS
    search = Search(scores, Waves.of(scores), contrasts(targets), units, levels).run()
    main_effects = z_scores(np.minimum(search.log_p["trend"], search.log_p["bend"]))
    interactions = search.interactions
    order = seat((interaction.columns for interaction in interactions), main_effects)
    return Screening(interactions, main_effects, order)
