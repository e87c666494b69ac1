"""Column names: making them unique, and finding the one a user means."""

import difflib
import re
import unicodedata
from collections.abc import Iterable


def tidy(text: object) -> str:
    """Text without padding, with one kind of space and one spelling of each accent."""
    return " ".join(unicodedata.normalize("NFC", str(text)).split())


def fold(text: object) -> str:
    return tidy(unicodedata.normalize("NFKC", str(text))).casefold()


def words(name: str) -> list[str]:
    """The words of a name in any style.

    >>> words("PassengerId"), words("row_no.")
    (['passenger', 'id'], ['row', 'no'])
    """
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def listed(items: Iterable[object], limit: int = 6) -> str:
    quoted = [repr(str(item)[:60]) for item in items]
    rest = f" and {len(quoted) - limit:,} more" if len(quoted) > limit else ""
    return ", ".join(quoted[:limit]) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def as_list(columns: str | int | Iterable[str | int]) -> list[str | int]:
    """One column or several. A lone name is not a list of its letters."""
    return [columns] if isinstance(columns, str | int) else list(columns)


def default_names(count: int) -> list[str]:
    return [f"x{position}" for position in range(count)]


def unique_names(header: Iterable[object]) -> list[str]:
    """Blank and repeated names are spelt as pandas spells them."""
    names: dict[str, None] = {}
    for position, cell in enumerate(header):
        name = stem = tidy(cell) or f"Unnamed: {position}"
        copies = 0
        while name in names:
            copies += 1
            name = f"{stem}.{copies}"
        names[name] = None
    return list(names)


def match_name(names: list[str], wanted: str) -> str | None:
    """The name that is `wanted`, or else differs from it only in case and padding."""
    if wanted in names:
        return wanted
    key = fold(wanted)
    matches = [name for name in names if fold(name) == key]
    if len(matches) > 1:
        raise ValueError(f"{wanted!r} could be any of {listed(matches)}. Give the exact name.")
    return matches[0] if matches else None


def suggestion(names: Iterable[str], wanted: str) -> str:
    by_key, key = {fold(name): name for name in names}, fold(wanted)
    nearest = difflib.get_close_matches(key, by_key) or [k for k in by_key if key and key in k]
    if nearest:
        return f"Did you mean {listed(by_key[k] for k in nearest)}?"
    return f"The table has {listed(by_key.values(), 20)}."


def find_column(
    names: Iterable[str], name_or_position: str | int, *, positions: bool = True
) -> str:
    """Find the column that a user means.

    Args:
        names: the table's column names.
        name_or_position: a name in any letter case, or a position (0 is the first, -1 the last).
            Text is tried as a name first; an `int` is always a position.
        positions: whether text such as "2" may be a position.

    Returns:
        The name as the table spells it.

    >>> find_column(["Mass", "Species"], " species"), find_column(["Mass", "Species"], "-2")
    ('Species', 'Mass')
    """
    names = list(names)
    if isinstance(name_or_position, str):
        if (name := match_name(names, name_or_position)) is not None:
            return name
        if not positions or not re.fullmatch(r"\s*-?\d+\s*", name_or_position):
            hint = suggestion(names, name_or_position)
            raise ValueError(f"There is no column {name_or_position!r}. {hint}")
    position = int(name_or_position)
    if not -len(names) <= position < len(names):
        raise ValueError(
            f"There is no column at position {position}: "
            f"positions run from 0 to {len(names) - 1}, and -1 is the last."
        )
    return names[position]
