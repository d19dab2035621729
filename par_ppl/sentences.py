"""The distribution of a review's words, where those of a sentence share a topic."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from par_ppl.enumeration import PARALLEL, Branch
from par_ppl.kernel import Bag, sentence_log_likelihood
from par_ppl.kernel.bag import FLOOR, owners
from par_ppl.words import Words, by_topic, categorical


class Sentences(Words):
    """Each sentence draws a topic of its own. A share of its words come from that, and the rest each from another.

    `weights` and `posterior` are still those of one word, with nothing known of its sentence.
    """

    @property
    def _sides(self) -> tuple[list[Branch], list[Branch]]:
        """The branches that lead to a sentence's own topic, and the others."""
        return [b for b in self.branches if b.by_sentence], [b for b in self.branches if not b.by_sentence]

    @property
    def rows(self) -> tuple[np.ndarray, np.ndarray]:
        """Of `topics`: those that a sentence can draw as its own, and those that a word draws alone."""
        own, others = ({b.offset + n for b in side for n in range(b.size)} for side in self._sides)
        return np.array(sorted(own), int), np.array(sorted(others), int)

    @property
    def _by_review(self) -> tuple[Array, Array, Array]:
        """The three arrays that `sentence_log_likelihood` takes for each review."""
        own, others = self._sides
        if not others:
            return (choice := by_topic(own)), jnp.ones_like(choice), choice[:, :0]
        [branch] = own
        prior = jnp.broadcast_to(branch.priors[PARALLEL], branch.probability.shape)
        choice = by_topic([replace(branch, probability=prior)])
        return choice, jnp.broadcast_to(branch.probability.sum(-1, keepdims=True), choice.shape), by_topic(others)

    @property
    def factors(self) -> Float[Array, "review factor"]:
        return jnp.hstack(self._by_review)

    def log_mass(self, value: Bag) -> Float[Array, " review"]:
        """Not through `factors`, whose gradient would be three times as large."""
        return jnp.where(self.counted, self._of_parts(self._by_review, self.topics, value), 0)

    def parts(self, factors: Array) -> tuple[Array, Array, Array]:
        width = len(self.rows[0])
        return factors[:, :width], factors[:, width : 2 * width], factors[:, 2 * width :]

    def _kernel(self, factors: Array, topics: Array, value: Bag) -> Float[Array, " review"]:
        return self._of_parts(self.parts(factors), topics, value)

    def _of_parts(self, parts: tuple[Array, Array, Array], topics: Array, value: Bag) -> Float[Array, " review"]:
        own, others = self.rows
        return sentence_log_likelihood(parts, (topics[own], topics[others]), value)

    def _ratios(self, value: Bag) -> list[Float[Array, "review topic"]]:
        choice, _, _ = parts = self._by_review
        _, by_share, by_weight = jax.grad(lambda parts: self._of_parts(parts, self.topics, value).sum())(parts)
        blank = jnp.zeros((len(choice), len(self.topics)), choice.dtype)
        own, others = (
            blank.at[:, self.rows[0]].set(by_share / (choice + FLOOR)),
            blank.at[:, self.rows[1]].set(by_weight),
        )
        return [own if branch.by_sentence else others for branch in self.branches]

    def _draw_topics(self, key: Array, review: Int[Array, " token"]) -> Int[Array, " token"]:
        keys, (choice, share, weights) = jax.random.split(key), self._by_review
        sentence = owners(jnp.asarray(self.like.sentence_ends), len(review))
        first = jnp.append(0, jnp.asarray(self.like.sentence_ends))[sentence]
        own = jnp.asarray(self.rows[0])[categorical(keys[0], choice, review)[first]]
        other = categorical(keys[1], jnp.hstack([share[:, :1], weights]), review)
        return jnp.where(other == 0, own, jnp.append(0, self.rows[1])[other])
