"""Every way in which a model's `word()` can run, with the probability of each for each review."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jaxtyping import Array, ArrayLike, Float, Int
from numpyro.primitives import Messenger

from par_ppl.errors import ModelError

type Draw = Callable[[], tuple[Float[Array, "... word"], Any]]

PARALLEL = "z"  # takes all its values at once, as an array; other sites take one at a time
MOST_BRANCHES = 256


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Branch:
    """One value of each site but z, with all the values of z."""

    probability: Float[Array, "review z"]
    rows: Int[Array, "#review z"] | None
    """The topic of each outcome, counted from `offset`. None where that is z itself."""
    offset: int = field(metadata={"static": True})
    size: int = field(metadata={"static": True})
    """How many topics, from `offset`, are in this branch's table."""
    choices: tuple[tuple[str, int | None], ...] = field(metadata={"static": True})
    """Each site's place in its support; None for z."""
    families: tuple[tuple[str, str], ...] = field(metadata={"static": True})
    by_sentence: tuple[str, ...] = field(metadata={"static": True})
    """The sites that are drawn once a sentence."""
    priors: dict[str, Float[Array, "... value"]]
    """Each site's own probabilities, for describing the model."""


def enumerate_draws(draw: Draw, n_reviews: int, per: str) -> tuple[list[Branch], list[Float[Array, "... word"]]]:
    """The branches, and the distinct tables of topics that they return, in the order of their offsets."""
    branches: list[Branch] = []
    tables: list[Array] = []
    pending: list[tuple[int, ...]] = [()]
    while pending:
        if len(branches) + len(pending) > MOST_BRANCHES:
            raise ModelError(
                f"word() has over {MOST_BRANCHES} branches. Call its site with the most values "
                f"{PARALLEL!r}: that one is enumerated in parallel."
            )
        path = _Path(pending.pop(0), n_reviews, per)
        with path:
            table, index = _table_and_index(draw())
        pending += path.alternatives
        if not any(table is known for known in tables):
            tables.append(table)
        sizes = [int(np.prod(known.shape[:-1])) for known in tables]
        place = next(n for n, known in enumerate(tables) if known is table)
        shape = n_reviews, path.width
        rows = _rows(index, table.shape[:-1], shape)
        probability = jnp.broadcast_to(path.probability, shape)
        sites = tuple(path.choices.items()), tuple(path.families.items()), tuple(path.by_sentence), path.priors
        branches.append(Branch(probability, rows, sum(sizes[:place]), sizes[place], *sites))
    return branches, tables


class _Path(Messenger):
    """Makes the given choices, then takes each further site's first value and notes its others."""

    def __init__(self, given: tuple[int, ...], n_reviews: int, per: str) -> None:
        super().__init__()
        self.given, self.n_reviews, self.per = given, n_reviews, per
        self.by_sentence: list[str] = []
        self.choices: dict[str, int | None] = {}
        self.families: dict[str, str] = {}
        self.priors: dict[str, Array] = {}
        self.alternatives: list[tuple[int, ...]] = []
        self.probability: Any = 1.0
        self.width = 1

    def process_message(self, msg: dict[str, Any]) -> None:
        if msg["type"] not in ("sample", "deterministic"):
            return
        name = msg["name"]
        if msg["type"] == "deterministic" or msg["is_observed"] or name in self.choices:
            raise ModelError(
                f"Site {name!r} cannot be inside word(), which may only draw each of its latent sites once. "
                "Move it out, or rename it."
            )
        if (per := msg["infer"].get("per", self.per)) not in ("word", "sentence"):
            raise ModelError(f"Site {name!r} can be drawn per 'word' or per 'sentence', not per {per!r}.")
        self.by_sentence += [name] * (per == "sentence")
        values, probabilities = _support(name, msg["fn"])
        batch = msg["fn"].batch_shape
        if not _fits(batch, (self.width, self.n_reviews)):
            raise ModelError(
                f"Site {name!r} in word() has the batch shape {batch}, but needs one distribution for each "
                "review. Index its parameters by data.item or data.user."
            )
        msg["stop"], self.families[name], self.priors[name] = True, type(msg["fn"]).__name__, probabilities
        if name == PARALLEL:
            msg["value"], self.width, self.choices[name] = values[:, None], len(values), None
            self.probability = self.probability * probabilities.reshape(-1, len(values))
            return
        taken = tuple(choice for choice in self.choices.values() if choice is not None)
        choice = self.given[len(taken)] if len(taken) < len(self.given) else 0
        if len(taken) >= len(self.given):
            self.alternatives += [(*taken, other) for other in range(1, len(values))]
        msg["value"], self.choices[name] = values[choice], choice
        self.probability = self.probability * jnp.atleast_2d(probabilities[..., choice]).T


def _support(name: str, fn: dist.Distribution) -> tuple[np.ndarray, Float[Array, "... value"]]:
    # The two usual cases skip a logarithm and an exponential for each review and value.
    if isinstance(fn, dist.CategoricalProbs | dist.CategoricalLogits):
        return np.arange(fn.probs.shape[-1]), jnp.asarray(fn.probs)
    if isinstance(fn, dist.BernoulliProbs | dist.BernoulliLogits):
        return np.arange(2), jnp.stack([1 - fn.probs, fn.probs], -1)
    try:
        with jax.ensure_compile_time_eval():
            values = np.asarray(fn.enumerate_support(expand=False))
    except NotImplementedError, TypeError:
        raise ModelError(
            f"Site {name!r} in word() is {type(fn).__name__}, whose values cannot be enumerated. Draw it from "
            "a distribution with a finite, fixed support, or move it out of word()."
        ) from None
    return values.ravel(), jnp.moveaxis(jnp.exp(fn.log_prob(values)), 0, -1)


def _table_and_index(result: Any) -> tuple[Array, tuple[ArrayLike, ...]]:
    if isinstance(result, tuple) and len(result) == 2 and hasattr(result[0], "ndim"):
        table, index = result[0], result[1] if isinstance(result[1], tuple) else result[1:]
        if len(index) == table.ndim - 1 and all(jnp.issubdtype(jnp.result_type(i), jnp.integer) for i in index):
            return table, index
    raise ModelError(
        "word() must return a table of topics and a whole number for each of the table's axes but the last, "
        "such as `aspect_words, z` or `aspect_words, (polarity, z)` or `background_words, ()`."
    )


def _rows(index: tuple[Any, ...], table: tuple[int, ...], shape: tuple[int, int]) -> Array | None:
    """Flat rows of the table; -1 where an index is out of range."""
    rows: Any = np.zeros((1, 1), np.int32)
    valid: Any = True
    for position, size in zip(index, table, strict=True):
        if not _fits(np.shape(position), shape[::-1]):
            raise ModelError(f"word() returned an index of shape {np.shape(position)}, not one for each review.")
        rows, valid = rows * size + position, valid & (position >= 0) & (position < size)
    if isinstance(rows, np.ndarray) and np.all(valid) and np.array_equal(rows, np.arange(shape[1])[:, None]):
        return None
    return jnp.broadcast_to(jnp.where(valid, rows, -1).T, (rows.shape[1], shape[1]))


def _fits(shape: tuple[int, ...], into: tuple[int, ...]) -> bool:
    return len(shape) <= len(into) and all(n in (1, m) for n, m in zip(shape[::-1], into[::-1], strict=False))
