"""Whether corpora drawn from the fit look like the real one, in their ratings and their words."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from par_ppl import replicates
from par_ppl.checks import Check
from par_ppl.contract import RATING
from par_ppl.errors import listed
from par_ppl.posterior import sample_shape
from par_ppl.problem import Problem
from par_ppl.replicates import WORD_COUNTS
from par_ppl.results import Fit

DRAWS = 19  # so that a value is below them all 5% of the time, and above them all as often
MOST_BINS = 10
SLIGHT, GRAVE = 0.05, 0.2  # shares of the ratings or the words that are in the wrong place
LEAST_COVERAGE = 0.8


def check_predictions(fit: Fit, problem: Problem) -> Iterator[Check]:
    chains, kept = sample_shape(fit.posterior) or (1, DRAWS)
    indices = [(number % chains, number * kept // DRAWS) for number in range(DRAWS)]
    drawn = [one.outcomes for one in replicates.from_posterior(problem, fit.posterior, (), indices, fit.seed)]
    seen = replicates.observed(problem)
    if RATING in seen:
        yield _ratings(problem, seen[RATING], np.stack([one[RATING] for one in drawn]))
    if WORD_COUNTS in seen:
        yield _words(fit, seen[WORD_COUNTS], np.stack([one[WORD_COUNTS] for one in drawn]))


def _misplaced(seen: np.ndarray, drawn: np.ndarray) -> float:
    """The share of the counts that would have to move to match the draws' mean, beyond what chance moves."""
    distances = np.abs(np.vstack([seen, drawn]) - drawn.mean(0)).sum(1) / (2 * max(seen.sum(), 1))
    return max(float(distances[0] - np.quantile(distances[1:], 0.95)), 0)


def _ratings(problem: Problem, seen: np.ndarray, drawn: np.ndarray) -> Check:
    levels = np.unique(seen)
    if problem.stepped and len(levels) <= 2 * MOST_BINS:
        cuts, names = (levels[1:] + levels[:-1]) / 2, [f"{level:g}" for level in levels]
    else:
        edges = np.linspace(levels[0], levels[-1], MOST_BINS + 1)
        cuts, names = edges[1:-1], [f"{low:.3g} to {high:.3g}" for low, high in pairwise(edges)]
    counts = np.stack([np.bincount(np.searchsorted(cuts, x), minlength=len(names)) for x in (seen, *drawn)])
    misplaced, expected = _misplaced(counts[0], counts[1:]), counts[1:].mean(0)
    worst = np.abs(counts[0] - expected).argmax()
    ours, theirs = counts[0, worst] / len(seen), expected[worst] / len(seen)
    finding = f"{ours:.0%} of the ratings are {names[worst]}, where the model gives {theirs:.0%}."

    # Each rating's rank among its own draws, with ties broken at random, is uniform under a true model.
    ranks = (drawn < seen).sum(0) + np.random.default_rng(0).integers(1 + (drawn == seen).sum(0))
    coverage = np.mean((ranks > 0) & (ranks < DRAWS))
    if coverage < LEAST_COVERAGE - 2 * np.sqrt(0.09 / len(seen)):
        finding = f"The likelihood fits badly: only {coverage:.0%} of the ratings are inside its 90% intervals."
        return Check(
            "ratings", "problem", finding, "Let the noise's scale be learned, or use a likelihood with more spread."
        )
    advice = "An ordinal rating, as in examples/ordinal.py, can follow any histogram."
    if misplaced > GRAVE:
        return Check("ratings", "problem", f"The likelihood fits badly: {finding}", advice)
    if misplaced > SLIGHT:
        return Check("ratings", "note", f"The histogram has another shape than the model's: {finding}", advice)
    return Check("ratings", "ok", "Ratings drawn from the model have the corpus's histogram and spread.")


def _words(fit: Fit, seen: np.ndarray, drawn: np.ndarray) -> Check:
    if (misplaced := _misplaced(seen, drawn)) <= SLIGHT:
        return Check("words", "ok", "Reviews drawn from the model use each word about as often as the corpus does.")
    worst = fit.encoding.labels["word"][np.argsort(-np.abs(seen - drawn.mean(0)))[:3]]
    finding = (
        f"The model's word frequencies are off by {misplaced:.0%} of all words, most for {listed(map(repr, worst))}."
    )
    advice = "Lower the topics' concentration β, or drop rare words."
    return Check("words", "problem" if misplaced > GRAVE else "note", finding, advice)
