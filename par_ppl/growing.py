"""A fit with more reviews: those of new users and items are fitted, and all that it had is held."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from par_ppl import columns
from par_ppl import posterior as factors
from par_ppl.corpus import read_new, repeated_texts
from par_ppl.data import INDEPENDENT
from par_ppl.errors import InputError, UnusedWarning
from par_ppl.gaps import ANONYMOUS, tell_of_absent_columns, usable_rows, with_item_of
from par_ppl.local import completed, fit_locally
from par_ppl.opinions.listening import kept_columns
from par_ppl.opinions.sub_ratings import top_of_scale, with_more
from par_ppl.opinions.texts import Texts
from par_ppl.posterior import Block, Dirichlet, Draws, Factor, Normal
from par_ppl.results import Fit
from par_ppl.tables import Table
from par_ppl.text import Tokens

TELLING_WORDS = 3  # under this, two anonymous reviews may well be alike by chance


def fold_in(fit: Fit, reviews: pd.DataFrame, named: dict[str, str | None]) -> Fit:
    if not isinstance(reviews := getattr(reviews, "reviews", reviews), pd.DataFrame):
        raise InputError("fold_in takes a data frame of reviews.")
    chosen = (fit.opinions.columns if fit.opinions else {}).copy()
    for role in "name", "date":
        if column := named.pop(role, None):
            if role not in chosen:
                raise InputError(f"The fit kept no {role}s, so it has no use for those of the new reviews.")
            chosen[role] = columns.named_column(reviews, role, column)
    reviews = with_item_of(fit, columns.standardise(reviews, named, required=["text"] if fit.observes_words else []))
    tell_of_absent_columns(reviews)
    reviews, tokens = _new(fit, reviews)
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
        sub = opinions.sub_ratings and with_more(opinions.sub_ratings, reviews, more, top_of_scale(fit.rows.rating))
        kept = pd.concat([opinions.reviews, kept_columns(reviews, chosen)], ignore_index=True)
        texts = opinions.texts.then(Texts.of(reviews["text"]))
        opinions = replace(opinions.hearing(tokens, encoding), reviews=kept, texts=texts, sub_ratings=sub)
    changed: dict[str, Any] = {"tables": fit.tables | tables, "posterior": fit.posterior | posterior}
    return replace(fit, encoding=encoding, rows=fit.rows.then(more), opinions=opinions, **changed)


def _new(fit: Fit, reviews: pd.DataFrame) -> tuple[pd.DataFrame, Tokens]:
    """The usable rows that the fit does not have, numbered on from its own; and their words, uncut."""
    labels, given = fit.encoding.labels["review"], len(reviews)
    start = labels.max() + 1 if labels.dtype == int else len(labels)
    reviews = reviews.set_axis(range(start, start + given))
    anonymous = pd.Series(f"{ANONYMOUS}row " + reviews.index.astype("str") + ")", reviews.index)
    reviews = completed(reviews).assign(item=reviews["item"], user=reviews.get("user", anonymous).fillna(anonymous))
    if reviews["item"].isna().all():
        raise InputError("No row has an item.")
    if fit.encoding.ratings:
        top = max(top_of_scale(fit.rows.rating), fit.encoding.ratings[-1])
        columns.refuse(reviews["rating"], reviews["rating"] > top, f"a rating out of {top:g}, as the fit's are")
    reviews = usable_rows(reviews if labels.dtype == int else reviews.rename(index="added {}".format))[0]
    tokens = read_new(reviews["text"], fit.encoding.reader)
    tokens = tokens.where(np.repeat(~repeated_texts(reviews["user"], tokens), tokens.lengths))
    counts = tokens.known_to(fit.encoding.labels["word"]).counts()
    had = [fit.encoding.labels[side][getattr(fit.rows, side)] for side in ("user", "item")]
    theirs = _signatures(reviews["user"], reviews["item"], reviews["rating"], counts)
    new = ~theirs.isin(_signatures(had[0], had[1], fit.rows.rating, fit.rows.counts))
    new |= (reviews["user"].str.startswith(ANONYMOUS) & (counts.sum(1) < TELLING_WORDS)).to_numpy()
    if not new.any():
        raise InputError("The fit already has all of these reviews.")
    if dropped := given - new.sum():
        message = f"{dropped:,} rows are left out: the fit has them, or they have no item, or nothing else."
        warnings.warn(message, UnusedWarning, stacklevel=4)
    return reviews[new], tokens.of_texts(new)


def _signatures(user: Any, item: Any, rating: Any, counts: csr_array) -> pd.MultiIndex:
    user, hashes = pd.Index(user), np.random.default_rng(0).integers(2**40, size=counts.shape[1])
    return pd.MultiIndex.from_arrays(
        [user.where(~user.str.startswith(ANONYMOUS), ""), item, rating, counts.astype(int) @ hashes]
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
