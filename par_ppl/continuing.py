"""An older fit's values, matched by label to other reviews: to start a new fit from, or to hold."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from par_ppl.contract import TOPICS_SUFFIX
from par_ppl.encoding import Encoding, Rows
from par_ppl.errors import InputError
from par_ppl.naming import all_names
from par_ppl.posterior import centre
from par_ppl.problem import Problem
from par_ppl.results import Fit
from par_ppl.start import start


def relabelled(value: np.ndarray, dims: tuple[str, ...], places: Mapping[str, np.ndarray]) -> np.ndarray:
    """Along each dimension in `places`, the values at those places; NaN for the place -1."""
    for axis, dim in enumerate(dims):
        if dim in places:
            value = np.insert(value, value.shape[axis], np.nan, axis).take(places[dim], axis)
    return value


def places_in(
    old: Mapping[str, pd.Index], new: Mapping[str, pd.Index], sizes: Mapping[str, int]
) -> dict[str, np.ndarray]:
    """Where each of the new users, items and words was, padded to `sizes`."""
    found = {dim: old[dim].get_indexer(new[dim]) for dim in ("user", "item", "word")}
    return {dim: np.pad(x, (0, sizes[dim] - len(x)), constant_values=-1) for dim, x in found.items()}


def with_topics_of(old: Fit, encoding: Encoding) -> Encoding:
    """With the old fit's anchors, seeds and number of topics, which keep each topic what it was."""
    places = places_in(old.encoding.labels, encoding.labels, encoding.sizes)
    encoding = replace(encoding, suggested_topics=old.encoding.suggested_topics, topic_names=old.encoding.topic_names)
    for name, prior in old.encoding.word_priors.items():
        kept = np.nan_to_num(relabelled(prior, ("topic", "word"), places))
        encoding = encoding.with_prior(name, kept * encoding.n_tokens / max(old.encoding.n_tokens, 1))
    return encoding


def started_from(old: Fit, problem: Problem) -> Problem:
    """Each site that the two have in common starts where it was. A new word starts as a topic's rarest."""
    program, data = problem.program, problem.padded
    places = places_in(old.encoding.labels, problem.encoding.labels, data.sizes)
    places["review"] = _places_of_reviews(old.rows, places["user"][data.user], places["item"][data.item])
    fresh, found = start(program, data, None), {}
    for name in program.latent.keys() & old.posterior.keys():
        site = program.sites[name]
        value = relabelled(centre(old.posterior[name]), old.tables[name].dims, places)
        if value.shape != fresh[name].shape:
            raise InputError(
                f"The fit to start from has site {name!r} in another shape. Ask for its numbers of topics, or for none."
            )
        known = ~np.isnan(value)
        if site.link == "softmax" and site.dims[-1] == "word":
            fresh[name] = np.where(known, value, 0).min(-1, keepdims=True)
        found[name] = np.where(known, value, fresh[name]).astype(fresh[name].dtype)
    if not found or (program.word_sites and (places["word"] < 0).all()):
        raise InputError("The fit to start from has no site, or no word, in common with this one.")
    return replace(problem, start=found)


def with_names_of(old: Fit, new: Fit) -> Fit:
    """Topics keep their old names, and stay hidden, unless they were seeded afresh."""
    kept = {dim: names for dim, names in old.encoding.topic_names.items() if f"{dim}{TOPICS_SUFFIX}" in new.posterior}
    seeded = new.encoding.topic_names.get("aspect", [])[: len(new.encoding.word_priors.get("seeds", ()))]
    if seeded != kept.get("aspect", [])[: len(seeded)]:
        kept.pop("aspect", None)
    encoding = replace(new.encoding, topic_names=new.encoding.topic_names | kept)
    return replace(new, encoding=encoding, hidden=[name for name in old.hidden if name in all_names(encoding)])


def _places_of_reviews(old: Rows, user: np.ndarray, item: np.ndarray) -> np.ndarray:
    """By user and item, since a row's number changes when a file is sorted or cut."""
    pairs, first = np.unique(old.user.astype(np.int64) << 32 | old.item, return_index=True)
    return np.append(first, -1)[pd.Index(pairs).get_indexer(user.astype(np.int64) << 32 | item)]
