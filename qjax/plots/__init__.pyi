from ._clustering import coreset_cut as coreset_cut
from ._clustering import cost_bars as cost_bars
from ._clustering import outcome_histogram as outcome_histogram
from ._clustering import qaoa_landscape as qaoa_landscape
