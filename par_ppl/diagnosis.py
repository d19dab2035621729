"""Whether to believe a fit: a short verdict, with what to do next."""

import textwrap
from dataclasses import dataclass

import pandas as pd
from tqdm import trange

from par_ppl.checks import Check
from par_ppl.checks.approximation import check_approximation
from par_ppl.checks.convergence import check_chains, check_optimiser
from par_ppl.checks.count import check_count
from par_ppl.checks.predictive import check_predictions
from par_ppl.checks.topics import check_topics, describe_topics
from par_ppl.fitting import recipe_of
from par_ppl.results import Fit
from par_ppl.settings import Settings, check_whole
lazy from par_ppl.notebook.cards import diagnosis_card


@dataclass(frozen=True, repr=False, eq=False)
class Diagnosis:
    checks: pd.DataFrame
    """By `check`: the `verdict`, which is "ok", "note" or "problem"; the `finding`; and the `advice`."""
    topics: pd.DataFrame
    """`topic, kind, words, share, nearest, likeness, stability`."""

    @property
    def problems(self) -> list[str]:
        return self.checks.query("verdict == 'problem'").index.tolist()

    @property
    def ok(self) -> bool:
        return not self.problems

    def __repr__(self) -> str:
        notes = (self.checks["verdict"] == "note").sum()
        verdict = f"No problem was found{', but read the notes' if notes else ''}."
        lines = [verdict if self.ok else f"Do not rely on this fit yet. Problems: {', '.join(self.problems)}.", ""]
        for check in self.checks.itertuples():
            start = f"{check.verdict.upper() if check.verdict == 'problem' else check.verdict:8}{check.Index:13}"
            for text in filter(None, (check.finding, check.advice and f"Next: {check.advice}")):
                lines += textwrap.wrap(text, 100, initial_indent=start, subsequent_indent=" " * len(start))
                start = " " * len(start)
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return diagnosis_card(self)


def diagnose(fit: Fit, restarts: int, progress: bool) -> Diagnosis:
    check_whole(0, restarts=restarts)
    recipe = recipe_of(fit)._replace(method="map", settings=Settings(fixed=fit.settings.get("fixed")))
    checks: list[Check] = list(check_chains(fit)) if fit.stats else [check_optimiser(fit)]
    if fit.converged and not fit.stats:
        checks += check_approximation(fit, recipe.problem)
    topics = pd.DataFrame(columns=["topic", "kind", "words", "share", "nearest", "likeness", "stability"])
    if fit.topic_sites and recipe.problem.program.word_sites:
        numbers = trange(restarts, desc="Restarts", leave=False, disable=not (progress and restarts))
        topics = describe_topics(fit, recipe.problem, [recipe.again(fit.seed + 1000 * (n + 1)) for n in numbers])
        checks += check_topics(topics)
        checks += check_count(fit, recipe) if restarts else []
    checks += check_predictions(fit, recipe.problem)
    return Diagnosis(pd.DataFrame(checks).set_index("name").rename_axis("check"), topics)
