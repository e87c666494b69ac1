from ._model import TableModel as TableModel
from ._scores import HeldOutScores as HeldOutScores
from ._scores import Score as Score
from ._select import ColumnSelection as ColumnSelection
from ._select import select_columns as select_columns
