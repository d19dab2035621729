"""How far to trust the page, and how to make it again."""

from typing import NamedTuple

import numpy as np

from par_ppl.checks.convergence import check_chains, check_optimiser
from par_ppl.invocation import without_place
from par_ppl.opinions.kept import GROUP
from par_ppl.results import Fit
lazy from par_ppl.checks.topics import STABLE

RESTARTS = 2
MOST_WORDS_TO_RESTART = 1_000_000  # the checks fit the model four more times
OF_PREDICTIONS = ("intervals", "guide", "ratings")  # scores that come from sentences do not use the rating's model


class Trust(NamedTuple):
    verdicts: dict[str, str]
    """By check."""
    unstable: list[str]
    """The topics that restarts do not find again."""
    skipped: str | None
    """Why some checks were not made."""
    aside: tuple[str, ...] = ()
    """The checks that do not bear on the page's figures."""

    @property
    def problems(self) -> list[str]:
        return [check for check, verdict in self.verdicts.items() if verdict == "problem"]


def judge(fit: Fit, restarts: int | None, progress: bool) -> Trust:
    """By `Fit.diagnose`; or, if the model cannot be run again, by its convergence alone."""
    if fit.encoding.streamed or fit.unsaved_options or not (fit.built_in or fit.model):
        checks = list(check_chains(fit)) if fit.stats else [check_optimiser(fit)]
        return Trust({x.name: x.verdict for x in checks}, [], "streamed" if fit.encoding.streamed else "no_model")
    skipped = None if restarts != 0 else "no_restarts"
    if restarts is None and fit.encoding.n_tokens > MOST_WORDS_TO_RESTART:
        restarts, skipped = 0, "large"
    diagnosis = fit.diagnose(restarts=RESTARTS if restarts is None else restarts, progress=progress)
    unstable = diagnosis.topics["topic"][diagnosis.topics["stability"] < STABLE]
    return Trust(
        diagnosis.checks["verdict"].to_dict(), unstable.tolist(), skipped, OF_PREDICTIONS if fit.opinions else ()
    )


def seed_words(fit: Fit) -> dict[str, list[str]]:
    """Those that the fit used, by aspect, since the file that gave them may not travel with the page."""
    seeds = zip(fit.encoding.topic_names.get("aspect", []), fit.encoding.word_priors.get("seeds", ()), strict=False)
    return {name: fit.encoding.labels["word"][row > 0].tolist() for name, row in seeds if name not in fit.hidden}


def fit_call(fit: Fit) -> str:
    """For a fit that no command made. It does not know how its corpus was read."""
    given = {"seed": fit.seed, **fit.options, **fit.settings}
    given |= {"aspect_words": seeds} if (seeds := seed_words(fit)) else {}
    if fit.opinions:
        kept = fit.opinions.columns
        given |= {role: column for role, column in kept.items() if not role.startswith(GROUP)}
        given |= {"group_by": groups} if (groups := [kept[x] for x in kept if x.startswith(GROUP)]) else {}
        given |= {"sub_ratings": True} if fit.opinions.sub_ratings else {}
    model = f"pp.models.{fit.model_name}" if fit.built_in else fit.model_name
    return f"fit = pp.fit({model}, corpus, {fit.method!r}{_keywords(given)})"


def report_call(page: str, arguments: dict[str, object]) -> str:
    return f"fit.report({page!r}{_keywords(arguments)})  # in Python"


def _keywords(given: dict[str, object]) -> str:
    return "".join(f", {name}={_written(value)}" for name, value in given.items() if value is not None)


def _written(value: object) -> str:
    """An object's repr could hold anything, so only plain values are shown."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_written(key)}: {_written(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_written, value))}]"
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, str):
        return repr(without_place(value))
    return repr(value) if isinstance(value, int | float) else "..."
