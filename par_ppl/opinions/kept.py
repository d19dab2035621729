"""The columns that a fit keeps beside its reviews, and the items or groups that those name."""

import warnings
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Int

from par_ppl import columns
from par_ppl.dates import as_dates
from par_ppl.errors import InputError, UnusedWarning
from par_ppl.naming import find_name

GROUP = "group "  # the start of the role of a column to group by
NO_GROUP = "(none)"
USUAL = {"name": columns.USUAL_NAMES["item"][-1], "date": columns.USUAL_DATES}


def chosen_columns(
    reviews: pd.DataFrame, group_by: str | Iterable[str], name: str | None, date: str | None = None
) -> dict[str, str]:
    """By role: the columns that were asked for, and one of display names if it has a usual name."""
    given = {GROUP + group: group for group in ([group_by] if isinstance(group_by, str) else group_by)}
    given |= {role: column for role, column in (("name", name), ("date", date)) if column}
    chosen = {role: columns.named_column(reviews, role.split()[0], column) for role, column in given.items()}
    if not name and (usual := columns.first_of(reviews, USUAL["name"])):
        chosen["name"] = usual
    return chosen


def kept_columns(reviews: pd.DataFrame, chosen: Mapping[str, str]) -> pd.DataFrame:
    """Under their roles. New reviews may have one under another of its usual names."""
    kept = {}
    for role, column in chosen.items():
        found = column if columns.has_column(reviews, column) else columns.first_of(reviews, USUAL.get(role, ""))
        if found is None:
            warnings.warn(f"These reviews have no column {column!r}, so it is blank.", UnusedWarning, stacklevel=4)
        cells = reviews[columns.named_column(reviews, role, found)] if found else pd.Series(None, reviews.index, "str")
        kept[role] = as_dates(cells) if role == "date" else columns.as_labels(cells)
    return pd.DataFrame({role: cells.reset_index(drop=True) for role, cells in kept.items()}, range(len(reviews)))


def groups_among(roles: Iterable[str]) -> list[str]:
    """What `group_by` may be."""
    return [role.removeprefix(GROUP) for role in roles if role.startswith(GROUP)]


class Units(NamedTuple):
    """The items, or the groups in one column."""

    codes: Int[np.ndarray, " review"]
    ids: pd.Index
    names: pd.Index
    """For display: the id, where there is no other."""
    noun: str

    @classmethod
    def of(cls, item: Int[np.ndarray, " review"], ids: pd.Index, kept: pd.DataFrame, group_by: str | None) -> Units:
        if group_by is None:
            names = pd.Index(kept["name"].groupby(item).first().fillna(pd.Series(ids))) if "name" in kept else ids
            return cls(item, ids, names, "item")
        if not (known := groups_among(kept.columns)):
            raise InputError(f"The fit kept no column to group by. Fit again with --group-by {group_by}.")
        cells = kept[GROUP + find_name(group_by, known, "column that the fit kept")]
        codes, groups = cells.fillna(cells.groupby(item).transform("first")).fillna(NO_GROUP).factorize()
        return cls(codes, groups, groups, group_by)

    def find(self, item: object) -> int:
        """By its id, or else its name."""
        if str(item) in self.ids:
            return self.ids.get_loc(str(item))
        known = pd.Series([*range(len(self.ids))] * 2, self.ids.append(self.names))
        codes = known[[find_name(item, known.index.unique().tolist(), self.noun)]].unique()
        if len(codes) > 1:
            raise InputError(f"Several items are called {item!r}. Give an id: {', '.join(self.ids[codes[:20]])}.")
        return int(codes[0])
