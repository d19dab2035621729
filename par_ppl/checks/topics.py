"""Topics that are dead, that repeat another, or that a restart does not find again."""

from collections.abc import Iterator
from dataclasses import replace

import jax
import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from par_ppl.checks import Check
from par_ppl.contract import TOPIC_DIMS
from par_ppl.data import Data
from par_ppl.errors import listed
from par_ppl.posterior import centre
from par_ppl.problem import Problem
from par_ppl.program import Free, Program
from par_ppl.results import Fit

DEAD = 0.1  # of an even share of the words
DUPLICATE, STABLE = 0.8, 0.6  # likeness
MANY = 0.25  # of the topics


def describe_topics(fit: Fit, problem: Problem, restarts: list[Fit]) -> pd.DataFrame:
    """`topic, kind, words, share, nearest, likeness, stability`."""
    table = (
        replace(fit, hidden=[])
        .topics(5)
        .groupby(["topic", "kind"], sort=False)["word"]
        .agg(" ".join)
        .reset_index(name="words")
    )
    counts = fit.rows.counts.sum(0)
    overall = np.sqrt(counts / max(counts.sum(), 1))

    def directions(topics: np.ndarray) -> np.ndarray:
        """What each topic has that the corpus as a whole has not, as a unit vector."""
        roots = np.sqrt(topics.clip(0))
        rest = roots - np.outer(roots @ overall, overall)
        return rest / np.maximum(np.linalg.norm(rest, axis=1, keepdims=True), 1e-9)

    own = stacked_topics(fit)
    free = {name: centre(factor) for name, factor in fit.posterior.items()}
    drawn, sizes = jax.device_get(_topics_in_use(problem.program, free, problem.exact))
    nearest = linear_sum_assignment(np.sqrt(drawn) @ np.sqrt(own.clip(0)).T, maximize=True)
    table["share"] = pd.Series(sizes[nearest[0]] / max(sizes.sum(), 1), nearest[1], float)

    likeness = directions(own) @ directions(own).T
    # Versions of one topic, such as an aspect's two polarities, are meant to be alike.
    topic = table["kind"] + table["topic"].str.extract(rf"((?:{'|'.join(TOPIC_DIMS)})_\d+)")[0].fillna(table["topic"])
    likeness[np.equal.outer(*[topic.factorize()[0]] * 2)] = -1
    table = table.assign(nearest=table["topic"].to_numpy()[likeness.argmax(1)], likeness=likeness.max(1).astype(float))
    found = []
    for other in restarts:
        across = directions(own) @ directions(stacked_topics(other)).T
        across[table["kind"].to_numpy()[:, None] != table["kind"].to_numpy()] = -1
        found.append(across[linear_sum_assignment(across, maximize=True)])
    return table.assign(stability=np.mean(found, 0) if found else np.nan)


def stacked_topics(fit: Fit) -> np.ndarray:
    """A row for each topic of every kind."""
    return np.concatenate([fit.tables[site].value.reshape(-1, fit.encoding.sizes["word"]) for site in fit.topic_sites])


@jax.jit
def _topics_in_use(program: Program, free: Free, data: Data) -> tuple[jax.Array, jax.Array]:
    """The rows that `word()` draws from, and how many words each is expected to have produced."""
    words = program.words(program.normalise(free, data), data)[program.word_sites[0]]
    return words.topics, words.expected_counts(data.words).by_word.sum(-1)


def check_topics(topics: pd.DataFrame) -> Iterator[Check]:
    dead = topics[topics["share"] < DEAD / len(topics)]
    twins = topics.drop(dead.index).query("likeness > @DUPLICATE")
    pairs = dict.fromkeys(" = ".join(sorted(pair)) for pair in zip(twins["topic"], twins["nearest"], strict=True))
    findings = [f"{len(dead)} are all but unused ({listed(dead['topic'])})"] * bool(len(dead))
    findings += [f"{len(twins)} repeat another ({listed(pairs, 3)})"] * bool(pairs)
    if findings:
        many, finding = len(dead) + len(twins) > MANY * len(topics), f"Of the {len(topics)}, {' and '.join(findings)}."
        yield Check("topics", "problem" if many else "note", finding, "Use fewer; search finds how many.")
    else:
        yield Check("topics", "ok", f"All {len(topics)} are in use, and none repeats another.")

    if topics["stability"].notna().all():
        unstable = topics.query("stability < @STABLE").sort_values("stability")["topic"]
        if unstable.empty:
            yield Check("stability", "ok", "Restarts from other seeds find every topic again.")
            return
        finding = f"Restarts do not find {len(unstable)} of the {len(topics)} topics again: {listed(unstable)}."
        if len(unstable) > 2 * len(topics) / 3:
            yield Check("stability", "problem", finding, "Use fewer topics, or more reviews.")
        else:
            yield Check("stability", "note", finding, "Draw no conclusion from those.")
