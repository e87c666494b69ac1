"""Labels: which spellings are one category, and which differ in meaning."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable

import pandas as pd

from ._cells import as_text
from ._names import listed, tidy

# In a symbol, case carries meaning: alleles (A, a), genotypes (AaBb, A/a), Co and CO, mW and MW.
_SYMBOL = re.compile(r"(?!no$)[^\W\d_]{1,2}|(\W*([^\W\d_])\W?\2)+")
_INITIALS = ({"m", "f"}, {"y", "n"}, {"t", "f"})  # of words, so they are no symbols


def _normal(label: str) -> str:
    return tidy(unicodedata.normalize("NFKC", label))


def _key(label: str) -> str:
    """What '07', '7' and '7.0' share, or a label and its full-width form."""
    return re.sub(r"^(-?)0*(\d+)(?:\.0*)?$", r"\1\2", _normal(label))


def _caseless(label: str) -> str:
    return _key(label).casefold()


def _grouped(labels: Iterable[str], key: Callable[[str], str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for label in labels:
        groups[key(label)].append(label)
    return groups


def _case_matters(word: str, spellings: list[str]) -> bool:
    usual = (word, word.upper(), word.title(), word.capitalize())
    unusual = {_key(spelling) for spelling in spellings}.difference(usual)  # such as AbC and aBC
    return bool(_SYMBOL.fullmatch(word)) or len(unusual) > 1


def as_labels(column: pd.Series) -> pd.Series:
    """The cells as text, each label in its commonest spelling.

    In a `category` column, '07' and '7' stay apart, and 'NA' is a label.
    """
    text = label_cells(column)
    key = _normal if column.dtype == "category" else _key
    by_word = _grouped(text.value_counts().index, lambda label: key(label).casefold())
    initials = len(by_word) == 2 and set(by_word) in _INITIALS
    commonest: dict[str, str] = {}
    for word, spellings in by_word.items():
        apart = len(spellings) > 1 and not initials and _case_matters(word, spellings)
        for same in _grouped(spellings, key).values() if apart else [spellings]:
            commonest |= dict.fromkeys(same, tidy(same[0]))
    return text.map(commonest).astype("str")


def label_cells(column: pd.Series) -> pd.Series:
    """The cells as text, without padding, and with NaN for the missing ones."""
    if column.dtype != "category":
        return as_text(column)
    text = column.astype("str").str.strip()
    return text.mask(text == "")


def spelling_notes(column: pd.Series) -> list[str]:
    """Say which spellings `as_labels` joins, and which it keeps apart by their case alone."""
    cells, labels = label_cells(column), as_labels(column)
    joined = dict(
        zip(cells[cells != labels].dropna(), labels[cells != labels].dropna(), strict=True)
    )
    notes = []
    if joined:
        pairs = [f"{cell!r} as {label!r}" for cell, label in list(joined.items())[:3]]
        rest = f" and {len(joined) - 3:,} more" if len(joined) > 3 else ""
        notes.append(f"In {column.name!r}, took {', '.join(pairs)}{rest}.")
    by_word = _grouped(labels.dropna().unique(), lambda label: _normal(label).casefold())
    if apart := [label for same in by_word.values() if len(same) > 1 for label in sorted(same)]:
        notes.append(f"In {column.name!r}, letter case keeps {listed(apart)} apart.")
    return notes


def match_labels(found: Iterable[str], known: list[str]) -> list[str | None]:
    """For each label found, the known one that it spells, trying the strictest likeness first."""
    likenesses = [(key, _grouped(known, key)) for key in (tidy, _key, _caseless)]
    case_counts = len(likenesses[-1][1]) < len(likenesses[-2][1])

    def match(label: str) -> str | None:
        strict = case_counts and _SYMBOL.fullmatch(_caseless(label))
        for key, groups in likenesses[:-1] if strict else likenesses:
            if len(candidates := groups.get(key(label), [])) == 1:
                return candidates[0]
        return None

    return [match(label) for label in found]
