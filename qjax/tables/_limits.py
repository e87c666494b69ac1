"""Sizes past which a file is refused before it is parsed."""

MAX_CELLS = 250_000_000  # 2 GB as float64
MAX_COLUMNS = 20_000
MAX_WORKBOOK_CELLS = 5_000_000  # a workbook is parsed cell by cell, in Python
MAX_WORKBOOK_BYTES = 100_000_000


def check_size(rows: int, columns: int, max_cells: int = MAX_CELLS) -> None:
    if rows * columns > max_cells or columns > MAX_COLUMNS:
        raise ValueError(
            f"About {rows:,} rows of {columns:,} columns is too large: this format's limits are "
            f"{max_cells:,} cells and {MAX_COLUMNS:,} columns. Save a part of the table."
        )
