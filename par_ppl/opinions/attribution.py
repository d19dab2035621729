"""Which aspect a sentence is about, for the average item and user of a fit."""

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float, Int
from scipy.sparse import csr_array
from scipy.special import softmax

SMOOTHING = 2000  # words, spread as the corpus's are


@dataclass(frozen=True, eq=False)
class Attribution:
    """A sentence draws one of the topics. Each may stand for an aspect."""

    dim: str
    """That of the aspects in the fit's tables."""
    aspects: Int[np.ndarray, " topic"]
    """−1 for a topic that is no aspect."""
    log_prior: Float[np.ndarray, " topic"]
    log_words: Float[np.ndarray, "word topic"]
    """Of a word in such a sentence, whether it comes from the topic or not."""

    def posterior(self, counts: csr_array) -> Float[np.ndarray, "sentence aspect"]:
        members = np.equal.outer(self.aspects, np.arange(self.aspects.max() + 1)).astype(np.float32)
        return softmax(counts @ self.log_words + self.log_prior, 1) @ members

    def among(self, chosen: list[int], fitted: csr_array) -> Attribution:
        """As if there were no other aspects: these share out the `fitted` sentences, and learn their words.

        Otherwise a sentence on desserts, an aspect of its own, would go to food or staff by chance.
        """
        kept = np.isin(self.aspects, chosen)
        shares = softmax(fitted @ self.log_words[:, kept] + self.log_prior[kept], 1)
        overall = fitted.sum(0) + 1e-3
        words = fitted.T @ shares + SMOOTHING * overall[:, None] / overall.sum()
        logs = {"log_prior": np.log(shares.mean(0) + 1e-30), "log_words": np.log(words / words.sum(0))}
        return replace(self, aspects=self.aspects[kept], **logs)
