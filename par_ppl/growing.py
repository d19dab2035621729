"""A fit with more reviews: those of new users and items are fitted, and all that it had is held."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from par_ppl import columns
from par_ppl import posterior as factors
from par_ppl.corpus import read_new, usable_rows
from par_ppl.data import INDEPENDENT
from par_ppl.errors import InputError, UnusedWarning
from par_ppl.local import completed, fit_locally
from par_ppl.opinions.listening import kept_columns
from par_ppl.opinions.sub_ratings import read_sub_ratings, with_more
from par_ppl.posterior import Block, Dirichlet, Draws, Factor, Normal
from par_ppl.results import Fit
from par_ppl.tables import Table


def fold_in(fit: Fit, reviews: pd.DataFrame, named: dict[str, str | None]) -> Fit:
    reviews = _new(fit, columns.standardise(reviews, named, required=["item", "text"]))
    tokens = read_new(reviews["text"], fit.encoding.reader)
    local = fit_locally(fit, reviews, tokens)
    old, theirs = fit.encoding.labels, local.encoding.labels
    fresh = {side: ~theirs[side].isin(old[side]) for side in ("user", "item")} | {"review": np.ones(len(reviews), bool)}
    labels = old | {side: old[side].append(theirs[side][fresh[side]]) for side in INDEPENDENT}
    encoding = replace(fit.encoding, labels=labels)

    plates = {name: table.dims[0] for name, table in fit.tables.items() if table.dims and table.dims[0] in INDEPENDENT}
    tables = {name: _longer_table(fit.tables[name], local.tables[name], fresh[side]) for name, side in plates.items()}
    posterior = {
        name: _longer_factor(factor, factors.mapped(lambda x: x[fresh[plates[name]]], local.posterior[name]))  # noqa: B023
        for name, factor in fit.posterior.items()
        if name in plates
    }
    more = encoding.encode(reviews, local.rows.counts, local.rows.sentences)
    if opinions := fit.opinions:
        sub = opinions.sub_ratings
        sub = sub and with_more(
            sub, read_sub_ratings(reviews, encoding.topic_names["aspect"][: max(sub.aspects) + 1]), more
        )
        kept = pd.concat([opinions.reviews, kept_columns(reviews, opinions.columns)], ignore_index=True)
        opinions = replace(opinions.hearing(tokens, encoding), reviews=kept, sub_ratings=sub)
    changed: dict[str, Any] = {"tables": fit.tables | tables, "posterior": fit.posterior | posterior}
    return replace(fit, encoding=encoding, rows=fit.rows.then(more), opinions=opinions, **changed)


def _new(fit: Fit, reviews: pd.DataFrame) -> pd.DataFrame:
    """The usable rows that the fit does not have, numbered on from its own."""
    labels, anonymous = (
        fit.encoding.labels,
        reviews.get("user", pd.Series(None, reviews.index, "str")).isna().to_numpy(),
    )
    start = labels["review"].max() + 1 if labels["review"].dtype == int else len(fit.rows)
    reviews = reviews.set_axis(range(start, start + len(reviews)))
    reviews = completed(reviews).assign(item=reviews["item"])
    reviews["user"] = reviews["user"].mask(anonymous, "(anonymous, row " + reviews.index.astype("str") + ")")
    reviews = reviews if labels["review"].dtype == int else reviews.rename(index="added {}".format)
    usable = usable_rows(reviews)[0]
    if fit.opinions:
        had = pd.MultiIndex.from_arrays([labels["item"][fit.rows.item], fit.opinions.reviews["text"]])
        usable = usable[~pd.MultiIndex.from_frame(usable[["item", "text"]]).isin(had) | _by_others(fit, usable)]
    if usable.empty:
        raise InputError("The fit already has all of these reviews.")
    if dropped := len(reviews) - len(usable):
        message = f"{dropped:,} rows are left out: the fit has them, or they have no item, or nothing else."
        warnings.warn(message, UnusedWarning, stacklevel=4)
    return usable


def _by_others(fit: Fit, reviews: pd.DataFrame) -> np.ndarray:
    """Whether each is by a named user who has not reviewed its item in the fit."""
    pairs = pd.MultiIndex.from_arrays([fit.encoding.labels[side][getattr(fit.rows, side)] for side in ("user", "item")])
    return ~pd.MultiIndex.from_frame(reviews[["user", "item"]]).isin(pairs) & ~reviews["user"].str.startswith(
        "(anonymous"
    )


def _longer_table(old: Table, new: Table, fresh: np.ndarray) -> Table:
    parts = [old[:], new[fresh]]
    if old.link != new.link:
        parts = [replace(part, spread=np.stack(part.interval(), -1), link="bounds") for part in parts]
    value, spread = (
        np.concatenate([getattr(part, name) for part in parts], dtype=np.float32) for name in ("value", "spread")
    )
    return replace(parts[0], value=value, spread=spread)


def _longer_factor(old: Factor, new: Factor) -> Factor:
    """`new` is Laplace's, and is recast as `old`'s kind."""
    mean = factors.centre(new)
    if isinstance(old, Draws):
        rng, shape = np.random.default_rng(0), old.free.shape[-2:]
        drawn = [factors.draw({"": new}, {"": ("row",)}, rng)[""] for _ in np.ndindex(shape)]
        new = Draws(mean, np.stack(drawn, -1).reshape(*mean.shape, *shape))
    elif not isinstance(old, Dirichlet):
        if not (isinstance(old, Block) and isinstance(new, Block) and old.root.shape[1:] == new.root.shape[1:]):
            own = np.zeros_like(mean) if isinstance(new, Dirichlet) else np.sqrt(factors.variance(new))
            old, new = (
                Normal(old.mean, np.sqrt(factors.variance(old._replace(shared=None))), old.shared),
                Normal(mean, own),
            )
        if old.shared is not None:
            new = new._replace(shared=np.zeros(mean.shape + old.shared.shape[-1:], np.float32))
    arrays: Any = (a if a is None else np.concatenate([a, b], dtype=a.dtype) for a, b in zip(old, new, strict=True))
    return type(old)(*arrays)
