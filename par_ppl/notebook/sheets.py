"""Which of a fit's tables go into its workbook, and what the first sheet says of them."""

import os
from collections.abc import Callable, Iterator, Mapping
from functools import partial

import pandas as pd

from par_ppl.errors import InputError
from par_ppl.gaps import cannot_tell
from par_ppl.notebook.views import unit_of_scores
from par_ppl.notebook.workbook import check_destination, write_workbook
from par_ppl.opinions.kept import groups_among
from par_ppl.results import Fit

TOPIC_WORDS = 30


def export(fit: Fit, path: str | os.PathLike[str], own: Mapping[str, pd.DataFrame]) -> None:
    check_destination(path)
    about = [("fit", repr(fit)), *(("reviews", f"{count:,} {note}") for note, count in fit.notes.items())]
    about += [("limit", caveat) for caveat in cannot_tell(fit).values()]
    about += [("hidden topic", name) for name in fit.hidden] + [("low, high", "The ends of a 90% interval.")]
    tables = []
    for name, meaning, make in _contents(fit):
        try:
            tables.append((name, make()))
        except InputError as error:
            meaning = f"No sheet. {error}"
        about.append((name, meaning))
    if fit.opinions:
        about.append(("sentences", "No sheet, since they are so many. For an item's: par-ppl show FIT sentences"))
    for name, table in own.items():
        if not isinstance(table, pd.DataFrame):
            raise InputError(f"The sheet {name!r} must be a DataFrame, not a {type(table).__name__}.")
        numbered = table.index.names == [None] and pd.api.types.is_integer_dtype(table.index)
        tables.append((str(name), table.reset_index(drop=numbered, allow_duplicates=True)))
    write_workbook(path, [("about", pd.DataFrame(about, columns=["what", "about"])), *tables])


def _contents(fit: Fit) -> Iterator[tuple[str, str, Callable[[], pd.DataFrame]]]:
    yield "topics", f"Each topic's {TOPIC_WORDS} likeliest words.", partial(fit.topics, TOPIC_WORDS)
    yield "items", "The scores, with a row for each item. A blank has too few mentions.", partial(_items, fit)
    yield "scores", f"In {unit_of_scores(fit)}, on each aspect.", fit.scores
    for column in groups_among(fit.opinions.columns if fit.opinions else ()):
        yield f"scores by {column}", "The same, for groups of items.", partial(fit.scores, group_by=column)
    yield "properties", "What kind of thing each item is. An item's weights add up to 1.", fit.properties
    if fit.opinions:
        yield "importance", "How much higher a review rates when it praises than when it complains.", fit.importance
        yield "trend", "The scores of all reviews, by year.", fit.trend
        yield "polarity", "What each word adds to a sentence's sentiment.", fit.polarity
    users = "An aspect's share of a user's attention, and the rating points that a property adds."
    yield "users", f"{users} For their intervals: par-ppl show FIT users --csv", partial(_users, fit)


def _items(fit: Fit) -> pd.DataFrame:
    scores = fit.scores()
    sure = scores.assign(score=scores["score"].where(scores["enough"])) if "enough" in scores else scores
    return _wide(sure, [column for column in ("item", "name") if column in scores], sure["aspect"], "score")


def _users(fit: Fit) -> pd.DataFrame:
    """With a row for each topic too, and its interval, a large corpus would take minutes and several sheets."""
    users = fit.users()
    return _wide(users, ["user"], users["kind"] + ": " + users["topic"].astype("str"), "value")


def _wide(table: pd.DataFrame, keys: list[str], titles: pd.Series, value: str) -> pd.DataFrame:
    """With a column for each title, all in the order that `table` has them."""
    codes, distinct = titles.factorize()
    values = table[value].round(6).groupby([table[keys[0]].factorize()[0], codes]).first().unstack()
    labels = table[keys].drop_duplicates(keys[0], ignore_index=True)
    return pd.concat([labels, values.set_axis(distinct, axis=1)], axis=1)
