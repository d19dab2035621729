"""Whether there are too many topics.

Surplus topics seldom die or repeat each other: they split real ones along noise. Only words that the
fit has not seen can tell, so the model is fitted twice more, with its own number and with half.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from par_ppl.anchors import anchored
from par_ppl.checks import Check
from par_ppl.contract import TOPIC_DIMS
from par_ppl.evaluation import complete_documents, measures, standard_error
from par_ppl.fitting import Recipe, model_of
from par_ppl.inspection import inspect
from par_ppl.problem import Problem
from par_ppl.program import signature_of
from par_ppl.results import Fit

HELD_OUT = 0.15  # of the reviews
FEWEST_HELD_OUT = 30


def check_count(fit: Fit, recipe: Recipe) -> Iterator[Check]:
    """For a model that takes its numbers of topics as `properties`, `aspects` or `topics`."""
    model = model_of(fit)
    counts = {name: n for name, n in fit.topic_counts.items() if name in signature_of(model).parameters}
    half = {name: -(-n // 2) for name, n in counts.items()}
    held_out = np.random.default_rng(fit.seed).random(len(fit.rows)) < HELD_OUT
    if half == counts or np.count_nonzero(fit.rows.counts[held_out].sum(1)) < FEWEST_HELD_OUT:
        return
    own, encoding, rows = recipe.problem.split(held_out)
    try:
        program, halved = inspect(model, fit.options | half, own.encoding, fixed=recipe.settings.fixed)
    except ValueError, TypeError, IndexError:  # its other options may be sized for its own number
        return

    def perplexity(problem: Problem) -> tuple[float, np.ndarray]:
        refitted, coded = (
            recipe._replace(problem=problem).again(fit.seed),
            replace(problem.encoding, labels=encoding.labels),
        )
        return measures(complete_documents(refitted, problem, coded, rows, 0))["perplexity"]

    smaller = replace(own, program=program, options=fit.options | half, encoding=anchored(halved, own.rows))
    (ours, our_part), (theirs, their_part) = perplexity(own), perplexity(smaller)
    chance = 2 * standard_error(our_part - their_part)
    fewer = " and ".join(f"{half[name]} {name}" for name in TOPIC_DIMS.values() if name in half)
    figures = f"(perplexity {theirs:,.1f} against {ours:,.1f})"
    advice = "Use fewer; search finds how many."
    if ours - theirs > chance:
        yield Check(
            "topic count", "problem", f"There are too many: {fewer} predict unseen words better {figures}.", advice
        )
    elif theirs - ours < chance:
        yield Check("topic count", "note", f"{fewer} predict unseen words as well {figures}.", advice)
    else:
        yield Check("topic count", "ok", f"Half as many predict unseen words worse {figures}.")
