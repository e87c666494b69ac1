"""Dates as days since 1970, without guessing between day-first and month-first."""

import numpy as np
import pandas as pd

from ._cells import as_text, place

_ISO = "ISO8601"
_DATE = (
    r"\d{4}[-/]\d\d?[-/]\d|\d\d?[-/.]\d\d?[-/.]\d\d|\d\d?[ -]\w{3,9}[ -]\d\d|\w{3,9} \d\d?, \d{4}"
)
_DAYS = [
    *("%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d-%m-%Y", "%m-%d-%Y", "%d.%m.%Y"),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y"),
]
_TIMES = ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"]
_FORMATS = [_ISO, *(day + time for day in _DAYS for time in _TIMES)]


def _parse(text: pd.Series, date_format: str) -> pd.Series:
    dated = text.where(text.str.match(_DATE))  # pandas would also take "2024" and "today"
    moments = pd.to_datetime(dated, format=date_format, errors="coerce", utc=True)
    return (moments - pd.Timestamp(0, unit="s", tz="UTC")) / pd.Timedelta(days=1)


def _formats_seen(text: pd.Series) -> list[str]:
    sample = text.dropna().head(5)
    if not sample.str.match(_DATE).any():
        return []
    return [date_format for date_format in _FORMATS if _parse(sample, date_format).count()]


def holds_dates(column: pd.Series) -> bool:
    text = as_text(column)
    return bool(_formats_seen(text)) and 2 * text.str.match(_DATE).sum() > text.count()


def as_days(column: pd.Series, learned: str = "") -> tuple[np.ndarray, str]:
    """Days since 1970, and the format read. The `learned` format settles an ambiguous column."""
    text = as_text(column)
    readings = {form: _parse(text, form) for form in _formats_seen(text) or [learned or _ISO]}
    best = max(readings, key=lambda form: (readings[form].count(), form == learned))
    days = readings[best]
    fix = "Write dates year first, like 2024-01-31."
    if (wrong := text.notna() & days.isna()).any():
        raise ValueError(f"{place(column, wrong)}, which is not a date like the others. {fix}")
    for other in readings.values():
        differ = days.notna() & (other != days)
        if best != learned and other.count() == days.count() and differ.any():
            raise ValueError(f"{place(column, differ)}: the day could be first or second. {fix}")
    return days.to_numpy(), best
