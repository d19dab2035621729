"""A column of dates, read only where it has one meaning."""

import pandas as pd

from par_ppl import columns

FORMATS = ["ISO8601", "%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%B %d, %Y", "%b %d, %Y", "%d %B %Y", "%d %b %Y"]
FORMATS += ["%m %d, %Y", "%d-%b-%Y", "%d-%b-%y", "%B %Y", "%b %Y"]
EXPECTED = "a date with one meaning, such as 2024-01-31"
TIDYING = {
    r"^Reviewed (in .* on )?": "",
    r"^(\d\d)\.(\d\d?)\.(\d\d?)\.(\s.*)?$": r"20\1-\2-\3",  # only Korean has the last full stop
    r"^(\d{4})\s*[/.년]\s*(\d\d?)\s*[/.월]\s*(\d\d?)\s*[.일]?([\s(].*)?$": r"\1-\2-\3",
    r"^(\d{4}-\d\d?-\d\d?) (오전|오후|.*[AP]M$).*": r"\1",
    r"(:\d\d(?:\.\d+)?) ?([+-]\d\d:?\d\d|UTC)$": r"\1",
    r"^(\d\d?)[/-](\d\d?)[/-](\d{4})": r"\1/\2/\3",
    r"^(\d\d?[/.]\d\d?[/.]\d{4}),?\s.*": r"\1",
}
UNIX_TIME, SERIAL_DAY = r"\d{9,10}(\d{3})?(\.\d+)?", r"[2-6]\d{4}(\.\d+)?"


def as_dates(cells: pd.Series) -> pd.Series:
    """By the writer's own clock, but for Unix time. 01/02/2024 needs another cell to tell the order."""
    text = cells.astype("str").fillna("").str.strip()
    given = ~text.str.lower().isin([*columns.NOT_AVAILABLE, "0", "-1"])
    if given.any() and text[given].str.fullmatch(UNIX_TIME).all():
        seconds = pd.to_numeric(text.where(given))
        return pd.to_datetime(seconds.where(seconds < 1e11, seconds / 1000), unit="s")
    if given.any() and text[given].str.fullmatch(SERIAL_DAY).all():  # a spreadsheet's date that has lost its format
        return pd.to_datetime(pd.to_numeric(text.where(given)), unit="D", origin="1899-12-30")
    for pattern, tidy in TIDYING.items():
        text = text.str.replace(pattern, tidy, regex=True)
    found, wrong = [], []
    for form in FORMATS:
        dates = pd.to_datetime(text.where(given), format=form, errors="coerce", utc=True).dt.tz_localize(None)
        wrong.append(given & dates.isna())
        found += [] if wrong[-1].any() else [dates]
        if found and form != "%m/%d/%Y":
            break
    columns.refuse(cells, given & (found[0] != found[-1]) if found else min(wrong, key=pd.Series.sum), EXPECTED)
    return found[0]
