"""PAR's sweep over y and z, given θ and π, with φ, ψ and ρ collapsed."""

from collections.abc import Mapping
from typing import Any

import numba
import numpy as np
from scipy.special import gammaln

from par_ppl.encoding import Rows
from par_ppl.inference.gibbs.ratings import Arrays, Part
from par_ppl.inference.gibbs.tokens import pick, tally, tokens_of


class ParChain:
    """A word's topic is z for a property, and P + z for an aspect."""

    scale_names = ("noise_scale", "item_scale", "user_scale", "strength_scale", "taste_scale")

    def __init__(
        self, rows: Rows, priors: Mapping[str, Any], options: Mapping[str, Any], rng: np.random.Generator
    ) -> None:
        self.rows, self.rng = rows, rng
        (items, self.P), (users, self.A) = (priors[name].shape for name in ("item_properties", "user_aspects"))
        self.beta, self.gamma = priors["property_words"].concentration, priors["aspect_share"].concentration
        # The paper takes a Dirichlet's mode on the simplex. That needs α > 1; elsewhere α is the pseudo-count.
        self.pseudo_count = priors["item_properties"].concentration - bool(options.get("paper"))
        self.parts = [
            Part("item_properties", "item", (items, self.P), partner="user_tastes"),
            Part("user_aspects", "user", (users, self.A), partner="item_strengths"),
            Part("item_strengths", "item", (items, self.A), "strength_scale", "user_aspects"),
            Part("user_tastes", "user", (users, self.P), "taste_scale", "item_properties"),
            Part("item_bias", "item", (items,), "item_scale"),
            Part("user_bias", "user", (users,), "user_scale"),
        ]
        self.review, self.word = tokens_of(rows)
        side = rng.integers(2, size=len(self.word))
        self.topic = side * self.P + rng.integers(np.where(side, self.A, self.P))
        self.by_word = tally(self.word, self.topic, (rows.counts.shape[1], self.P + self.A))
        self.by_side = tally(self.review, side, (len(rows), 2))

    def sweep(self, values: Arrays) -> Arrays:
        """Redraw every word's topic, and count them for θ and π, with the prior's part."""
        theta, pi = values["item_properties"], values["user_aspects"]
        by_item, by_user = np.full(theta.shape, self.pseudo_count), np.full(pi.shape, self.pseudo_count)
        places = self.review, self.word, self.rows.item, self.rows.user
        counts = self.by_word, self.by_side, by_item, by_user
        _sweep(self.topic, *places, theta, pi, self.beta, self.gamma, *counts, self.rng.random(len(self.word)))
        return {"item_properties": by_item, "user_aspects": by_user}

    def values(self) -> Arrays:
        topics, sides = (self.by_word + self.beta).T, self.by_side + self.gamma
        topics /= topics.sum(-1, keepdims=True)
        return {
            "property_words": topics[: self.P],
            "aspect_words": topics[self.P :],
            "aspect_share": sides[:, 1] / sides.sum(-1),
        }

    def totals(self, counts: Arrays) -> Arrays:
        topics = (self.by_word + self.beta).sum(0)[:, None]
        shares = {name: count.sum(-1, keepdims=True) for name, count in counts.items()}
        return shares | {"property_words": topics[: self.P], "aspect_words": topics[self.P :]}

    def loss(self) -> float:
        """Of the words and y, up to a constant."""
        words = gammaln(self.by_word + self.beta).sum() - gammaln((self.by_word + self.beta).sum(0)).sum()
        return -float(words + gammaln(self.by_side + self.gamma).sum())


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _sweep(
    topic: np.ndarray,
    review: np.ndarray,
    word: np.ndarray,
    item: np.ndarray,
    user: np.ndarray,
    theta: np.ndarray,
    pi: np.ndarray,
    beta: float,
    gamma: float,
    by_word: np.ndarray,
    by_side: np.ndarray,
    by_item: np.ndarray,
    by_user: np.ndarray,
    uniforms: np.ndarray,
) -> None:
    """p(y = 0, z) ∝ (n_d0 + γ) θ_z (n_zw + β) / (n_z + Vβ), and the like for y = 1, without the word's own count."""
    P, A = theta.shape[1], pi.shape[1]
    sizes, weights = by_word.sum(0) + beta * len(by_word), np.empty(P + A)
    for n in range(len(topic)):
        d, w, k = review[n], word[n], topic[n]
        i, u = item[d], user[d]
        by_word[w, k] -= 1
        by_side[d, int(k >= P)] -= 1
        sizes[k] -= 1
        for z in range(P):
            weights[z] = (by_side[d, 0] + gamma) * theta[i, z] * (by_word[w, z] + beta) / sizes[z]
        for z in range(A):
            weights[P + z] = (by_side[d, 1] + gamma) * pi[u, z] * (by_word[w, P + z] + beta) / sizes[P + z]
        k = topic[n] = pick(weights, uniforms[n])
        by_word[w, k] += 1
        by_side[d, int(k >= P)] += 1
        sizes[k] += 1
        if k < P:
            by_item[i, k] += 1
        else:
            by_user[u, k - P] += 1
