"""The primitive for declared words."""

from typing import Literal

import jax.numpy as jnp
import numpyro

from par_ppl.data import Data, SentencesWanted
from par_ppl.enumeration import PARALLEL, Branch, Draw, enumerate_draws
from par_ppl.errors import ModelError
from par_ppl.sentences import Sentences
from par_ppl.words import Words


def observe_words(name: str, word: Draw, data: Data, *, per: Literal["word", "sentence"] = "word") -> None:
    """Observe each review's words, inside the review plate. `word()` says how one of them is drawn.

    `word()` draws any finite discrete sites, and returns a table of topics and an index into it.
    It is run once for each value of its sites, so `if y == 0:` works. The exception is the site
    named "z", which holds all its values at once, as an array.

    With `per="sentence"`, the words of a sentence share one draw of the sites. Or the z of one branch
    can be drawn with `infer={"per": "sentence"}`: then those of its words that take that branch share it.

    The sites are summed out. The trace gets, under each one's name, the expected number of the
    review's words that took each of its values.
    """
    branches, tables = enumerate_draws(word, data.n_reviews, per)
    if any(table.shape[-1] != data.n_words for table in tables):
        raise ModelError("The last axis of a table that word() returns must have the length data.n_words.")
    topics = jnp.concatenate([table.reshape(-1, data.n_words) for table in tables])
    # Whatever a table gives to the vocabulary's padding goes back to the real words.
    real = data.count("word")
    topics = real * topics / (1 - jnp.sum(~real * topics, -1, keepdims=True))
    words = _distribution(branches, data)(branches, topics, data.words, data.n_tokens)
    if data.record_inner_sites:
        for site, counts in words.inner_counts(data.words).items():
            numpyro.deterministic(site, counts)
    numpyro.sample(name, words, obs=data.words)


def _distribution(branches: list[Branch], data: Data) -> type[Words]:
    if not (shared := [branch.by_sentence for branch in branches if branch.by_sentence]):
        return Words
    if shared != [(PARALLEL,)] and any(len(branch.by_sentence) < len(branch.choices) for branch in branches):
        raise ModelError(f"Once a sentence, word() can draw all its sites, or else the {PARALLEL!r} of one branch.")
    if data.words.sentence_ends is None:
        raise SentencesWanted
    return Sentences
