"""The distribution of a review's words, where each is drawn on its own."""

from dataclasses import replace
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from par_ppl.enumeration import Branch
from par_ppl.errors import ModelError
from par_ppl.kernel import Bag, log_likelihood
from par_ppl.kernel.bag import FLOOR, owners

TOLERANCE = 1e-3  # on a sum of probabilities


class Counts(NamedTuple):
    """How many words each topic is expected to have produced."""

    by_review: Float[Array, "review factor"]
    by_word: Float[Array, "topic word"]


class Words(dist.Distribution):
    """For each review, a given number of words, each from the review's own mixture of topics.

    A value is a `Bag`. Its probability is that of the words in their order, so it has no
    multinomial coefficient. `like` gives the reviews' lengths, and `capacity` bounds their sum.
    """

    support = dist.constraints.dependent(is_discrete=True, event_dim=0)
    pytree_data_fields = ("branches", "topics", "like", "counted")
    pytree_aux_fields = ("capacity",)

    def __init__(
        self,
        branches: list[Branch],
        topics: Float[Array, "topic word"],
        like: Bag,
        capacity: int,
        counted: ArrayLike = True,
    ) -> None:
        self.branches, self.topics, self.like = branches, topics, like
        self.capacity, self.counted = capacity, counted
        super().__init__(batch_shape=like.shape)

    def mask(self, mask: ArrayLike) -> Self:
        return type(self)(self.branches, self.topics, self.like, self.capacity, jnp.logical_and(self.counted, mask))

    @property
    def weights(self) -> Float[Array, "review topic"]:
        """The probability that one of a review's words comes from each topic."""
        return by_topic(self.branches)

    @property
    def factors(self) -> Float[Array, "review factor"]:
        """What the likelihood takes from each review."""
        return self.weights

    def _kernel(self, factors: Array, topics: Array, value: Bag) -> Float[Array, " review"]:
        return log_likelihood(factors, topics, value)

    def topic_sizes(self) -> Float[Array, " topic"]:
        """How many words each topic is expected to give, before the words are seen."""
        return (jnp.diff(self._token_ends(), prepend=0)[:, None] * self.weights).sum(0)

    def _token_ends(self) -> Int[Array, " review"]:
        return jnp.append(0, jnp.cumsum(self.like.counts.astype(jnp.int32)))[self.like.ends]

    def faults(self) -> dict[str, Bool[Array, " review"]]:
        """For each way in which `word()` can be wrong, the reviews where it is."""

        def improper(p: Array) -> Array:
            return (jnp.abs(p.sum(-1) - 1) > TOLERANCE) | (p < 0).any(-1)

        out_of_range = jnp.zeros(self.batch_shape, bool)
        for branch in self.branches:
            if branch.rows is not None:
                out_of_range |= ((branch.rows < 0) & (branch.probability > 0)).any(-1)
        outcomes = jnp.concatenate([branch.probability for branch in self.branches], -1)
        sites = ", ".join(dict.fromkeys(repr(site) for b in self.branches for site, _ in b.choices))
        faults = {
            "word() returned an index outside its table of topics": out_of_range,
            f"the probabilities of {sites} in word() are negative or do not sum to 1": improper(outcomes),
            "a topic's word probabilities are negative or do not sum to 1": improper(self.topics).any(),
        }
        return {message: jnp.broadcast_to(where, self.batch_shape) for message, where in faults.items()}

    def log_prob(self, value: Bag) -> Float[Array, " review"]:
        log_prob = self.log_mass(value)
        if self._validate_args:
            for message, where in self.faults().items():
                if not isinstance(where, jax.core.Tracer) and where.any():
                    raise ModelError(f"In the words' distribution, {message}.")
                log_prob = jnp.where(where & self.counted, jnp.nan, log_prob)
        return log_prob

    def log_mass(self, value: Bag) -> Float[Array, " review"]:
        """`log_prob` with no checks, for inference, which asks for `faults` only now and then."""
        return jnp.where(self.counted, self._kernel(self.factors, self.topics, value), 0)

    def expected_counts(self, value: Bag) -> Counts:
        point = jax.lax.stop_gradient((self.factors, self.topics))
        slopes = jax.grad(lambda point: self._kernel(point[0], point[1], value).sum())(point)
        return Counts(*jax.tree.map(jnp.multiply, point, slopes))

    def lower_bound(self, counts: Counts) -> Float[Array, " review"]:
        """EM's bound on the gain in `log_prob` from the point where `counts` were taken.

        It is for its derivatives at that point, of any order, which need no kernel. The topics'
        part is shared among the reviews by their lengths.
        """

        def gain(counts: Array, now: Array) -> Array:
            then = jax.lax.stop_gradient(now)
            return counts * jnp.log1p((now - then) / jnp.maximum(then, FLOOR))

        lengths = counts.by_review.sum(-1)
        shared = gain(counts.by_word, self.topics).sum() * lengths / jnp.maximum(lengths.sum(), 1)
        return jnp.where(self.counted, gain(counts.by_review, self.factors).sum(-1) + shared, 0)

    def inner_counts(self, value: Bag) -> dict[str, Float[Array, "review value"]]:
        """For each site of `word()`, how many of a review's words are expected to have taken each value."""
        words = jax.lax.stop_gradient(self)
        return words._share_out(slice(None), words._ratios(value))

    def _ratios(self, value: Bag) -> list[Float[Array, "review topic"]]:
        """For each branch, a topic's expected count over its prior probability."""
        return [self.expected_counts(value).by_review / (self.weights + FLOOR)] * len(self.branches)

    def posterior(self, review: Int[Array, " n"], word: Int[Array, " n"]) -> dict[str, Float[Array, "n value"]]:
        """For each site of `word()`, its distribution given that it led to `word` in `review`."""
        likelihood = self.topics.T[word]
        ratio = likelihood / jnp.sum(self.weights[review] * likelihood, -1, keepdims=True)
        return self._share_out(review, [ratio] * len(self.branches))

    def _share_out(self, review: Array | slice, ratios: list[Float[Array, "n topic"]]) -> dict[str, Array]:
        """Weigh each outcome's prior probability by its topic's likelihood ratio, and sum by site."""
        parts: dict[str, list[Array]] = {}
        for branch, ratio in zip(self.branches, ratios, strict=True):
            rows = np.arange(branch.probability.shape[1]) if branch.rows is None else branch.rows
            rows = jnp.broadcast_to(rows, branch.probability.shape)[review]
            mass = branch.probability[review] * jnp.take_along_axis(ratio, branch.offset + rows, -1)
            for site, choice in branch.choices:
                part = mass if choice is None else jnp.pad(mass.sum(-1, keepdims=True), ((0, 0), (choice, 0)))
                parts.setdefault(site, []).append(part)

        def add(arrays: list[Array]) -> Array:
            width = max(array.shape[1] for array in arrays)
            return sum((jnp.pad(a, ((0, 0), (0, width - a.shape[1]))) for a in arrays), jnp.zeros(()))

        return {site: add(arrays) for site, arrays in parts.items()}

    def sample(self, key: Array, sample_shape: tuple[int, ...] = ()) -> Bag:
        """A bag with one entry a word."""
        if sample_shape:
            keys = jax.random.split(key, sample_shape[0])
            return jax.lax.map(lambda one: self.sample(one, sample_shape[1:]), keys)
        ends = self._token_ends()
        topic_key, word_key = jax.random.split(key)
        words = categorical(word_key, self.topics, self._draw_topics(topic_key, owners(ends[:-1], self.capacity)))
        counts = (jnp.arange(self.capacity) < ends[-1]).astype(jnp.float32)
        return replace(self.like, ends=ends, words=words, counts=counts)

    def _draw_topics(self, key: Array, review: Int[Array, " token"]) -> Int[Array, " token"]:
        return categorical(key, self.weights, review)


