"""Tables that lack a column or some cells: which rows can be modelled, and what a fit of them cannot tell."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from par_ppl import columns, ratings
from par_ppl.errors import InputError, UnusedWarning, quoted
lazy from par_ppl.results import Fit

ANONYMOUS, ONLY_ITEM = "(anonymous ", "(all)"
NO_TEXT = "reviews with no text at all"
TOTALS = ["total", "totals", "grand total", "sum", "average", "mean", "합계", "총계", "총합계", "평균"]
TOTALS_WITHIN = 3  # rows of the end
SAMPLE = 1000  # rows, by which a column is judged
PROSE = 3.5  # words in the average cell; names and titles have fewer
MAY_BE = {"user": ["id", "number"], "item": ["id", "number", "rating", "text"], "rating": ["rating"], "text": ["id"]}
WITHOUT = {
    "user": "each review is taken to have a writer of its own",
    "item": "all the reviews are taken to be of one item",
    "rating": "only the words are fitted",
    "text": "only the ratings are fitted",
}


def with_all_roles(reviews: pd.DataFrame) -> pd.DataFrame:
    """Blank for those that a standardised table lacks."""
    blank = {"rating": np.nan, "text": ""} | dict.fromkeys(["user", "item"], pd.Series(np.nan, reviews.index, "str"))
    return reviews.assign(**{role: blank[role] for role in columns.ROLES if role not in reviews})


def tell_of_absent_columns(reviews: pd.DataFrame) -> None:
    """Wherever another column could be the one, under a name that is not usual."""
    absent = [role for role in columns.ROLES if role not in reviews]
    sample = reviews.iloc[:: 1 + len(reviews) // SAMPLE] if absent else pd.DataFrame()
    kinds = {name: _kind(cells) for name, cells in sample.items() if not columns.roles_among([str(name)], {})}
    if "text" in absent and ("rating" in absent or "text" in kinds.values()):
        raise InputError(f"No text column among {quoted(reviews.columns)}. {columns.how_to_name('text')}")
    for role in absent:
        if others := [name for name, kind in kinds.items() if kind in MAY_BE[role]]:
            warnings.warn(
                f"No {role} column was recognised, so {WITHOUT[role]}. It may be {'one of ' * (len(others) > 1)}"
                f"{quoted(others)}. {columns.how_to_name(role)}",
                UnusedWarning,
                stacklevel=3,
            )


def _kind(cells: pd.Series) -> str | None:
    written = cells.dropna().astype("str").str.strip()
    written = written[~written.str.lower().isin(columns.NOT_AVAILABLE)]
    if written.empty:
        return None
    values = pd.Series([ratings.rating_in(cell).value for cell in written])
    if values.notna().mean() > 0.9:
        return "rating" if values.abs().median() <= 100 else "number"
    return "text" if written.str.count(r"\S+").mean() >= PROSE and written.nunique() > len(written) / 2 else "id"


def usable_rows(reviews: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The rows that can be modelled, each with a user and an item, and a count of what was done to the others."""
    total, reviews = _are_totals(reviews), with_all_roles(reviews)
    if one_item := reviews["item"][~total].isna().all():
        reviews = reviews.assign(item=ONLY_ITEM)
    no_item, no_text = reviews["item"].isna(), columns.is_blank(reviews["text"])
    # Where the text comes first, the label is in it. A review that says "Average" has a rating that others have.
    total &= ~no_item & (no_text | ~reviews["rating"].isin(reviews["rating"][~total]))
    empty = ~no_item & ~total & reviews["rating"].isna() & no_text
    reviews = reviews[kept := ~no_item & ~total & ~empty]
    if reviews.empty:
        raise InputError(f"No row has {'' if one_item else 'both an item and '}a rating or text.")
    anonymous = reviews["user"].isna()
    if anonymous.any():
        names = [f"{ANONYMOUS}{number})" for number in anonymous.cumsum()]
        reviews = reviews.assign(user=np.where(anonymous, names, reviews["user"])).astype({"user": "str"})
    return reviews, {
        "rows dropped for having no item": no_item.sum(),
        "rows dropped for having neither rating nor text": empty.sum(),
        "rows dropped for being totals": total.sum(),
        "reviews with no item, all taken to be of one": len(reviews) * one_item,
        "reviews with no user, each given one of its own": anonymous.sum(),
        "reviews kept with no rating": reviews["rating"].isna().sum(),
        NO_TEXT: len(reviews) * no_text[kept].all(),
    }


def _are_totals(reviews: pd.DataFrame) -> np.ndarray:
    """A spreadsheet's last rows, whose sum or mean of the ratings must not count as one."""
    total, last = np.zeros(len(reviews), bool), reviews.iloc[-TOTALS_WITHIN:, 0].astype("str")
    total[-TOTALS_WITHIN:] = last.str.strip(" :").str.lower().isin(TOTALS)
    return total


def with_item_of(fit: Fit, reviews: pd.DataFrame) -> pd.DataFrame:
    """New reviews need no item column if the fit has but one item."""
    items = fit.encoding.labels["item"]
    if "item" not in reviews and len(items) > 1:
        raise InputError(f"No item column among {quoted(reviews.columns)}. {columns.how_to_name('item')}")
    return reviews if "item" in reviews else reviews.assign(item=items[0])


def cannot_tell(fit: Fit) -> dict[str, str]:
    """In plain words, under the role that the reviews lacked."""
    encoding, found, scoring = fit.encoding, {}, fit.scoring() if fit.opinions else None
    unit = "rating points" if scoring and scoring.in_points else "sentiment, which runs from -1 to 1"
    if fit.built_in and fit.model_name == "ratings_only":
        found["text"] = "With no text there are no topics, aspects or quotes: only overall scores and predictions."
    if encoding.sizes["item"] == 1 and "item_bias" in fit.tables:
        found["item"] = "With one item there are no properties to tell apart, and no competitors."
        found["item"] += f" A score is how far an aspect is above the item's own average, in {unit}." if scoring else ""
    if len(encoding.ratings) < 2 and "rating" in fit.families:
        lack = "ratings that are all the same" if encoding.ratings else "no ratings"
        scores = f"Scores are in {unit}, by a general list of words that praise or complain."
        found["rating"] = f"With {lack}, none can be predicted, and there is no telling which aspects matter most. "
        found["rating"] += scores if scoring else "This model has no scores either; spar has."
    elif not encoding.returning and "user_bias" in fit.tables:
        found["user"] = "No user is known to have two reviews, so nothing is learned of users' tastes."
    return found
