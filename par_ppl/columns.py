"""Which column of a table is the user, the item, the rating and the text, and what their cells mean."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from par_ppl.errors import InputError

# Usual names, as `_plain` spells them. An earlier group wins, so that an id beats a display name.
# Two columns from the same group are ambiguous.
USUAL_NAMES = {
    "user": [
        "userid reviewerid customerid authorid memberid guestid uid",
        "user",
        "reviewer customer author member guest",
        "username reviewername customername authorname profilename reviewprofilename",
    ],
    "item": [
        "itemid productid businessid hotelid restaurantid movieid bookid appid listingid placeid asin sku",
        "item",
        "product business hotel restaurant movie book app listing place",
        "itemname productname businessname hotelname restaurantname producttitle",
    ],
    "rating": [
        "rating",
        "overall overallrating stars star starrating reviewrating reviewscore ratings",
        "score",
    ],
    "text": [
        "text",
        "reviewtext reviewbody reviewcontent",
        "review reviews body content comment comments feedback",
        "sentence sentences",
    ],
}
USUAL_DATES = "date reviewdate unixreviewtime timestamp time reviewtime createdat created 날짜 작성일"
ROLES = tuple(USUAL_NAMES)
NOT_AVAILABLE = ["", "-", "na", "n/a", "#n/a", "nan", "null", "none"]


def _plain(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name)).casefold()


def count_recognised(header: Iterable[str], named: Mapping[str, str | None]) -> int:
    """How many of these cells are the name of a column that has a role."""
    known = {name for groups in USUAL_NAMES.values() for group in groups for name in group.split()}
    known |= {_plain(name) for name in named.values() if name}
    return sum(_plain(cell) in known for cell in header)


def standardise(
    frame: pd.DataFrame,
    named: Mapping[str, str | None] | None = None,
    required: Iterable[str] = (),
    roles: Iterable[str] = ROLES,
) -> pd.DataFrame:
    """Rename the columns that have a role to `user`, `item`, `rating` and `text`, and set their types.

    Any other role, such as `label`, has no usual name but its own.
    """
    named = {role: name for role, name in (named or {}).items() if name is not None}
    found = {role: named_column(frame, role, name) for role, name in named.items()}
    if len(set(found.values())) < len(found):
        raise InputError("One column is named for two roles. Give each role its own column.")
    free = [column for column in frame.columns if column not in found.values()]
    for role in roles:
        if role not in found and (column := _usual_column(free, role)) is not None:
            found[role] = column
    for role in required:
        if role not in found:
            raise InputError(f"No {role} column among {_listed(frame.columns)}. {_how_to_name(role)}")

    # A column that lost its role must not win it back when the result is standardised again.
    rivals = {
        column: f"other_{column}"
        for role in found
        for column in free
        if column not in found.values() and _plain(column) in _names_down_to(role)
    }
    convert = {"rating": as_numbers, "text": _as_text}
    converted = {role: convert.get(role, as_labels)(frame[column]) for role, column in found.items()}
    return frame.rename(columns={column: role for role, column in found.items()} | rivals).assign(**converted)


def _names_down_to(role: str) -> list[str]:
    groups = USUAL_NAMES.get(role, [role])
    return " ".join(groups[: groups.index(role) + 1]).split()


def named_column(frame: pd.DataFrame, role: str, name: str) -> str:
    matches = [c for c in frame.columns if c == name] or [c for c in frame.columns if _plain(c) == _plain(name)]
    if len(matches) != 1:
        problem = "Several columns are" if matches else "No column is"
        raise InputError(f"{problem} called {name!r}, for the {role}. There are {_listed(frame.columns)}.")
    return matches[0]


def has_column(frame: pd.DataFrame, name: str) -> bool:
    return _plain(name) in map(_plain, frame.columns)


def first_of(frame: pd.DataFrame, usual: str) -> str | None:
    """The column that has the earliest of some usual names."""
    return next((column for name in usual.split() for column in frame.columns if _plain(column) == name), None)


def _usual_column(columns: list[str], role: str) -> str | None:
    for group in USUAL_NAMES.get(role, [role]):
        matches = [column for column in columns if _plain(column) in group.split()]
        if len(matches) > 1:
            advice = _how_to_name(role) if len(set(matches)) > 1 else "Rename all but one."
            raise InputError(f"Any of {_listed(matches)} could be the {role}. {advice}")
        if matches:
            return matches[0]
    return None


def _listed(columns: Iterable[object]) -> str:
    return ", ".join(repr(str(column)[:40]) for column in list(columns)[:30])


def _how_to_name(role: str) -> str:
    return f"Name it with --{role}-column NAME, or {role}='NAME' in Python."


def as_labels(column: pd.Series) -> pd.Series:
    """Ids or categories as strings, missing where blank."""
    if pd.api.types.is_float_dtype(column) and (column.dropna() % 1 == 0).all():
        column = column.map("{:.0f}".format, na_action="ignore")  # whole numbers that a gap turned into floats
    labels = column.astype("str").str.strip()
    return labels.mask(labels == "")


def as_numbers(column: pd.Series) -> pd.Series:
    """Floats, missing where the cell says so. Any other cell is an error."""
    if pd.api.types.is_numeric_dtype(column):
        numbers, given = column.astype(float), column.notna()
    else:
        cells = column.astype("str").fillna("").str.strip()
        given = ~cells.str.lower().isin(NOT_AVAILABLE)
        # "4,5" has a decimal comma. "4,500" might not, and is refused.
        cells = cells.str.replace(r"^(-?\d+),(\d\d?)$", r"\1.\2", regex=True)
        numbers = pd.to_numeric(cells.where(given), errors="coerce").astype(float)
    refuse(column, given & ~np.isfinite(numbers), "a number")
    return numbers


def refuse(column: pd.Series, wrong: pd.Series, expected: str) -> None:
    """Raise an error that shows the first wrong cell, if there is one."""
    if wrong.any():
        first = int(np.argmax(wrong))
        raise InputError(
            f"Column {column.name!r} has {str(column.iloc[first])[:40]!r} in data row {first + 1}, which is "
            f"not {expected} ({wrong.sum():,} such in all). Correct it, or leave the cell empty."
        )


def _as_text(column: pd.Series) -> pd.Series:
    if column.dtype == object:
        column = column.map(whole_characters)
    return column.astype("str").fillna("")


def is_blank(texts: pd.Series) -> pd.Series:
    """With no copy of them, which `strip` would make."""
    return (texts == "") | texts.str.isspace()


def each_text(texts: Any) -> Iterator[str]:
    """Of a string, of many, or of a table's text column."""
    if isinstance(texts, pd.DataFrame):
        texts = standardise(texts, required=["text"], roles=["text"])["text"]
    if not isinstance(texts, Iterable) or isinstance(texts, bytes | Mapping):
        raise InputError(f"Give a text, a list of them, or a table with a text column; not a {type(texts).__name__}.")
    for cell in [texts] if isinstance(texts, str) else texts:
        if isinstance(cell, str):
            yield whole_characters(cell)
        elif isinstance(cell, Iterable):
            raise InputError(f"A text must be a string, not {cell!r:.60}.")
        else:
            yield "" if pd.isna(cell) else str(cell)


def whole_characters[T](value: T) -> T | str:
    """A text cut in the middle of an emoji leaves half a character, which Python and JSON allow and Arrow does not."""
    return value.encode(errors="replace").decode() if isinstance(value, str) and not value.isascii() else value