def by_topic(branches: list[Branch]) -> Float[Array, "review topic"]:
    """The branches' probabilities, summed for each row of the tables that they draw from."""
    tables: dict[int, Array] = {}
    for branch in branches:
        if branch.rows is None:
            part = jnp.pad(branch.probability, ((0, 0), (0, branch.size - branch.probability.shape[1])))
        else:
            reviews = jnp.arange(len(branch.probability))[:, None]
            part = jnp.zeros((len(reviews), branch.size), branch.probability.dtype)
            part = part.at[reviews, branch.rows].add(branch.probability, wrap_negative_indices=False)
        tables[branch.offset] = tables[branch.offset] + part if branch.offset in tables else part
    return jnp.concatenate([tables[offset] for offset in sorted(tables)], -1)


def categorical(key: Array, table: Float[Array, "row value"], rows: Int[Array, " n"]) -> Int[Array, " n"]:
    """One draw from each of `table[rows]`, by bisection, because that array would not fit in memory."""
    cumulative = jnp.cumsum(table, -1)
    target = jax.random.uniform(key, rows.shape) * cumulative[rows, -1]
    below = jnp.zeros(rows.shape, jnp.int32)
    for bit in reversed(range(table.shape[1].bit_length())):
        trial = jnp.minimum(below + (1 << bit), table.shape[1] - 1)
        below = jnp.where((trial > 0) & (cumulative[rows, trial - 1] <= target), trial, below)
    return below
