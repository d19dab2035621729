"""HFT's sweep over z, given θ = softmax(κγ) and φ. φ's optimum has a closed form, so L-BFGS is spared it."""

from collections.abc import Mapping
from typing import Any

import numba
import numpy as np
from scipy.special import softmax

from par_ppl.encoding import Rows
from par_ppl.inference.gibbs.ratings import Arrays, Part
from par_ppl.inference.gibbs.tokens import pick, tally, tokens_of


class HftChain:
    scale_names = ("noise_scale", "item_scale", "user_scale", "factor_scale", "peakiness")

    def __init__(
        self, rows: Rows, priors: Mapping[str, Any], options: Mapping[str, Any], rng: np.random.Generator
    ) -> None:
        own, other = ("user", "item") if options.get("documents") == "user" else ("item", "user")
        self.rng, self.weight, self.beta = rng, options.get("word_weight", 1.0), priors["topic_words"].concentration
        self.logits, factors = f"{own}_logits", f"{other}_factors"
        self.shape = priors[self.logits].shape
        unit = priors[self.logits].scale / priors["peakiness"].value
        self.parts = [
            Part(self.logits, own, self.shape, "peakiness", factors, unit),
            Part(factors, other, priors[factors].shape, "factor_scale", self.logits),
            *(Part(f"{side}_bias", side, priors[f"{side}_bias"].shape, f"{side}_scale") for side in (own, other)),
        ]
        review, self.word = tokens_of(rows)
        self.document = getattr(rows, own)[review]
        self.topic = rng.integers(self.shape[1], size=len(self.word))
        self.by_word = tally(self.word, self.topic, (rows.counts.shape[1], self.shape[1]))

    def sweep(self, values: Arrays) -> Arrays:
        theta, phi = softmax(values[self.logits], -1), np.ascontiguousarray(self.values()["topic_words"].T)
        _sweep(self.topic, self.document, self.word, theta, phi, self.rng.random(len(self.word)))
        self.by_word = tally(self.word, self.topic, self.by_word.shape)
        return {self.logits: self.weight * tally(self.document, self.topic, self.shape)}

    def values(self) -> Arrays:
        return {"topic_words": (self.weight * self.by_word.T + self.beta) / self.totals({})["topic_words"]}

    def totals(self, counts: Arrays) -> Arrays:
        return {"topic_words": (self.weight * self.by_word + self.beta).sum(0)[:, None]}

    def loss(self) -> float:
        return -float(np.sum((self.weight * self.by_word.T + self.beta) * np.log(self.values()["topic_words"])))


@numba.njit(cache=True, nogil=True)
def _sweep(
    topic: np.ndarray, document: np.ndarray, word: np.ndarray, theta: np.ndarray, phi: np.ndarray, uniforms: np.ndarray
) -> None:
    weights = np.empty(theta.shape[1])
    for n in range(len(topic)):
        for z in range(len(weights)):
            weights[z] = theta[document[n], z] * phi[word[n], z]
        topic[n] = pick(weights, uniforms[n])
