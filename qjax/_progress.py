"""Progress bars."""

from tqdm.auto import tqdm


def progress_bar(show: bool, total: int, label: str) -> tqdm:
    """Drawn on a terminal or in a notebook, and never into a log."""
    return tqdm(total=total, desc=label, leave=False, disable=None if show else True)
