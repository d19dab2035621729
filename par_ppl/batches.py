"""Minibatch SVI of a stream: its batches as data, and their results put together."""

from dataclasses import replace
from typing import Any

import numpy as np

from par_ppl import data as data_module
from par_ppl.data import Data, padded_size
from par_ppl.encoding import Encoding, Rows
from par_ppl.errors import InputError
from par_ppl.inference import loop, minibatch
from par_ppl.inference.coupled import coupled_sites
from par_ppl.posterior import Posterior
from par_ppl.problem import Problem
from par_ppl.settings import Settings
from par_ppl.streaming import Stream

MAX_PASSES = 200


def rows_of(stream: Stream, encoding: Encoding, rows: Rows, number: int) -> Rows:
    """With their words, and their codes in the whole."""
    places, tokens = stream.batches[number], stream.batch(number)
    covariates = {key: values[places] for key, values in rows.covariates.items()}
    words = tokens.uses(), tokens if encoding.by_sentence else None
    return Rows(rows.user[places], rows.item[places], rows.rating[places], covariates, *words)


def fit_in_batches(problem: Problem, stream: Stream, settings: Settings) -> tuple[Posterior, loop.Run]:
    program, encoding, count = problem.program, problem.encoding, len(stream.batches)
    if coupled_sites(program) or any(program.sites[name].rows in data_module.INDEPENDENT for name in program.scales):
        raise InputError("A stream cannot fit weights for words, as in maxent, or a scale for each user or item.")
    if settings.optimizer or settings.guide or problem.devices:
        raise InputError("A stream is fitted on one device, with the built guide and optimiser.")
    places = {"review": stream.batches, "user": [np.unique(problem.rows.user[each]) for each in stream.batches]}
    sizes = {dim: padded_size(max(map(len, parts)), dim) for dim, parts in places.items()}
    sizes |= {dim: padded_size(size, dim) for dim, size in stream.shelf.largest().items()}
    reviews_by_item = np.bincount(problem.rows.item, minlength=problem.padded.n_items).clip(1)

    def batch(number: int) -> Data:
        rows, users = rows_of(stream, encoding, problem.rows, number), places["user"][number]
        rows = replace(rows, user=np.searchsorted(users, rows.user).astype(np.int32))
        own = replace(encoding, labels=encoding.labels | {"user": encoding.labels["user"][users]})
        data = data_module.build(own, rows, lowering=problem.lowering, sizes=sizes, weight=float(count))
        shares = {"user": np.arange(data.n_users) < len(users)}
        shares["item"] = np.bincount(rows.item, minlength=data.n_items) / reviews_by_item
        weights: Any = {dim: np.asarray(count * x, float) for dim, x in shares.items()}
        return replace(data, weights=weights)

    posterior, own, run = minibatch.optimise(program, batch, count, given=problem.start, **settings.of_loop(MAX_PASSES))
    for name, factor in own[0].items():
        dim = program.sites[name].dims[0]
        whole = [x if x is None else np.ones((problem.padded.sizes[dim], *x.shape[1:]), x.dtype) for x in factor]
        for rows, part in zip(places[dim], own, strict=True):
            for array, values in zip(whole, part[name], strict=True):
                if array is not None:
                    array[rows] = values[: len(rows)]
        posterior[name] = type(factor)(*whole)
    return {name: posterior[name] for name in program.latent}, run
